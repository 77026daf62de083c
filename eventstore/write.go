package eventstore

import (
	"cmp"
	"fmt"
	"slices"

	"idrelay/chain"
	"idrelay/chain/group"
)

var ownSource = &Source{Via: Local}

// takeWrites turns queued drafts into events. It leaves part of the batch for
// other members' events, as they leave the first turn to these.
func (b *batch) takeWrites(p *Pending) {
	budget := commitBytes
	if len(b.log.pool.ready) > 0 {
		budget /= 2
	}
	for p != nil || len(b.log.writes) > 0 && b.size < budget {
		if p == nil {
			p = <-b.log.writes
		}
		b.log.writeBytes.Release(int64(len(p.draft.Payload)))
		var err error
		if p.settles != nil && b.full == nil {
			b.settled, b.size = append(b.settled, p), b.size+runCost
		} else if p.Event, err = b.writePending(p); err != nil {
			p.finish(err)
		} else {
			b.written = append(b.written, p)
		}
		p = nil
	}
}

func (b *batch) writePending(p *Pending) (*chain.Event, error) {
	if p.settles != nil {
		return nil, b.full
	}
	if p.after != nil {
		if p.after.Event == nil {
			return nil, p.after.err
		}
		p.draft.Payload = p.extension.Payload(p.after.Event.ID)
	}
	e, err := b.write(p.draft)
	if parts := p.extension.Parts; err == nil && parts > 0 {
		b.runs[len(b.runs)-1].parts = parts
		b.size += 2 * runCost
	}
	return e, err
}

// write links a draft as the next event of this node's tenure, unsigned as yet.
func (b *batch) write(draft chain.Draft) (*chain.Event, error) {
	b.refresh()
	self := b.log.store.signer.Key()
	tenure := b.state.Member(self)
	switch least := b.state.Value(group.MinVersion); {
	case tenure == nil:
		return nil, ErrNotMember
	case least > chain.Version:
		return nil, fmt.Errorf("the group needs protocol version %d and this node speaks %d; upgrade idrelay", least, chain.Version)
	case b.full != nil:
		return nil, b.full
	case b.cramped != nil && !group.IsAct(draft.Kind):
		return nil, b.cramped
	}
	head := b.longest(tenure.ID)
	cited := b.uncitedHeads(tenure.ID)
	position := chain.Header{
		Group: b.group, Author: self, Tenure: tenure.ID,
		Seq: b.branches[head].End, Prev: b.branches[head].Tip, Time: max(b.now.UnixMilli(), 0),
	}
	for _, n := range cited {
		position.After = append(position.After, b.branches[n].tip())
	}
	e, err := chain.Compose(position, draft)
	if err != nil {
		return nil, err
	}
	w := &waiter{event: e, source: ownSource}
	if w.act, err = group.Parse(e); err != nil {
		return nil, err
	}
	// Others would never link an event that names what does not exist, nor anything after it.
	needs, err := b.resolve(w)
	if err == nil && len(w.missing) > 0 {
		err = ErrNotFound
	}
	if err == nil {
		err = b.admissible(w, needs.prev)
	}
	if err != nil {
		return nil, err
	}
	b.link(w, needs)
	for _, n := range cited {
		b.branches[n].Cited, b.dirty[n] = true, true
		b.size += branchCost
	}
	b.allCited = len(cited) < chain.MaxAfter
	return e, nil
}

// uncitedHeads returns the branches of other tenures whose counted tips this
// node has not cited. The newest go first: they are what a reply answers.
func (b *batch) uncitedHeads(own chain.ID) (heads []int) {
	if b.allCited {
		return nil
	}
	for n := range b.branches {
		if br := &b.branches[n]; !br.Cited && br.Tenure != own && b.counts(spot{n, br.End - 1}, br.Tip) {
			heads = append(heads, n)
		}
	}
	slices.SortFunc(heads, func(x, y int) int { return cmp.Compare(b.branches[y].Touched, b.branches[x].Touched) })
	return heads[:min(len(heads), chain.MaxAfter)]
}
