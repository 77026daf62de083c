package edge_test

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"idrelay/node"
	"idrelay/node/edge"
)

func TestAnEdgeKeepsToTheFirstGroupThatItsNodeEnters(t *testing.T) {
	simulate(t, func(w *world) {
		s := w.site()
		for _, name := range []string{"m", "a", "z"} { // quicker than the hub looks
			must(s.Node.Create(w.Context(), name))
			w.pass(10 * time.Millisecond)
		}
		w.equal("served", s.hub.Group().Name(), "m")
		must(edge.Admin{Node: s.Node, Group: "z"}.CreateAccount(w.Context(), "elsewhere", nil))
		s.stop()
		s.start()
		w.equal("served after a restart", s.hub.Group().Name(), "m")
		s.login(s.account("shop"))
	})
}

func TestAnEdgeThatRemembersNothingGoesByTheAccounts(t *testing.T) {
	simulate(t, func(w *world) {
		other, s := w.site(listening), w.site()
		s.hub.Close()
		served := func() string {
			accounts := must(s.Accounts())
			w.equal("accounts", len(accounts), 1)
			return accounts[0].Name
		}
		must(s.Node.Create(w.Context(), "empty"))
		other.account("theirs")
		must(s.Node.Join(w.Context(), must(other.group().Invite(w.Context(), node.InviteOptions{})).Ticket, nil))
		w.equal("the only group with accounts", served(), "theirs")

		must(s.Node.Create(w.Context(), "own"))
		must(edge.Admin{Node: s.Node, Group: "own"}.CreateAccount(w.Context(), "ours", nil))
		w.equal("the only group with accounts of its own", served(), "ours")
		s.stop()
		s.start()
		w.equal("served", s.hub.Group().Name(), "own")
	})
}

func TestFirstAccountsMadeAtOnceFoundOneGroup(t *testing.T) {
	simulate(t, func(w *world) {
		s := w.site()
		var making sync.WaitGroup
		for i := range 8 {
			making.Go(func() {
				if _, err := s.CreateAccount(w.Context(), fmt.Sprint("shop", i), nil); err != nil {
					w.Error(err)
				}
			})
		}
		making.Wait()
		w.equal("groups", len(s.Node.Groups()), 1)
	})
}
