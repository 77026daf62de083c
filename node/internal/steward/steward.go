// Package steward does what a reader of an encrypted group owes the others, with nobody asking:
// it welcomes those who have joined by a good ticket, and shares keys with every device that lacks them.
package steward

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/chain/keyring"
	"idrelay/chain/people"
	"idrelay/eventstore"
)

const (
	// Whoever let a device in serves it at once. Other readers wait a random while, longer among many, so that few do it too.
	leastWait  = 500 * time.Millisecond
	waitEach   = 100 * time.Millisecond
	mostSpread = 10 * time.Second
	retryTime  = 5 * time.Second
)

// A Steward works for one node in one group.
type Steward struct {
	Self chain.Key
	Log  *eventstore.Log
	// Writable waits until the node may write, or says why it may not.
	Writable func(context.Context, group.Capability) error
	Now      func() time.Time
	Logger   *slog.Logger

	turn sync.Mutex
	// served is the digest of the duties that the last round of shares was for, until none are left.
	served chain.ID
}

var errFutile = errors.New("the keys that this node has shared are still owed, so it does not share them again")

// basis is all that a steward's duties depend on, but for the clock, which only ever takes some away.
type basis struct {
	state *group.State
	keys  uint64
}

// Run returns when ctx ends, or as soon as the group turns out to be an open one.
func (s *Steward) Run(ctx context.Context) {
	var done basis
	var due <-chan time.Time
	var length uint64
	for waited := false; ; {
		view := s.Log.View()
		now := basis{view.State(), view.KeyChanges()}
		if now.state.Name != "" && now.state.Rules() == group.Open {
			return
		}
		if (now != done || waited) && now.state.May(s.Self, group.Read) {
			// An act of this node's own, such as an approval, may be what a device was waiting for.
			acted := now.state != done.state && view.Length(now.state.Member(s.Self).ID) != length && done.state != nil
			switch left, err := s.round(ctx, waited, acted); {
			case err != nil && ctx.Err() == nil:
				s.Logger.Warn("could not welcome someone, or share a key", "error", err)
				due = time.After(retryTime)
			case !left:
				due = nil
			case due == nil:
				due = time.After(leastWait + rand.N(min(mostSpread, waitEach*time.Duration(now.state.Size()))))
			}
			length = view.Length(now.state.Member(s.Self).ID)
		}
		done, waited = now, false
		select {
		case <-view.Replaced():
		case <-due:
			due, waited = nil, true
		case <-ctx.Done():
			return
		}
	}
}

// round welcomes those whom this node invited or admitted, and serves them. The rest it does only once it has waited, and reports whether any is left.
func (s *Steward) round(ctx context.Context, waited, share bool) (left bool, err error) {
	// A node that can write no more acts must still share.
	welcomed, err := s.welcome(ctx, waited)
	if welcomed || share || waited {
		return s.next(true) != nil, errors.Join(err, s.Share(ctx))
	}
	duties, failure := s.duties()
	return duties != nil || s.next(true) != nil, errors.Join(err, failure)
}

func (s *Steward) welcome(ctx context.Context, anyone bool) (welcomed bool, err error) {
	for s.next(anyone) != nil {
		if err := s.Writable(ctx, group.Read); err != nil {
			return welcomed, err
		}
		if p := s.next(anyone); p != nil { // the wait may have brought news
			if _, err := s.Log.Commit(ctx, people.Welcome(p)); err != nil {
				return welcomed, err
			}
			welcomed = true
		}
	}
	return welcomed, nil
}

// next returns someone to welcome, or nil. Unless it is for anyone, that is someone whom this node invited or admitted.
func (s *Steward) next(anyone bool) *people.Person {
	state := s.Log.View().State()
	for _, p := range state.People().People() {
		if p.Role != people.Waiting || !p.Current() || state.WelcomeRefusal(p, s.Now()) != nil {
			continue
		}
		invite := state.People().InviteOf(p)
		if anyone || invite.Issuer.Key == s.Self ||
			slices.ContainsFunc(invite.Admissions, func(a people.Admission) bool { return a.Joiner == p && a.By.Key == s.Self }) {
			return p
		}
	}
	return nil
}

// duties returns nil if there are none.
func (s *Steward) duties() (*keyring.Duties, error) {
	view := s.Log.View()
	ring, encrypted := view.Ring()
	if !encrypted || !view.State().May(s.Self, group.Read) {
		return nil, nil
	}
	d, err := ring.Duties(view.State().Device(s.Self))
	if err != nil || !d.Any() {
		return nil, err
	}
	return d, nil
}

// Share gives every device and recovery key what this node holds and it lacks, at once, and returns when that is on disk.
func (s *Steward) Share(ctx context.Context) error {
	s.turn.Lock()
	defer s.turn.Unlock()
	for waited := false; ; waited = true {
		duties, err := s.duties()
		if err != nil {
			return err
		}
		if duties == nil {
			s.served = chain.ID{}
			return nil
		}
		digest := duties.Digest()
		if digest == s.served {
			return errFutile
		}
		if !waited {
			if err := s.Writable(ctx, group.Read); err != nil {
				return err
			}
			continue
		}
		var queued []*eventstore.Pending
		for d := range duties.Drafts() {
			p, err := s.Log.Write(ctx, d)
			if err != nil {
				return err
			}
			queued = append(queued, p)
		}
		for _, p := range queued {
			if err := p.Wait(ctx); err != nil {
				return err
			}
		}
		s.served = digest
	}
}
