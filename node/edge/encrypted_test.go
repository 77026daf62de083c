package edge_test

import (
	"testing"
	"time"

	"idrelay/node"
)

func TestABridgeOfAnEncryptedGroupHostsAnEdge(t *testing.T) {
	simulate(t, func(w *world) {
		home, bridge := w.site(listening, unlimited), w.site(listening, unlimited)
		g := must(home.Node.CreateEncrypted(w.Context(), "team"))
		must(bridge.Node.Join(w.Context(), must(g.Invite(w.Context(), node.InviteOptions{Bridge: true})).Ticket, nil))
		w.settle()
		a, b := home.account("a", bridge), bridge.account("b")
		tablet := home.pair(a)
		w.settle()
		must(home.AcceptContact(w.Context(), "a", "b"))
		must(bridge.AcceptContact(w.Context(), "b", "a"))
		w.settle()

		atHome, onBridge := home.login(a), bridge.login(b)
		atHome.subscribe(dm(a, b))
		onBridge.subscribe(dm(a, b))
		atHome.publish(dm(a, b), "there")
		w.settle()
		onBridge.publish(dm(a, b), "back")
		w.settle()
		atHome.hears("there", "back")
		onBridge.hears("there", "back")

		sibling := bridge.login(tablet)
		w.equal("the digest on the bridge", sibling.welcome.PresenceDigest[0].State, online)
		w.pass(time.Second)
		atHome.sees(online)
		for entry, err := range g.Read(w.Context(), node.Query{}) {
			w.Errorf("a reader is shown %s as a message, with the error %v", entry.Kind, err)
		}
	})
}
