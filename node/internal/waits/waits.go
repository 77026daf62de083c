// Package waits works out who in an encrypted group cannot read yet, and says why, with the next step.
package waits

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"idrelay/chain"
	"idrelay/chain/keyring"
	"idrelay/chain/people"
	"idrelay/eventstore"
)

// A Wait is what stands between a person and some of the messages that are meant for them.
type Wait struct {
	// Device is one of theirs, by which an admin can name them.
	Device chain.Key
	// Cause says why it takes an admin's approval. It is empty if any reader's welcome will do.
	Cause string
}

// String goes on from the name of whoever waits.
func (w *Wait) String() string {
	if w.Cause == "" {
		return "waits for a reader to come online and welcome it, which then happens by itself"
	}
	return fmt.Sprintf("waits for approval, because %s; an admin can give it with [Group.Approve for %s]", w.Cause, w.Device)
}

// A List remembers who is shut out of which keys, which is slow to find. The zero value is ready.
type List struct {
	mu     sync.Mutex
	state  *people.State
	keys   uint64
	barred map[*people.Person][]keyring.Bar
}

func (l *List) bars(v *eventstore.View, p *people.Person) ([]keyring.Bar, error) {
	ring, _ := v.Ring()
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.state != ring.State || l.keys != v.KeyChanges() {
		barred, err := ring.Barred()
		if err != nil {
			return nil, err
		}
		l.state, l.keys, l.barred = ring.State, v.KeyChanges(), barred
	}
	return l.barred[p], nil
}

// forMaker reports whether a bar is in a private channel. Who reads there is for its maker's lists to say, and no admin's business.
func forMaker(bar keyring.Bar) bool { return bar.Circle != chain.Circle{} && !bar.Circle.IsPair() }

// Keys returns those that nobody will share with a person until an approval names them.
func (l *List) Keys(v *eventstore.View, p *people.Person) (keys []chain.Ref, err error) {
	bars, err := l.bars(v, p)
	for _, bar := range bars {
		if !forMaker(bar) {
			keys = append(keys, bar.Key)
		}
	}
	return keys, err
}

// Missed returns the private channels of a person's that have messages from while they were shut out.
func (l *List) Missed(v *eventstore.View, p *people.Person) (circles []chain.Circle) {
	bars, _ := l.bars(v, p) // a store that cannot be read has a warning of its own
	for _, bar := range bars {
		if bar.Used && forMaker(bar) && !slices.Contains(circles, bar.Circle) {
			circles = append(circles, bar.Circle)
		}
	}
	return circles
}

// Of returns nil for a person of the view's who does not wait.
func (l *List) Of(v *eventstore.View, p *people.Person, now time.Time) *Wait {
	if !p.Current() || p.Role == people.Bridge {
		return nil
	}
	w := &Wait{Device: p.Lead().Key}
	if p.Role == people.Waiting {
		if refusal := v.State().WelcomeRefusal(p, now); refusal != nil {
			w.Cause = refusal.Error()
		}
		return w
	}
	bars, _ := l.bars(v, p) // a store that cannot be read has a warning of its own
	if !slices.ContainsFunc(bars, func(bar keyring.Bar) bool { return bar.Used && !forMaker(bar) }) {
		return nil
	}
	w.Cause = "some messages were written while it was shut out"
	return w
}
