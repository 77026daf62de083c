package page

import (
	"slices"

	"idrelay/node"
	"idrelay/node/internal/ops"
)

const (
	maxActs = 20
	// actsSearched is how far back to look among the events of all the person's devices.
	actsSearched = 2000
)

// acts are the last events of a device in one group, the oldest first.
type acts struct {
	ops.GroupInfo
	Last []ops.Entry `json:"last"`
}

// activity lets the user pick the event from which a thief had a device.
func activity(c *ops.Call, r struct{ Device node.MemberID }) (all []acts, _ error) {
	var encoder ops.Encoder
	for _, g := range slices.DeleteFunc(c.Node.Groups(), func(g *node.Group) bool { return !g.Encrypted() }) {
		a := acts{GroupInfo: ops.GroupInfo{ID: g.ID(), Name: g.Name()}}
		for e, err := range g.Read(c, node.Query{From: r.Device, All: true, Last: actsSearched}) {
			if err != nil {
				return nil, err
			} else if e.Author == r.Device && !slices.Contains(chores, e.Kind) {
				a.Last = appendKeeping(a.Last, encoder.Entry(g, e), maxActs)
			}
		}
		if a.Last != nil {
			all = append(all, a)
		}
	}
	return all, nil
}

// chores are what a device writes by itself.
var chores = []string{"group.key", "group.share", "group.shut", "group.read"}
