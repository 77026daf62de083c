//go:build !js

package eventstore

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"math"
	"os"
	"path/filepath"
	"slices"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/eventstore/internal/format1"
	"idrelay/eventstore/internal/link"
)

// migratingDir holds the journals until they have verified. A migration that was interrupted begins again.
const migratingDir = "groups.new"

// migrate makes journals of a format 1 store, and checks them against it. It changes nothing that the first release reads.
func migrate(dir string, signer *chain.Signer, options Options) (err error) {
	discard := func() error {
		return errors.Join(os.RemoveAll(filepath.Join(dir, migratingDir)), os.RemoveAll(filepath.Join(dir, indexDir)))
	}
	free, err := options.FreeSpace()
	if err != nil {
		return err
	}
	// Memos are stored twice, and so is the outline of a lone event.
	size := measure(filepath.Join(dir, format1.Database))*3/2 + measure(filepath.Join(dir, format1.Payloads))
	if free += measure(filepath.Join(dir, migratingDir)); free < size+reserveForActs {
		return fmt.Errorf("%w: moving the store in %s to format %d needs %d MiB free, and there are %d; nothing has been changed",
			ErrDiskFull, dir, FormatVersion, (size+reserveForActs)>>20+1, free>>20)
	}
	if err := discard(); err != nil {
		return err
	}
	defer func() {
		if err != nil {
			err = errors.Join(fmt.Errorf("moving the store in %s to format %d, which leaves the old one as it was: %w", dir, FormatVersion, err), discard())
		}
	}()
	options.Logger.Info("moving the store to a new format", "format", FormatVersion)
	s, err := openIn(dir, migratingDir, signer, options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	return format1.EachGroup(dir, func(old *format1.Group) error {
		l, err := s.Log(old.ID)
		if err == nil {
			err = (&migration{Log: l, old: old, tree: link.NewTree(old.ID, nil), recent: map[chain.ID]link.Link{}, read: sha256.New()}).run()
		}
		if err != nil {
			return fmt.Errorf("group %s: %w", old.ID.Short(), err)
		}
		return nil
	})
}

// A migration gives each event the cursor, the branch and the way in that it had, and works out its order.
type migration struct {
	*Log
	old   *format1.Group
	tree  *link.Tree
	draft draft
	// recent holds the places of the events that are not recorded yet.
	recent map[chain.ID]link.Link
	// read sums up all that was read.
	read hash.Hash
}

func (m *migration) run() error {
	m.committing.Lock()
	defer m.committing.Unlock()
	report := m.store.progress("moving the store", m.id)
	err := m.old.EachRun(func(r format1.Run) error {
		grown := len(m.draft.items)
		err := m.convert(r)
		for _, it := range m.draft.items[grown:] {
			err = cmp.Or(err, it.grow(m.tree))
		}
		if report(r.Cursor, m.old.Cursor); err != nil || len(m.draft.content) < commitBytes && len(m.draft.items) < 4096 {
			return err
		}
		return m.flush()
	})
	cited := &item{Kind: itemCited}
	for n, b := range m.old.Branches {
		if n >= m.tree.BranchCount() || m.tree.Branch(n).Tip != b.Tip {
			err = cmp.Or(err, format1.ErrUnreadable)
		} else if b.Cited {
			cited.Cites = append(cited.Cites, n)
		}
	}
	if m.draft.add(cited); err == nil {
		err = m.flush()
	}
	if err == nil {
		err = m.old.EachMemos(func(some []format1.Memo) error {
			pairs := make([]Pair, len(some))
			for i, memo := range some {
				pairs[i] = Pair(memo)
				sumUp(m.read, memo.Key, memo.Value)
			}
			m.memos.saved.Base = math.MaxInt64 / 4 // these are all live, so there is nothing to renew
			defer func() { m.memos.saved.Base = m.memos.saved.Size }()
			return m.Put(pairs...)
		})
	}
	if err != nil {
		return err
	}
	return m.verify()
}

func (m *migration) flush() error {
	err := m.amend(&m.draft)
	m.draft = draft{cursor: m.draft.cursor}
	clear(m.recent)
	return err
}

func (m *migration) convert(r format1.Run) error {
	d := &m.draft
	switch {
	case r.Unfolds != 0:
		d.addUnfolding(r.Unfolds, r.Count)
	case r.Shifts != nil:
		d.addShifts(r.Shifts, r.Restored)
	case r.IDs == nil:
		d.add(&item{Kind: itemGap, Of: r.Cursor + r.Count - 1})
		d.cursor += r.Count
		return nil
	default:
		return m.convertEvents(r)
	}
	sumUp(m.read, encode([]any{r.Cursor, r.Count, r.Unfolds, r.Shifts, r.Restored}))
	return nil
}

func (m *migration) convertEvents(r format1.Run) error {
	d, from := &m.draft, &Source{Via: Via(r.Via), Trail: r.Trail}
	if r.Branch >= len(m.old.Branches) {
		return format1.ErrUnreadable
	}
	var sound []arrived
	latest := link.Beginning
	if r.Branch < m.tree.BranchCount() {
		latest = m.tree.Branch(r.Branch).Order
	}
	for i, e := range r.Events {
		a := arrived{from: from, hidden: uint64(i) >= r.Shown}
		a.Event, a.At = e, link.Spot{Branch: r.Branch, Seq: r.First + uint64(i)}
		if b := m.old.Branches[r.Branch]; a.At.Seq == b.Start {
			a.opens = &opening{Tenure: b.Tenure, Parent: b.Parent}
		}
		if e == nil { // its place is kept for a peer's copy, and no content has this sum
			d.addEvents(sound)
			a.Order, sound = latest.Next(0), nil
			d.add(&item{Count: 1, Branch: r.Branch, First: a.At.Seq, Via: Sync, Tip: r.IDs[i], Order: a.Order, Opens: a.opens, Sum: 1})
		} else if err := m.place(&a.Link); err != nil {
			return err
		} else {
			sound = append(sound, a)
			sumUpEvent(m.read, r.Cursor+uint64(i), e, a.At.Branch, a.hidden, from)
		}
		m.recent[r.IDs[i]], latest = a.Link, a.Order
	}
	d.addEvents(sound)
	for i, e := range r.Events {
		cursor := r.Cursor + uint64(i)
		if e != nil && from.Via != Local && !m.old.Todos[cursor] && slices.ContainsFunc(m.store.options.Marks(e), func(m Mark) bool { return m.Todo }) {
			d.add(&item{Kind: itemSettled, Of: cursor})
		}
	}
	return nil
}

// place works out an event's order from those of all that it depends on.
func (m *migration) place(l *link.Link) (err error) {
	needs := l.Event.Cites()
	if l.Act, err = group.Parse(l.Event); l.Act != nil {
		needs = append(needs, l.Act.Names()...)
	}
	latest, branches := link.Beginning, map[chain.Ref]int{}
	for _, ref := range needs {
		there, known := m.recent[ref.ID]
		if !known && err == nil {
			there.At, there.Order, err = m.tree.Locate(ref, archive{m.Log})
		}
		latest, branches[ref] = latest.Later(there.Order), there.At.Branch
	}
	if l.Order = latest.Next(l.Time); l.Act != nil {
		for _, tip := range l.Act.Cut() {
			l.Cut = append(l.Cut, branches[tip])
		}
	}
	return err
}

func sumUp(h hash.Hash, fields ...[]byte) {
	for _, field := range fields {
		h.Write(number(uint64(len(field))))
		h.Write(field)
	}
}

func sumUpEvent(h hash.Hash, cursor uint64, e *chain.Event, branch int, hidden bool, from *Source) {
	sumUp(h, number(cursor), e.ID[:], e.Signature[:], e.Body, from.Trail, fmt.Append(nil, branch, hidden, from.Via))
}

// verify indexes the journal afresh, reads it all back from the disk, and compares that with what went in.
func (m *migration) verify() error {
	if err := m.reload(nil); err != nil {
		return err
	}
	stored, how := sha256.New(), reading{window: m.journal.Window(), fromDisk: true}
	err := m.consult(func(c *catalog) error {
		stored.Reset()
		for cursor := uint64(1); cursor <= c.cursor; {
			r, err := c.runAt(cursor, how)
			if err != nil {
				return err
			}
			events, _, err := c.attach(r, how, math.MinInt64)
			if err != nil {
				return err
			}
			for i, e := range events {
				if e != nil {
					sumUpEvent(stored, r.Cursor+uint64(i), e, r.Branch, uint64(i) >= r.Count-r.Hidden, &Source{Via: r.Via, Trail: r.trail})
				}
			}
			if cursor = r.lastCursor() + 1; r.Kind == itemShifts || r.Kind == itemUnfolding {
				sumUp(stored, encode([]any{r.Cursor, r.Count, r.Of, r.Shifts, r.Restored}))
			}
		}
		return nil
	})
	err = cmp.Or(err, m.memos.replay(func(some []memo) error {
		for _, memo := range some {
			sumUp(stored, memo.Key, memo.Value)
		}
		return nil
	}))
	if err == nil && (!bytes.Equal(stored.Sum(nil), m.read.Sum(nil)) || m.View().cursor != m.old.Cursor) {
		err = errors.New("the new store does not read back as the old one did; check the disk")
	}
	return err
}
