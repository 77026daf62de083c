package topics

import (
	"context"
	"crypto/rand"
	"errors"

	"github.com/oklog/ulid/v2"

	"idrelay/chain"
	"idrelay/node"
	"idrelay/node/internal/accounts"
)

// ErrRefused is the answer to a publish whose account this edge stopped hosting meanwhile.
var ErrRefused = errors.New("this edge may no longer publish there")

// An Answer hears of a publish's message ID and stamp, once both are safe on disk. It must not block.
type Answer func(id string, stamp int64, err error)

// An outgoing is an own publish that has not been stamped yet, with all who wait for it.
type outgoing struct {
	id      [16]byte
	claim   string
	pending node.Pending
	answers []Answer
	// posted says that it goes to a channel.
	posted bool
}

type answer struct {
	id    [16]byte
	first *claim
	err   error
}

// Publish queues a message, to which it gives an ID, unless it is a retry. It
// calls done exactly once. Messages are delivered in the order of the calls.
func (f *Feed) Publish(ctx context.Context, m *Message, done Answer) {
	now := f.now()
	m.ID = ulid.MustNew(ulid.Timestamp(now), rand.Reader)
	out, gate := &outgoing{id: m.ID, claim: m.claimKey(), answers: []Answer{done}}, f.gateAt(m.Topic)
	event := node.Message{Channel: accounts.Channel, Kind: chain.KindEdgePublish, Expires: now.Add(Horizon)}
	switch {
	case !gate.bound:
		event.Payload = chain.Encode(m)
	case gate.binding == nil:
		done("", 0, ErrBound)
		return
	default:
		event, out.posted = f.post(gate.binding, m), true
	}
	first, isNew, err := f.register(out)
	if first != nil {
		done(ulid.ULID(first.Message).String(), first.Stamp, nil)
	} else if err != nil {
		done("", 0, err)
	}
	if !isNew {
		return
	}
	if out.pending, err = f.config.Group.Submit(ctx, event); err != nil {
		f.answer([]answer{{id: out.id, err: err}})
		return
	}
	select {
	case f.submitted <- out:
	case <-ctx.Done():
	}
}

// register claims a publish's client message ID, or joins it to the first that had it.
func (f *Feed) register(out *outgoing) (first *claim, isNew bool, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if out.claim != "" {
		if other := f.claiming[out.claim]; other != nil {
			other.answers = append(other.answers, out.answers...)
			return nil, false, nil
		}
		if first, err = f.recentClaim(out.claim); err != nil || first != nil {
			return first, false, err
		}
		f.claiming[out.claim] = out
	}
	f.outgoing[out.id] = out
	return nil, true, nil
}

// awaitCommits answers the publishes that never reach the log.
func (f *Feed) awaitCommits(ctx context.Context) {
	for {
		select {
		case out := <-f.submitted:
			if _, err := out.pending.Wait(ctx); err != nil {
				f.answer([]answer{{id: out.id, err: err}})
			} else if out.posted && f.awaited(out) && f.Sync(ctx) == nil {
				// If it is still not stamped, its binding has ended meanwhile. The channel has it all the same.
				f.answer([]answer{{id: out.id, first: &claim{Message: out.id, Stamp: f.now().UnixMilli()}}})
			}
		case <-ctx.Done():
			return
		}
	}
}

func (f *Feed) awaited(out *outgoing) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.outgoing[out.id] != nil
}

func (f *Feed) answer(answers []answer) {
	for _, a := range answers {
		f.mu.Lock()
		out := f.outgoing[a.id]
		if out != nil {
			delete(f.outgoing, a.id)
			delete(f.claiming, out.claim)
		}
		f.mu.Unlock()
		if out == nil {
			continue
		}
		for _, done := range out.answers {
			if a.err != nil {
				done("", 0, a.err)
			} else {
				done(ulid.ULID(a.first.Message).String(), a.first.Stamp, nil)
			}
		}
	}
}

func (f *Feed) failAll(err error) {
	var answers []answer
	f.mu.Lock()
	for id := range f.outgoing {
		answers = append(answers, answer{id: id, err: err})
	}
	f.mu.Unlock()
	f.answer(answers)
}
