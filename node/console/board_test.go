package console

import (
	"testing"

	"idrelay/node"
)

func TestAWatchFollowsItsNameToAPrivateChannel(t *testing.T) {
	g := must(openNode(t, "laptop", false).CreateEncrypted(t.Context(), "home"))
	b, channels := newBoard(t.Context()), []channel{{Channel: node.Channel{Name: "plans"}, lastSession: 1}}
	defer b.close()
	b.watch(g, channels)
	must(g.CreateChannel(t.Context(), "plans"))
	b.watch(g, channels)
	if len(b.watches) != 1 || b.watches[place{"plans", true}] == nil {
		t.Fatalf("the board watches %v", b.watches)
	}
}
