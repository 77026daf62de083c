package eventstore

import (
	"bytes"
	"cmp"
	"slices"
	"sync"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/chain/keyring"
	"idrelay/chain/seal"
	"idrelay/eventstore/internal/link"
)

// A sealed run that cannot be opened when it is linked is shut: it is stored and served like any other, and
// readers pass over it. Once its secret comes it is revealed, which gives its events new cursors at the end of
// the log. So a follower never has to go back. The journal holds only ciphertext either way.

const (
	// revealedAtOnce is how many runs one commit reveals.
	revealedAtOnce = 1024
	// openedAtOnce of them fit the cache.
	openedAtOnce = 32
)

// reveal leaves revealDue set if it fails, for the next commit to try again. The caller holds committing.
func (l *Log) reveal() {
	view := l.View()
	state := view.State().People()
	if !l.revealDue || state == nil || l.store.room(reserveFloor) != nil {
		return
	}
	var due []*item
	err := view.eachShut(func(key chain.ID) (func(*item), error) {
		held, err := l.heldKey(key)
		if held == nil {
			return nil, err
		}
		return func(it *item) {
			if held.opens(state, view.tree.Branch(it.Branch).Tenure) {
				due = append(due, &item{Kind: itemReveal, Of: it.Cursor, Count: it.Count, Hidden: it.Count - view.countedIn(it)})
			}
		}, nil
	})
	slices.SortFunc(due, func(a, b *item) int { return cmp.Compare(a.Of, b.Of) })
	for ; len(due) > 0 && err == nil; due = due[min(len(due), revealedAtOnce):] {
		d := &draft{cursor: l.View().cursor}
		for _, it := range due[:min(len(due), revealedAtOnce)] {
			d.add(it)
		}
		if err = l.record(d); err == nil {
			l.publish(view.tree, d.cursor)
		}
	}
	l.revealDue = err != nil
}

// countedIn returns how many of a run's ordinary events count. They are its first.
func (v *View) countedIn(it *item) (n uint64) {
	for n = it.Count; n > 0 && !v.tree.Counts(link.Spot{Branch: it.Branch, Seq: it.First + n - 1}, chain.ID{}); {
		n--
	}
	return n
}

// eachShut asks, for each key that shut runs are under, what is to visit those. With nothing, it reads none of them.
func (v *View) eachShut(visitor func(key chain.ID) (func(*item), error)) error {
	for from := []byte(nil); ; {
		next, err := v.log.listed(key(keyShut), from, 1)
		if len(next) == 0 {
			return err
		}
		id := chain.ID(next[0].Key)
		visit, err := visitor(id)
		if visit != nil {
			var failure error
			err = v.log.eachKey(append(key(keyShut), id[:]...), func(cursor []byte) bool {
				failure = v.log.consult(func(c *catalog) error {
					items, i, err := c.pageAt(numberOf(cursor))
					if err == nil && items[i].Cursor <= v.cursor {
						visit(items[i])
					}
					return err
				})
				return failure == nil
			})
			err = cmp.Or(err, failure)
		}
		if from = slices.Concat(id[:], bytes.Repeat([]byte{0xff}, 9)); err != nil {
			return err
		}
	}
}

// Unopened returns how many counted events are meant for this node, and wait for a key.
func (v *View) Unopened() (n uint64, err error) {
	ring, encrypted := v.Ring()
	self, now := v.State().Device(v.log.store.signer.Key()), v.log.store.options.Now().UnixMilli()
	if !encrypted || self == nil {
		return 0, nil
	}
	err = v.eachShut(func(id chain.ID) (func(*item), error) {
		made, err := v.Find(id[:])
		circle, isKey := keyring.CircleOf(made.Event)
		waits := circle == chain.Circle{} && v.State().Tenure(self.ID).Role == group.Waiting
		if !isKey || !waits && !ring.State.In(circle, self.Person) {
			return nil, skipMissing(err)
		}
		return func(it *item) {
			if (&heldKey{circle: circle}).opens(ring.State, v.tree.Branch(it.Branch).Tenure) && (it.Expires == 0 || it.Expires > now) {
				n += v.countedIn(it)
			}
		}, nil
	})
	return n, err
}

// keyID returns that of a sealed run's key. It is zero if all of the run is damaged.
func (r *run) keyID() chain.ID {
	for _, e := range r.events {
		if e != nil {
			key, _ := seal.KeyOf(&e.Header)
			return key.ID
		}
	}
	return chain.ID{}
}

// open takes one of the run's events, with or without its body. It returns nil if that was sealed wrongly.
func (r *run) open(k *heldKey, sealed *chain.Event) (e *chain.Event, blobKeys [][32]byte) {
	if k == nil || sealed == nil {
		return nil, nil
	}
	known := &r.labels[sealed.Seq-r.First]
	if known.Load() == nil {
		label, err := seal.OpenLabel(&sealed.Header, k.writer(&sealed.Header).EventKey(&sealed.Header))
		if err != nil {
			return nil, nil
		}
		known.Store(&label)
	}
	e, blobKeys, _ = known.Load().Open(sealed)
	return e, blobKeys
}

// opened returns a run's events as its readers have them. They lack any body that can be deleted.
func (c *catalog) opened(r *run) ([]*chain.Event, error) {
	if !r.Sealed {
		return r.events, nil
	}
	held, err := c.heldKey(r.keyID())
	events := slices.Clone(r.events)
	for i, sealed := range events {
		if e, _ := r.open(held, sealed); e != nil {
			events[i] = e
		}
	}
	return events, err
}

// applySealed indexes which key a run is under.
func (c *catalog) applySealed(r *run) {
	id := r.keyID()
	if r.Shut {
		c.set(slices.Concat(key(keyShut), id[:], number(r.Cursor)), []byte{})
		c.tag(tag{keyChannel, everyTag})
	}
	if c.lastKeys[r.Branch] != id {
		if c.lastKeys == nil {
			c.lastKeys = map[int]chain.ID{}
		}
		c.lastKeys[r.Branch] = id
		c.set(slices.Concat(key(keyUse), id[:], number(uint64(r.Branch)), number(r.First)), []byte{})
		c.log.keyChanges.Add(1)
	}
}

// openAhead leaves in the cache the runs that some items reveal, opened on all cores. Whoever needs one meets its errors.
func (c *catalog) openAhead(items []*item) {
	var all sync.WaitGroup
	for _, it := range items {
		if it.Kind == itemReveal {
			all.Go(func() {
				if r, err := c.runAt(it.Of, reading{}); err == nil {
					_, _ = c.opened(r)
				}
			})
		}
	}
	all.Wait()
}

func (c *catalog) applyReveal(it *item, how reading) error {
	c.set(key(keyReveal, it.Of), encode(it))
	r, err := c.runAt(it.Of, how)
	if err != nil || r.Kind != itemRun {
		return err
	}
	id := r.keyID()
	c.set(slices.Concat(key(keyShut), id[:], number(r.Cursor)), nil)
	for i, e := range r.events {
		if e != nil && len(e.Blobs) > 0 { // what is still to do is listed under its new cursor
			c.set(key(keyTodo, r.Cursor+uint64(i)), nil)
		}
	}
	events, err := c.opened(r)
	c.describe(r, events, it.Cursor)
	return err
}

// EventKey returns the key that opens one entry's sealed event, and nothing else.
func (v *View) EventKey(e Entry) (seal.Secret, error) {
	if e.sealed == nil || e.Shut {
		return seal.Secret{}, seal.ErrShut
	}
	key, _ := seal.KeyOf(&e.sealed.Header)
	held, err := v.log.heldKey(key.ID)
	if held == nil {
		return seal.Secret{}, cmp.Or(err, seal.ErrShut)
	}
	return held.secret.EventKey(&e.sealed.Header), nil
}
