package node_test

import (
	"testing"
	"time"

	"idrelay/node"
)

func TestACopiedHomeUnderAnotherNameSettles(t *testing.T) {
	simulate(t, func(w *world) {
		team := w.team("keeper", "laptop")
		keeper, laptop := team[0], team[1]
		home := laptop.backUp("copied")
		w.shape(nil, team...)
		twin := w.add("desktop", func(c *node.Config) { c.Home = home })
		renames := func() int { return len(keeper.read(node.Query{Kind: "member.name"})) }
		w.within(2*time.Minute, "both say what happened", func() bool {
			return laptop.warns(`copy of this home has given this member the name "desktop"`) && twin.warns(`the name "laptop". Members see "laptop"`)
		})
		w.pass(2 * time.Minute)
		if renames() != 2 {
			w.Fatalf("the name was written %d times", renames())
		}

		twin.stop()
		laptop.stop()
		laptop.config.Name = "notebook"
		laptop.start()
		w.within(time.Minute, "a restart can still rename", func() bool { _, err := keeper.g.Member("notebook"); return err == nil })
		if laptop.warns("copy of this home") {
			w.Fatal(laptop.Status().Warnings)
		}
	})
}
