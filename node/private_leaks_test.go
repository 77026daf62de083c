package node_test

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"idrelay/chain/attest"
	"idrelay/node"
)

func TestNothingThatAnOutsiderCanAskForShowsAPrivateRoom(t *testing.T) {
	simulate(t, func(w *world) {
		founder := w.foundEncrypted("founder", func(c *node.Config) { c.KeepFiles = 1 << 20 })
		ticket := founder.ticket(2)
		bob, cat := w.add("bob").join(ticket), w.add("cat").join(ticket)
		w.converge(time.Minute, founder, bob, cat)
		bob.convene(cat)
		cat.stop()
		said := []node.ID{bob.tell(warRoom, "secret text"), bob.tell("@cat", "secret aside")}
		receipt, file, err := bob.g.PublishFile(w.Context(), node.Message{Channel: warRoom, Payload: []byte("secret name")}, strings.NewReader("secret content"))
		w.check(err)
		w.within(time.Minute, "the founder keeps the file", func() bool { return founder.Status().KeptFiles.Files == 1 })

		var shown bytes.Buffer
		for _, m := range []*member{founder, bob} {
			_, err = m.g.Export(w.Context(), &shown)
			w.check(err)
		}
		for _, id := range append(said, receipt.ID) {
			e, err := founder.g.Find(id.String())
			fmt.Fprintf(&shown, "%+v %s %v", e, e.Payload, err)
		}
		for _, e := range founder.read(node.Query{All: true}) {
			fmt.Fprintf(&shown, "%+v %s %s", e, e.Payload, founder.g.Describe(e))
		}
		conversations, err := founder.g.Conversations(w.Context(), true)
		w.check(err)
		fmt.Fprint(&shown, conversations, founder.g.Channels(), founder.Status(), founder.Drops())
		_, err = founder.g.Fetch(w.Context(), file.Blob.String(), nil)
		w.refused(err, "cannot")
		_, err = founder.g.CopyFile(&shown, file.Blob)
		w.refused(err, "cannot")
		if text := shown.String(); strings.Contains(text, "secret ") || strings.Contains(text, warRoom) {
			w.Fatalf("it shows in %q", text)
		}
		founder.isUntroubled()

		bob.stop()
		cat.start()
		w.converge(time.Minute, founder, cat)
		cat.fetches(file.Blob, []byte("secret content"))
		founder.stop()
		founder.holdsNone("secret ", warRoom)
	})
}

func TestAnAttestationHoldsNothingPrivate(t *testing.T) {
	simulate(t, func(w *world) {
		_, team := w.star("founder", "bob", "cat")
		bob, cat := team[1], team[2]
		bob.convene(cat)
		w.check(bob.g.SetChannel(w.Context(), node.Channel{Name: "@cat", Mode: node.Live}))
		id, err := bob.g.OpenAttestation(w.Context(), "who won", []node.MemberID{cat.ID()}, nil)
		w.check(err)
		evidence := []node.ID{bob.tell(warRoom, "an event"), bob.tell("@cat", "a frame")}
		w.pass(5 * time.Second)
		for _, private := range evidence {
			_, err = cat.g.Claim(w.Context(), id.String(), "cat", private)
			w.refused(err, "is private")
		}
		_, err = cat.g.Claim(w.Context(), id.String(), "cat", cat.say("in public"))
		w.check(err)

		// Another program may seal an attestation's events for a circle.
		claim, err := attest.Claim{Attestation: id, Outcome: "secret outcome"}.Draft()
		w.check(err)
		genesis, err := attest.Open(bob.ID(), "secret subject", []node.MemberID{cat.ID()}, nil)
		w.check(err)
		claim.Circle, genesis.Circle = bob.warCircle(), bob.warCircle()
		_, err = bob.g.Mesh().Log().Commit(w.Context(), claim)
		w.check(err)
		hidden, err := bob.g.Mesh().Log().Commit(w.Context(), genesis)
		w.check(err)
		w.converge(time.Minute, bob, cat)
		_, err = cat.g.Claim(w.Context(), hidden.ID.String(), "an answer in public")
		w.refused(err, "in private")
		_, err = cat.g.ExportAttestation(hidden.ID.String(), io.Discard)
		w.refused(err, "in private")
		exported, err := cat.g.ExportAttestation(id.String(), io.Discard)
		w.check(err)
		if all, err := cat.g.Attestations(); err != nil || len(all) != 1 || len(exported.Claims) != 1 {
			w.Fatalf("cat lists %+v (%v), and exports %+v", all, err, exported)
		}
	})
}

func TestAKindThatIsNeverEncryptedGoesToNoPrivateRoom(t *testing.T) {
	simulate(t, func(w *world) {
		_, team := w.star("bob", "cat")
		bob := team[0]
		bob.convene()
		for _, m := range []node.Message{{Channel: warRoom}, {Channel: "@cat"}, {ReplyTo: bob.tell(warRoom, "a question")}} {
			m.Kind = "edge.note"
			_, err := bob.post(m, "secret")
			w.refused(err, "never encrypted")
		}
		bob.makeChannel("edge")
		if e := team[1].gets(time.Minute, bob.mustPost(node.Message{Channel: "edge", Kind: "edge.note"}, "a hub's")); e.Private {
			w.Fatalf("%+v", e)
		}
	})
}

func TestOnlyItsMakerLetsSomeoneBackInToAPrivateChannelsKeys(t *testing.T) {
	simulate(t, func(w *world) {
		ann := w.foundEncrypted("ann")
		ticket := ann.ticket(3)
		admin, bob, cy := w.add("admin").join(ticket), w.add("bob").join(ticket), w.add("cy").join(ticket)
		w.check(ann.g.Promote(w.Context(), admin.ID()))
		w.converge(time.Minute, ann, admin, bob, cy)
		cy.convene(bob)
		w.shape([][2]*member{{admin, cy}}, ann, admin, bob, cy)
		w.check(admin.g.Remove(w.Context(), bob.ID()))
		w.converge(time.Minute, admin, cy)
		cy.tell(warRoom, "without bob")
		w.check(ann.g.Demote(w.Context(), admin.ID())) // which voids the removal
		w.shape([][2]*member{{ann, cy}, {ann, admin}}, ann, admin, bob, cy)
		w.converge(time.Minute, ann, admin, cy)
		w.route(nil)
		w.converge(3*time.Minute, ann, admin, bob, cy)

		if person, _ := ann.g.Person("bob"); person.Role != "member" || ann.warns("waits") || ann.warns("shut out") {
			w.Fatalf("the founder lists bob as %+v, and is told %q", person, ann.Status().Warnings)
		}
		w.check(ann.g.Approve(w.Context(), bob.ID()))
		w.pass(time.Minute)
		same(w, "what bob reads after an approval", bob.texts())
		if w.refused(bob.g.Unreadable(), warRoom, "its maker"); !cy.warns(`"bob" cannot read`) {
			w.Fatalf("the maker is told %q", cy.Status().Warnings)
		}
		cy.admitToWarRoom(bob)
		bob.reads("without bob")
		if w.check(bob.g.Unreadable()); cy.warns("cannot read") {
			w.Fatal("the maker is still warned")
		}
	})
}
