package node_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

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
