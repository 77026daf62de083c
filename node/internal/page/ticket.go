package page

import (
	"idrelay/node"
	"idrelay/node/internal/ops"
	"idrelay/relay"
)

// drawQR gives the modules of a ticket or a link, row by row.
func drawQR(_ *ops.Call, r struct{ Ticket string }) (map[string][][]bool, error) {
	rows, err := node.QR(r.Ticket)
	return map[string][][]bool{"rows": rows}, err
}

type prospect struct {
	relay.Purpose
	// Joined says that the node is in the ticket's group, and Named that some group knows it by a name.
	Joined bool `json:"joined"`
	Named  bool `json:"named"`
}

// readTicket says what a ticket would do, before the user agrees to it.
func readTicket(c *ops.Call, r struct{ Ticket string }) (p prospect, err error) {
	p.Purpose, err = relay.PurposeOf(r.Ticket)
	for _, g := range c.Node.Groups() {
		p.Named, p.Joined = p.Named || g.IsMember(), p.Joined || g.IsMember() && g.ID() == p.Group
	}
	return p, err
}
