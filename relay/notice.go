package relay

import "idrelay/chain/group"

// A removed node gets no more events, so it may never be able to link its
// removal. It keeps the proof as a notice instead, and reads its own history in
// that light: a notice that later events overturn stops applying by itself.

func (g *Group) takeVerdict(proof []byte) error {
	acts, err := group.ParseProof(proof)
	if err != nil || g.state().Suppose(acts).Member(g.host.self) != nil {
		return err
	}
	switch g.Ended() {
	case group.ReasonLeft:
		defer g.forgetMembers()
		if g.leaveUnheard() {
			return g.save(farewellKey, g.ownLeaves())
		}
	case "":
		g.mu.Lock()
		g.notice = acts
		g.announceLocked()
		g.mu.Unlock()
		g.logger.Warn("this node " + g.Ended())
		return g.save(noticeKey, proof)
	}
	return nil
}

// forgetMembers stops the dialling, now that a member has this node's leave.
func (g *Group) forgetMembers() {
	g.mu.Lock()
	defer g.mu.Unlock()
	for key, c := range g.contacts {
		if !c.introduced {
			c.addrs, c.proven = nil, nil
			delete(g.notes, key)
		}
	}
	g.bookDue = true
	g.topologyChangedLocked()
}

func (g *Group) loadNotice() error {
	proof, err := g.log.Get(noticeKey)
	g.notice, _ = group.ParseProof(proof) // a damaged notice is simply served again
	return err
}

// Ended says why this node is no longer a member, such as "was removed by
// Ann". It is empty for a member, and for a node that never was one.
func (g *Group) Ended() string {
	g.mu.Lock()
	notice := g.notice
	g.mu.Unlock()
	reason, _ := g.state().Suppose(notice).Verdict(g.host.self)
	return reason
}
