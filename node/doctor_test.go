package node_test

import (
	"slices"
	"testing"
	"time"

	"idrelay/node"
)

func TestTheDoctorIgnoresFormerPeers(t *testing.T) {
	simulate(t, func(w *world) {
		team := w.team("ann", "bo")
		ann, bo := team[0], team[1]
		failing := func() bool { return slices.ContainsFunc(bo.Doctor(), func(c node.Check) bool { return !c.OK }) }
		w.isolate(team...)
		if !failing() {
			t.Fatal("a member that reaches nobody is told nothing")
		}
		w.shape(nil, team...)
		w.check(ann.g.Remove(w.Context(), bo.ID()))
		w.within(time.Minute, "bo learns of it", func() bool { return !bo.g.IsMember() })
		ann.stop()
		if w.pass(time.Minute); failing() {
			t.Errorf("got %+v", bo.Doctor())
		}
	})
}
