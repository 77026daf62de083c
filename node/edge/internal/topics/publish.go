package topics

import (
	"context"
	"crypto/rand"
	"errors"

	"github.com/oklog/ulid/v2"

	"idrelay/chain"
	"idrelay/node"
	"idrelay/node/edge/internal/accounts"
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
	out := &outgoing{id: m.ID, answers: []Answer{done}}
	if m.ClientID != "" {
		out.claim = claimKey(m.Account, m.ClientID)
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
	out.pending, err = f.config.Group.Submit(ctx, node.Message{
		Channel: accounts.Channel, Kind: chain.KindEdgePublish, Payload: chain.Encode(m), Expires: now.Add(Horizon),
	})
	if err != nil {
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
		first, err = f.storedClaim(out.claim)
		if err != nil || first != nil && f.now().UnixMilli()-first.Accepted <= claimTime.Milliseconds() {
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
			}
		case <-ctx.Done():
			return
		}
	}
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
