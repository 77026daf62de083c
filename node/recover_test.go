package node_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"idrelay/chain"
	"idrelay/chain/keyring"
	"idrelay/chain/people"
	phrase "idrelay/chain/words"
	"idrelay/eventstore"
	"idrelay/node"
)

// stolen returns a founder whose words are saved, a bridge, and a member who has gone offline.
func stolen(w *world) (ann, bridge, bob *member, words string) {
	ann = w.foundEncrypted("ann", noListen)
	bridge = w.add("bridge")
	invite, err := ann.g.Invite(w.Context(), node.InviteOptions{Bridge: true, Dial: bridge.Status().Addrs[0]})
	w.check(err)
	w.pass(time.Second)
	bridge.join(invite.Ticket)
	w.pass(time.Second)
	ann.say("from ann")
	bob = w.add("bob", noListen).join(ann.ticket(1))
	bob.reads("from ann")
	bob.say("from bob")
	w.converge(time.Minute, ann, bridge, bob)
	return ann, bridge, bob, ann.saveWords()
}

func TestTheFounderRecoversFromAThiefWhoRemovedTheBridge(t *testing.T) {
	simulate(t, func(w *world) {
		thief, bridge, bob, words := stolen(w)
		bobID := bob.ID()
		bob.stop()
		first := thief.say("the thief's first")
		thief.linkDevice("accomplice", noListen).stop()
		w.check(thief.g.Remove(w.Context(), bobID))
		thief.say("without bob")
		w.converge(time.Minute, thief, bridge)
		w.check(thief.g.Remove(w.Context(), bridge.ID()))
		w.within(time.Minute, "the bridge is told", func() bool { return !bridge.g.IsMember() })
		bridge.stop()
		bridge.start()

		ann := w.add("new laptop", noListen)
		_, err := ann.Recover(w.Context(), bridge.Status().Addrs[0], strings.Repeat("abandon ", 11)+"about", node.RecoverOptions{})
		w.refused(err, "holds no group")
		found := ann.recoverFrom(bridge, words, node.RecoverOptions{})
		same(w, "what the words open", ann.texts(), "from ann", "from bob", "the thief's first", "without bob")
		if !slices.ContainsFunc(found.Others, func(a node.Activity) bool {
			return a.Device.ID == thief.ID() && slices.ContainsFunc(a.Last, func(e node.Entry) bool { return e.ID == first })
		}) {
			w.Fatalf("the thief's first event is not among %+v", found.Others)
		}

		thief.stop()
		found = ann.recoverFrom(bridge, words, node.RecoverOptions{RevokeOthers: true, Before: []string{first.Short()}})
		if found.Warning != "" || ann.g.Status().Role != "founder" || !bridge.g.IsMember() {
			w.Fatalf("%q; the role is %q, and the bridge says %q", found.Warning, ann.g.Status().Role, bridge.Status().Warnings)
		}
		same(w, "the devices", ann.deviceNames(), "new laptop")
		bridge.stop() // or it would tell the thief, whose node would then refuse to write
		thief.start()
		thief.say("after the recovery")
		bridge.start()
		ann.say("back again")
		bob.start()
		for _, m := range []*member{ann, bob} {
			m.shows("from ann", "from bob", "back again")
		}
		w.converge(time.Minute, ann, bridge, bob)
		if ann.WordsUnsaved() || ann.g.Members()[0].Name != "ann" {
			w.Fatalf("the words are kept, or the person is renamed: %+v", ann.g.Members())
		}
		ann.stop()
		ann.holdsNone(words)
	})
}

func TestARevocationAfterARecoveryReachesARemovedBridge(t *testing.T) {
	simulate(t, func(w *world) {
		thief, bridge, bob, words := stolen(w)
		first := thief.say("the thief's first")
		w.check(thief.g.Remove(w.Context(), bridge.ID()))
		w.pass(time.Minute)
		ann := w.add("new laptop", noListen)
		ann.recoverFrom(bridge, words, node.RecoverOptions{})
		w.pass(5 * time.Minute)
		w.check(ann.RevokeDevice(w.Context(), thief.ID(), node.RevokeOptions{Words: words, Before: []string{first.String()}}))
		ann.say("back again")
		w.within(15*time.Minute, "bob, who had heard of the removal, is back in touch", func() bool { return slices.Contains(bob.texts(), "back again") })
		bob.shows("from ann", "from bob", "back again")
	})
}

func TestARecoveryUndoesAThiefsLeave(t *testing.T) {
	simulate(t, func(w *world) {
		thief, bridge, bob, words := stolen(w)
		w.check(thief.g.Leave(w.Context()))
		w.within(time.Minute, "bob hears of the leave", func() bool { return len(bob.g.Members()) == 2 })
		bob.say("after the leave")
		w.converge(time.Minute, bob, bridge)

		ann := w.add("new laptop", noListen)
		found := ann.recoverFrom(bridge, words, node.RecoverOptions{})
		last := found.Others[0].Last[len(found.Others[0].Last)-1]
		if !strings.Contains(found.Warning, "has left") || last.Kind != "member.leave" {
			w.Fatalf("%q, after a %s", found.Warning, last.Kind)
		}
		ann.recoverFrom(bridge, words, node.RecoverOptions{Before: []string{last.ID.String()}})
		ann.reads("from ann", "from bob", "after the leave")
		same(w, "the role", []node.Role{ann.g.Status().Role}, "founder")
	})
}

func TestARecoveryBringsBackWhatAThiefCutFromAnotherDevice(t *testing.T) {
	simulate(t, func(w *world) {
		thief, bridge, bob, words := stolen(w)
		bob.stop()
		desktop := thief.linkDevice("desktop", noListen)
		said := desktop.say("from the desktop")
		thief.gets(time.Minute, said)
		desktopID := desktop.ID()
		desktop.stop()
		w.check(thief.RevokeDevice(w.Context(), desktopID, node.RevokeOptions{Before: []string{said.String()}}))
		w.converge(time.Minute, thief, bridge)
		revocation := thief.read(node.Query{Kind: "member.revoke"})[0]

		ann := w.add("new laptop", noListen)
		ann.recoverFrom(bridge, words, node.RecoverOptions{RevokeOthers: true, Before: []string{revocation.ID.String()}})
		ann.shows("from ann", "from bob", "from the desktop")
		same(w, "the devices", ann.deviceNames(), "new laptop")
	})
}

func TestTheWordsOfSomeoneRemovedBringOnlyThePast(t *testing.T) {
	simulate(t, func(w *world) {
		ann, bridge, bob, _ := stolen(w)
		words := bob.saveWords()
		w.check(ann.g.Remove(w.Context(), bob.ID()))
		later := ann.say("without bob")
		w.converge(time.Minute, ann, bridge)
		again := w.add("bob again", noListen)
		for range 2 {
			if found := again.recoverFrom(bridge, words, node.RecoverOptions{}); !strings.Contains(found.Warning, "removed this person") {
				w.Fatalf("the warning is %q", found.Warning)
			}
			w.pass(time.Minute)
		}
		same(w, "what the words open", again.texts(), "from ann", "from bob")
		if again.g.IsMember() || again.has(later) || again.g.Status().Events >= bridge.g.Status().Events-1 {
			w.Fatalf("it has %+v, and the bridge %+v", again.g.Status(), bridge.g.Status())
		}
	})
}

func TestARecoveryVoidsARemovalThatTheBridgeWasOnlyShown(t *testing.T) {
	simulate(t, func(w *world) {
		thief, bridge, bob, words := stolen(w)
		bridgeID := bridge.ID()
		bob.stop()
		bridge.stop()
		w.check(thief.g.Remove(w.Context(), bridgeID))
		removal := thief.read(node.Query{Kind: "member.remove"})[0].ID
		bridge.start()
		w.within(time.Minute, "the bridge is told", func() bool { return !bridge.g.IsMember() })
		thief.stop()

		ann := w.add("new laptop", noListen)
		if found := ann.recoverFrom(bridge, words, node.RecoverOptions{}); !strings.Contains(found.Warning, "has been removed") {
			w.Fatalf("the warning is %q", found.Warning)
		}
		if found := ann.recoverFrom(bridge, words, node.RecoverOptions{Before: []string{removal.Short()}}); found.Warning != "" || !bridge.g.IsMember() {
			w.Fatalf("%q, and the bridge says %q", found.Warning, bridge.Status().Warnings)
		}
		same(w, "the devices", ann.deviceNames(), "new laptop")
	})
}

func TestARecoveryRefusesALookAlikeGroup(t *testing.T) {
	simulate(t, func(w *world) {
		ann := w.foundEncrypted("ann")
		words := ann.saveWords()
		// Every member sees the public halves, but not the check key.
		kept, err := os.ReadFile(filepath.Join(ann.config.Home, "recovery.json"))
		w.check(err)
		copied := regexp.MustCompile(`"check": "\w+"`).ReplaceAll(kept, []byte(`"check": "`+strings.Repeat("0", 64)+`"`))
		lure := w.add("lure")
		w.check(os.WriteFile(filepath.Join(lure.config.Home, "recovery.json"), copied, 0o600))
		_, err = lure.CreateEncrypted(w.Context(), "team")
		w.check(err)

		laptop := w.add("new laptop")
		_, err = laptop.Recover(w.Context(), lure.Status().Addrs[0], words, node.RecoverOptions{})
		if w.refused(err, "look-alike"); len(laptop.Groups()) > 0 {
			w.Fatal("the look-alike was stored")
		}
		if laptop.recoverFrom(ann, words, node.RecoverOptions{}); laptop.g.ID() != ann.g.ID() {
			w.Fatal("another group was recovered")
		}
	})
}

func TestPrivateNodesLinkAndRecoverThroughTheirRelay(t *testing.T) {
	simulate(t, func(w *world) {
		ann := w.foundEncrypted("ann")
		bridge := ann.addBridge("bridge", func(c *node.Config) { c.ServePrivacyRelay = true })
		hidden := func(c *node.Config) { c.PrivacyRelay = bridge.Status().Addrs[0] }
		ann.say("hello")
		ann.linkDevice("desktop", hidden).linkDevice("tablet", hidden).reads("hello")
		laptop := w.add("new laptop", hidden)
		laptop.recoverFrom(bridge, ann.saveWords(), node.RecoverOptions{})
		ann.gets(time.Minute, laptop.say("from the laptop"))
	})
}

// personOf returns what m knows of the person who has, or had, a device.
func (m *member) personOf(device node.MemberID) *people.Person {
	state := m.g.Mesh().Log().View().State()
	return state.People().Person(state.TenuresOf(device)[0].Person)
}

func TestAThiefsDecoyWithTheSameWordsDoesNotCaptureARecovery(t *testing.T) {
	simulate(t, func(w *world) {
		thief, bridge, bob, words := stolen(w)
		bob.stop()
		first := thief.say("the thief's first")
		kept, err := os.ReadFile(filepath.Join(thief.config.Home, "recovery.json"))
		w.check(err)
		decoy := w.add("decoy", noListen)
		w.check(os.WriteFile(filepath.Join(decoy.config.Home, "recovery.json"), kept, 0o600))
		decoy.join(thief.ticket(1)).reads("from ann", "from bob", "the thief's first")
		w.converge(time.Minute, thief, bridge, decoy)
		w.check(thief.g.Leave(w.Context()))
		w.within(time.Minute, "the bridge hears of the leave", func() bool { return bridge.personOf(thief.ID()).Left() })

		ann := w.add("new laptop", noListen)
		found := ann.recoverFrom(bridge, words, node.RecoverOptions{})
		if len(found.Others) != 2 || found.Others[0].Device.ID != thief.ID() || found.Others[0].OtherPerson != nil ||
			found.Others[1].OtherPerson == nil || !strings.Contains(found.Warning, `"decoy"`) {
			w.Fatalf("%q, with %+v", found.Warning, found.Others)
		}
		ann.recoverFrom(bridge, words, node.RecoverOptions{RevokeOthers: true, Before: []string{first.Short()}})
		same(w, "the role", []node.Role{ann.g.Status().Role}, "founder")
	})
}

func TestSomeoneWhoJoinedAgainCanRecoverAsTheLaterPerson(t *testing.T) {
	simulate(t, func(w *world) {
		ann, bridge, bob, _ := stolen(w)
		words, earlier := bob.saveWords(), bridge.personOf(bob.ID()).ID
		w.check(bob.g.Leave(w.Context()))
		w.within(time.Minute, "ann hears of the leave", func() bool { return len(ann.g.Members()) == 2 })
		bob.join(ann.ticket(1)).reads("from ann", "from bob")
		w.converge(time.Minute, ann, bridge, bob)

		laptop := w.add("new laptop", noListen)
		found := laptop.recoverFrom(bridge, words, node.RecoverOptions{})
		later := found.Others[len(found.Others)-1].OtherPerson
		if later == nil || *later == earlier || !strings.Contains(found.Warning, later.Short()) {
			w.Fatalf("%q, with %+v", found.Warning, found.Others)
		}
		_, err := laptop.Recover(w.Context(), bridge.Status().Addrs[0], words, node.RecoverOptions{As: []string{"00000000"}})
		w.refused(err, "no person 00000000")
		laptop.recoverFrom(bridge, words, node.RecoverOptions{As: []string{later.Short()}})
		laptop.recoverFrom(bridge, words, node.RecoverOptions{}) // it stays who it is
		ann.gets(time.Minute, laptop.say("from the laptop"))
	})
}

func TestAThiefsUnusedKeysCostNoStatements(t *testing.T) {
	simulate(t, func(w *world) {
		thief, bridge, bob, words := stolen(w)
		victim := []chain.ID{thief.personOf(thief.ID()).ID}
		for _, ban := range []people.Ban{{Left: victim}, {Removed: victim}} {
			_, err := thief.g.Mesh().Log().Commit(w.Context(), chain.Draft{Kind: keyring.KindKey, Payload: chain.Encode([]any{[]any{}, chain.ID{1}, []any{}, []any{}, ban})})
			w.check(err)
		}
		w.converge(time.Minute, thief, bridge, bob)
		ann := w.add("new laptop", noListen)
		ann.recoverFrom(bridge, words, node.RecoverOptions{})
		same(w, "the statements", []int{ann.personOf(thief.ID()).Statements()}, 1)
	})
}

func TestLiftingBansLeavesHalfOfTheStatements(t *testing.T) {
	simulate(t, func(w *world) {
		thief, bridge, bob, words := stolen(w)
		w.check(thief.g.Leave(w.Context()))
		w.within(time.Minute, "bob hears of the leave", func() bool { return len(bob.g.Members()) == 2 })
		bob.say("after the leave")
		w.converge(time.Minute, bob, bridge)
		leave := bob.read(node.Query{Kind: "member.leave"})[0].ID
		bob.stop()
		parsed, err := phrase.Parse(words)
		w.check(err)
		p := bridge.personOf(thief.ID())
		var statements []*chain.Event
		for i := range people.MaxStatements / 2 {
			statement, err := people.Statement(parsed.Signer(), bridge.g.ID(), people.Recover(p, p.ID, nil), time.Now().Add(time.Duration(i)*time.Millisecond))
			w.check(err)
			statements = append(statements, statement)
		}
		w.check(bridge.g.Mesh().Log().Take(w.Context(), &eventstore.Source{Via: eventstore.Local}, statements...))

		ann := w.add("new laptop", noListen)
		ann.recoverFrom(bridge, words, node.RecoverOptions{Before: []string{leave.String()}})
		same(w, "the statements, with an enrolment and a revocation", []int{ann.personOf(thief.ID()).Statements()}, people.MaxStatements/2+2)
	})
}

func TestTheWordsOfSomeoneRemovedAddOnlySoManyDevices(t *testing.T) {
	simulate(t, func(w *world) {
		ann, bridge, bob, _ := stolen(w)
		words, bobID := bob.saveWords(), bob.ID()
		w.check(ann.g.Remove(w.Context(), bobID))
		w.converge(time.Minute, ann, bridge)
		p := bridge.personOf(bobID)
		var joins []*chain.Event
		for i := range 4 * people.MaxDevices {
			join, err := people.NewDevice(chain.NewSigner([32]byte{1, byte(i)}), people.Self{Name: "spare", WrapKey: p.RecoveryWrapKey}, bridge.g.ID(), p.ID, chain.ID{}, time.Now())
			w.check(err)
			joins = append(joins, join)
		}
		w.check(bridge.g.Mesh().Log().Take(w.Context(), &eventstore.Source{Via: eventstore.Local, Complete: true}, joins...))
		found := w.add("bob again", noListen).recoverFrom(bridge, words, node.RecoverOptions{})
		if p = bridge.personOf(bobID); len(p.Devices()) != len(joins)+1 || p.Statements() > 0 || !strings.Contains(found.Warning, "removed this person") {
			w.Fatalf("%q; the bridge has %d devices and %d statements", found.Warning, len(p.Devices()), p.Statements())
		}
	})
}

func TestARecoveryNamesChannelsAsTheLogDoes(t *testing.T) {
	simulate(t, func(w *world) {
		thief, bridge, bob, words := stolen(w)
		thief.makeChannel("plans", bob)
		thief.mustPost(node.Message{Channel: "plans~public"}, "in the open")
		w.converge(time.Minute, thief, bridge)
		last := w.add("new laptop", noListen).recoverFrom(bridge, words, node.RecoverOptions{}).Others[0].Last
		same(w, "the channel", []string{last[len(last)-1].Channel}, "plans~public")
	})
}
