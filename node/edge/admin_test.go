package edge_test

import (
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"idrelay/node"
	"idrelay/node/edge"
)

// Allocations stand for work here, so nothing else may run beside this test.
func TestAdminOperationsCostTheSameWithTenTimesTheAccounts(t *testing.T) {
	inWorld(t, func(w *world) {
		s, ctx := w.site(), w.Context()
		s.account("first")
		grow := func(from, to int) {
			var makers sync.WaitGroup
			for i := from; i < to; i++ {
				makers.Go(func() { must(s.CreateAccount(ctx, fmt.Sprint("account", i), nil)) })
			}
			makers.Wait()
			must(s.Devices("first"))
		}
		costs := func(name string) map[string]float64 {
			made, cost := s.account(name), map[string]float64{}
			for what, operation := range map[string]func(){
				"create":  func() { must(s.CreateAccount(ctx, "another", nil)) },
				"devices": func() { must(s.Devices(made.Account[:10])) },
				"unknown": func() { _, _ = s.Devices("nobody") },
				"contact": func() { must(s.AcceptContact(ctx, name, "first")) },
				"host":    func() { must(s.SetHost(ctx, name, s.config.Name, true)) },
				"token and revoke": func() {
					d := must(s.CreateAccount(ctx, "brief", nil))
					must(s.IssueToken(ctx, d.Account[:10], "first", time.Time{}))
					must(s.Revoke(ctx, d.Account[:10], "first"))
				},
			} {
				cost[what] = testing.AllocsPerRun(5, func() { operation(); synctest.Wait() })
			}
			return cost
		}
		grow(0, 200)
		few := costs("few")
		grow(200, 2000)
		served := costs("served")
		s.hub.Close()
		for how, many := range map[string]map[string]float64{"with a hub": served, "with none": costs("unserved")} {
			for what := range many {
				// Reading one record takes several allocations, so reading all would add many thousands.
				if many[what] > few[what]+1000 {
					w.Errorf("%s %s: %.0f allocations at 200 accounts, and %.0f at 2,000", what, how, few[what], many[what])
				}
			}
		}
	})
}

func TestAnAdminSeesWhatHappenedSinceItsLastCall(t *testing.T) {
	simulate(t, func(w *world) {
		west, _, east := w.bridged()
		east.hub.Close()
		for round, messages := range []int{0, 0, 50, 0} {
			w.equal("accounts", len(must(east.Accounts())), round)
			for range messages {
				must(west.group().Publish(w.Context(), node.Message{}))
			}
			name := fmt.Sprint("account", round)
			west.account(name)
			w.settle()
			w.equal("devices", len(must(east.Devices(name))), 1)
		}
	})
}

func TestAccountsAreFoundAsPeopleTypeThem(t *testing.T) {
	simulate(t, func(w *world) {
		s := w.site()
		d := s.account("caf\u00e9")
		for _, who := range []string{"cafe\u0301", " caf\u00e9\r", d.Account + "\r", strings.ToUpper(d.Account[:8])} {
			w.equal(who, must(s.IssueToken(w.Context(), who, " first\r", time.Time{})).Account, d.Account)
		}
	})
}

func TestAClosedNodesAccountsAreLetGo(t *testing.T) {
	n := must(node.Open(node.Config{Home: t.TempDir(), NoListen: true}))
	must(edge.Admin{Node: n}.CreateAccount(t.Context(), "shop", nil))
	must(edge.Admin{Node: n}.Accounts())
	group := weak.Make(must(n.Group("")))
	if err := n.Close(); err != nil {
		t.Fatal(err)
	}
	for deadline := time.Now().Add(time.Minute); group.Value() != nil; runtime.GC() {
		if time.Now().After(deadline) {
			t.Fatal("the group is still in memory")
		}
	}
}
