package ops

import "idrelay/node"

// A Transfer is the result of an export or an import.
type Transfer struct {
	GroupInfo
	Events uint64 `json:"events"`
}

func (m *Mux) storeOps() {
	Handle(m, "verify", verify)
	Handle(m, "compact", func(c *Call, _ none) error {
		c.ignoreInput()
		compaction, err := c.Node.Compact(c)
		return answer(c, compaction, err)
	})
	inGroup(m, "export", func(c *Call, g *node.Group, _ none) error {
		events, err := g.Export(c, c)
		if err != nil {
			return err
		}
		return c.Conclude(Transfer{infoOf(g), events})
	})
	inGroup(m, "resume", func(c *Call, g *node.Group, _ none) error {
		givenUp, err := g.Resume(c)
		return answer(c, map[string]any{"id": g.ID(), "name": g.Name(), "given_up": givenUp}, err)
	})
	Handle(m, "backup", func(c *Call, _ none) error {
		c.ignoreInput()
		size, err := c.Node.Backup(c, c)
		if err != nil {
			return err
		}
		return c.Conclude(map[string]uint64{"bytes": size})
	})
	Handle(m, "import", func(c *Call, _ none) error {
		g, events, err := c.Node.Import(c, c.Input)
		if err != nil {
			return err
		}
		return c.Emit(Transfer{infoOf(g), events})
	})
}

// verify checks the group that is named, or else all of them.
func verify(c *Call, r struct{ Repair bool }) error {
	c.ignoreInput()
	check := c.Node.Verify
	if c.GroupName != "" {
		g, err := c.Group()
		if err != nil {
			return err
		}
		check = g.Verify
	}
	report, err := check(c, node.VerifyOptions{Repair: r.Repair, Progress: c.Progress})
	return answer(c, report, err)
}
