package link

import (
	"fmt"
	"slices"
	"time"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/chain/keyring"
)

// Writer returns the tenure in which a member would write an event of some kind, or why it cannot.
func (b *Batch) Writer(self chain.Key, kind string) (*group.Tenure, error) {
	b.refresh()
	tenure, ordinary := b.State.Member(self), !b.State.Rules().IsAct(kind)
	switch least := b.State.Value(group.MinVersion); {
	case tenure == nil:
		return nil, ErrNotMember
	case least > chain.Version:
		return nil, fmt.Errorf("the group needs protocol version %d and this node speaks %d; upgrade idrelay", least, chain.Version)
	case b.room.Full != nil:
		return nil, b.room.Full
	case b.room.Cramped != nil && ordinary && kind != group.KindErase:
		return nil, b.room.Cramped
	case tenure.Role == group.Waiting && ordinary:
		return nil, ErrWaiting
	case tenure.Role == group.Bridge && keyring.ForReaders(kind):
		return nil, ErrBridge
	}
	return tenure, nil
}

// Write links a draft as the next event of a member's tenure, unsigned as yet.
func (b *Batch) Write(self chain.Key, draft chain.Draft, now time.Time) (*chain.Event, error) {
	tenure, err := b.Writer(self, draft.Kind)
	if err != nil {
		return nil, err
	}
	head := b.Longest(tenure.ID)
	cited := b.uncitedHeads(tenure.ID)
	var erased group.Erasure
	citesTarget := draft.Kind == group.KindErase && chain.Decode(draft.Payload, &erased) == nil && !erased.All && erased.Target.Tenure != tenure.ID
	if citesTarget {
		cited = cited[:min(len(cited), chain.MaxAfter-1)]
	}
	position := chain.Header{
		Group: b.Group, Author: self, Tenure: tenure.ID,
		Seq: b.Branch(head).End, Prev: b.Branch(head).Tip, Time: max(now.UnixMilli(), 0),
	}
	for _, n := range cited {
		position.After = append(position.After, b.Branch(n).Ref())
	}
	if citesTarget && !slices.Contains(position.After, erased.Target) {
		position.After = append(position.After, erased.Target)
	}
	e, err := chain.Compose(position, draft)
	if err != nil {
		return nil, err
	}
	w := &waiter{event: e}
	if w.act, w.needs, err = b.State.Rules().Parse(e); err != nil {
		return nil, err
	}
	// Others would never link an event that names what does not exist, nor anything after it.
	needs, err := b.resolve(w)
	if err == nil && len(w.missing) > 0 {
		err = ErrNotLinked
	}
	if err == nil {
		err = b.admissible(w, needs.prev)
	}
	if err != nil {
		return nil, err
	}
	b.link(w, needs)
	for _, n := range cited {
		b.Cite(n)
	}
	b.Linked[len(b.Linked)-1].Cites = cited
	return e, nil
}

// uncitedHeads returns the branches of other tenures whose counted tips this
// node has not cited. The newest go first: they are what a reply answers.
func (b *Batch) uncitedHeads(own chain.ID) (heads []int) {
	for n := range b.uncited.Values() {
		if len(heads) == chain.MaxAfter {
			break
		}
		if b.Branch(n).Tenure != own {
			heads = append(heads, n)
		}
	}
	return heads
}
