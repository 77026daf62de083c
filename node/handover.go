package node

import (
	"context"
	"errors"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/chain/people"
	"idrelay/chain/words"
	"idrelay/eventstore"
)

// Handover makes another person the founder of an encrypted group, and leaves this one an admin, who can then
// leave. It takes the founder's recovery words, so a thief who has only a device cannot give the group away.
func (g *Group) Handover(ctx context.Context, to MemberID, recoveryWords string) error {
	if !g.Encrypted() {
		return errors.New("an open group has one founder for good; only an encrypted group can be handed over")
	}
	if err := g.writable(ctx, group.Carry); err != nil {
		return err
	}
	view := g.log.View()
	self, next := personOf(view, g.node.ID()), personOf(view, to)
	if next == nil {
		return noSuchMember(to.String())
	}
	// The rules refuse before the words are looked at, since their reason is the more useful.
	if _, err := view.State().People().Handover(self, next, view.Cut); err != nil {
		return err
	}
	if !next.Reads() {
		return errors.New("that person still waits for a welcome; approve them first")
	}
	w, err := words.Parse(recoveryWords)
	if err != nil {
		return err
	}
	err = g.speak(ctx, w, self.ID, func(v *eventstore.View, p *people.Person) (chain.Draft, error) {
		return v.State().People().Handover(p, v.State().People().Person(next.ID), v.Cut)
	})
	if err == nil {
		g.handOn(ctx)
	}
	return err
}

// handOn gives what was just written a moment to reach a neighbour.
func (g *Group) handOn(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, handOverTime)
	defer cancel()
	g.mesh.HandOver(ctx)
}
