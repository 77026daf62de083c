package rangesync

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/eventstore"
	"idrelay/relay/internal/feature"
	"idrelay/relay/internal/sketch"
	"idrelay/relay/internal/wire"
)

const (
	// quota is how many bytes of events that come to nothing one pull accepts.
	quota = 16 << 20
	// roundCost makes a server pay for each further round that it causes.
	roundCost  = 16 << 10
	maxMissing = 1024
	maxAuthors = 16
)

// ErrQuota ends a pull from a peer that sends too much of no use.
var ErrQuota = errors.New("the peer sent too many events that could not be linked")

// A Puller is one pull from one peer.
type Puller struct {
	Log  *eventstore.Log
	Peer chain.Key
	// Stranger is set for a peer that does not count, which must learn no IDs.
	Stranger bool
	// Features are those that the peer has named.
	Features feature.Set
	// Open starts a request. It is abandoned when ctx ends.
	Open func(ctx context.Context) (*wire.Framer, error)

	// Unreadable counts the records of a later version that were passed over.
	Unreadable int
	// Authors are the first few whose messages the pull has brought, and gossip therefore had not.
	Authors []chain.Key

	wasted int
}

func (p *Puller) ask(ctx context.Context, req request) (rep reply, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := p.send(ctx, req)
	if err == nil {
		err = stream.Receive(&rep, 4*wire.MaxFrame)
	}
	return rep, err
}

func (p *Puller) send(ctx context.Context, req request) (*wire.Framer, error) {
	stream, err := p.Open(ctx)
	if err != nil {
		return nil, err
	}
	return stream, stream.Send(req)
}

// Tips returns what the peer says it has now. It may leave out those that are tips here too.
func (p *Puller) Tips(ctx context.Context) ([]chain.Ref, error) {
	if p.Features.Has(feature.Sketches) && !p.Stranger {
		for _, width := range sketch.Widths(len(p.Log.View().Tips())) {
			var salt sketch.Salt
			_, _ = rand.Read(salt[:])
			if rep, err := p.ask(ctx, request{Sketch: sketch.Of(salt, width, p.Log.View().Tips())}); err != nil || !rep.Narrow {
				return rep.Tips, err
			}
		}
	}
	rep, err := p.ask(ctx, request{})
	return rep.Tips, err
}

// Pull fetches what leads up to the peer's tips, and what waiting events lack.
func (p *Puller) Pull(ctx context.Context, tips []chain.Ref) error {
	err := p.converge(ctx, func() []chain.Ref {
		view := p.Log.View()
		return slices.DeleteFunc(slices.Clone(tips), func(tip chain.Ref) bool { return doubtful(view, tip.Tenure) })
	})
	if view := p.Log.View(); err == nil && slices.ContainsFunc(tips, func(tip chain.Ref) bool { return !view.Has(tip) }) {
		err = p.converge(ctx, func() []chain.Ref { return tips })
	}
	return err
}

// converge goes round until a round changes nothing. One is usually enough; a
// fork, or a cited event that no longer counts, takes another.
func (p *Puller) converge(ctx context.Context, tips func() []chain.Ref) error {
	var sender *chain.Key
	if p.Stranger {
		sender = &p.Peer
	}
	var last []eventstore.Range
	for {
		ranges, err := p.plan(ctx, append(p.Log.Missing(sender, maxMissing), tips()...))
		if err != nil || len(ranges) == 0 || slices.Equal(ranges, last) {
			return err
		}
		if received, err := p.fetch(ctx, ranges); err != nil || !received {
			return err
		}
		last, p.wasted = ranges, p.wasted+roundCost
	}
}

// fetch verifies each frame while the store commits the one before.
func (p *Puller) fetch(ctx context.Context, ranges []eventstore.Range) (received bool, err error) {
	source := &eventstore.Source{Via: eventstore.Sync, Sender: p.Peer}
	var pending *eventstore.Pending
	var last *chain.Event
	var size int
	settle := func() (stalled bool, err error) {
		if pending == nil {
			return false, nil
		}
		err = pending.Wait(ctx)
		if !p.Log.View().Has(last.Ref()) {
			p.wasted += size
		}
		stalled, pending = err == nil && pending.Stalled, nil
		return stalled, err
	}
	err = p.Stream(ctx, ranges, func(events []*chain.Event, frameSize int) (more bool, err error) {
		received = true
		view := p.Log.View()
		if events = slices.DeleteFunc(events, func(e *chain.Event) bool { return view.Has(e.Ref()) }); len(events) == 0 {
			p.wasted += frameSize
			return true, nil
		}
		if err := chain.Verify(events...); err != nil {
			return false, err
		}
		p.noteAuthors(events)
		next, err := p.Log.Add(ctx, source, events...)
		if err != nil {
			return false, err
		}
		stalled, err := settle()
		pending, last, size = next, events[len(events)-1], frameSize
		return !stalled, err
	})
	_, failure := settle()
	return received, errors.Join(err, failure)
}

func (p *Puller) noteAuthors(events []*chain.Event) {
	for _, e := range events {
		if len(p.Authors) < maxAuthors && !group.IsAct(e.Kind) && !slices.Contains(p.Authors, e.Author) {
			p.Authors = append(p.Authors, e.Author)
		}
	}
}

// Exactly asks for particular events and hands over those that come whole,
// verified. It is for events that are linked, but whose payload or bytes are lost.
func (p *Puller) Exactly(ctx context.Context, refs []chain.Ref, take func([]*chain.Event) error) error {
	for refs := range slices.Chunk(refs, maxRanges) {
		wanted, ranges := map[chain.Ref]bool{}, make([]eventstore.Range, len(refs))
		for i, ref := range refs {
			wanted[ref], ranges[i] = true, eventstore.Range{Tip: ref, From: ref.Seq}
		}
		err := p.Stream(ctx, ranges, func(events []*chain.Event, size int) (bool, error) {
			events = slices.DeleteFunc(events, func(e *chain.Event) bool {
				asked := wanted[e.Ref()]
				delete(wanted, e.Ref())
				return !asked
			})
			if len(events) == 0 {
				p.wasted += size
				return true, nil
			}
			if err := chain.Verify(events...); err != nil {
				return false, err
			}
			return true, take(events)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Payloads fetches the unexpired payloads that are missing here.
func (p *Puller) Payloads(ctx context.Context) error {
	source := &eventstore.Source{Via: eventstore.Sync, Sender: p.Peer}
	for from := uint64(0); ; {
		refs, next, err := p.Log.MissingPayloads(from, maxRanges)
		if err == nil {
			err = p.Exactly(ctx, refs, func(events []*chain.Event) error { return p.Log.Take(ctx, source, events...) })
		}
		if from = next; err != nil || next == 0 {
			return err
		}
	}
}
