package eventstore

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"path/filepath"

	"golang.org/x/sync/semaphore"

	"idrelay/chain"
	"idrelay/eventstore/blob"
	"idrelay/eventstore/internal/index"
	"idrelay/eventstore/internal/journal"
	"idrelay/eventstore/internal/link"
)

// lostCursors is left free after a lost end of the journal, whose cursors may have been given out.
const lostCursors = 1 << 20

// A closing is what a clean close leaves in the index, so that opening reads the branches and the acts and never the history.
type closing struct {
	_ struct{} `cbor:",toarray"`
	// Whole is false if anything was amiss. Only Cursor is then used.
	Whole     bool
	Cursor    uint64
	Journal   journal.EndState
	Branches  []link.Branch
	BodyBytes int64
	Erased    erased
	Scrubbed  int64
}

func openLog(s *Store, id chain.ID) (l *Log, err error) {
	dir := filepath.Join(s.groups, id.String())
	if err := s.makeDir(dir); err != nil {
		return nil, err
	}
	l = &Log{
		store: s, id: id, linker: link.NewLinker(s.options.Dropped),
		Blobs:  blob.Open(s.blobsOf(id), func(bytes uint64) error { return s.room(reserveForActs + bytes) }),
		writes: make(chan *Pending, queuedWrites), writeBytes: semaphore.NewWeighted(queuedWriteBytes),
		adds: make(chan *Pending, queuedAdds), closing: make(chan struct{}), stopped: make(chan struct{}),
	}
	l.damage.init()
	if l.journal, err = journal.Open(s.disk, dir, "events"); err != nil {
		return nil, err
	}
	if known, ok := l.resume(); !ok {
		if err := l.recover(known); err != nil {
			return nil, err
		}
	}
	if l.memos, err = openMemos(s, dir, id.String()+"/notes"); err != nil {
		return nil, err
	}
	go l.commitLoop()
	return l, nil
}

// resume goes on from a closing, if there is one that fits the journal. It returns the last cursor known in either case.
func (l *Log) resume() (cursor uint64, ok bool) {
	var saved closing
	table, _ := l.store.index.Table(l.id.String())
	if value, _ := table.Get(key(keyClosing)); value == nil || decode(value, &saved) != nil || !saved.Whole || !l.journal.Resume(saved.Journal) {
		return saved.Cursor, false
	}
	tree := link.NewTree(l.id, saved.Branches)
	var invalid error
	err := table.Scan(key(keyAct), nil, func(_, value []byte) bool {
		var it item
		if invalid = decode(value, &it); invalid == nil {
			invalid = it.addAct(tree)
		}
		return invalid == nil
	})
	if err != nil || invalid != nil {
		return saved.Cursor, false
	}
	tree.Evaluate()
	l.catalog = &catalog{log: l, table: table, end: l.journal.End(), cursor: saved.Cursor}
	l.catalog.erased = saved.Erased
	l.catalog.bodyBytes.Store(saved.BodyBytes)
	l.catalog.scrubbed.Store(saved.Scrubbed)
	l.publish(tree, saved.Cursor)
	return saved.Cursor, true
}

// recover finds the journal's end, and records any loss of outlines, before it makes the index.
func (l *Log) recover(known uint64) error {
	e := newErrata()
	found, err := l.journal.Recover(e.record)
	if err != nil {
		return err
	}
	l.store.countMended(l.id, found.Mended)
	if e.hole != 0 || found.Short || known > e.cursor {
		gap := &item{Kind: itemGap, Doubt: true, Void: e.hole, Of: max(known, e.cursor) + lostCursors}
		if _, err := l.journal.Append(encode([]*item{gap}), nil); err != nil {
			return err
		}
		l.store.options.Logger.Warn("a part of the journal is lost; members will supply its events again", "group", l.id.Short())
		e = nil
	}
	for tries := 1; ; tries++ {
		if err := l.reload(e); !errors.Is(err, index.ErrBroken) || tries == 4 {
			return err
		}
	}
}

// reload makes the index and the tree anew. No commit may be under way.
func (l *Log) reload(e *errata) error {
	l.indexing.Lock()
	defer l.indexing.Unlock()
	if l.catalog != nil {
		l.catalog.stale = true // its table is emptied even if this fails
	}
	c, tree, err := l.build(l.journal.End(), e)
	if err != nil {
		return err
	}
	tree.Evaluate()
	l.catalog = c
	l.publish(tree, c.cursor)
	return nil
}

// reindex replaces a catalog that is no longer sound, unless someone else has. Commits go on into the journal meanwhile.
func (l *Log) reindex(old *catalog) error {
	l.indexing.Lock()
	defer l.indexing.Unlock()
	if l.catalog != old {
		return nil
	}
	c, _, err := l.build(old.end, nil)
	if err == nil {
		l.catalog = c
	}
	return err
}

// build indexes the journal up to a position. It reads every byte, and so finds all damage.
func (l *Log) build(until journal.Pos, e *errata) (c *catalog, tree *link.Tree, err error) {
	if e == nil {
		e = newErrata()
		if _, err := l.journal.Replay(until, e.record); err != nil {
			return nil, nil, err
		}
	}
	if view := l.View(); e.hole != 0 || view != nil && e.cursor < view.cursor {
		return nil, nil, fmt.Errorf("%w: a part of the journal has gone while the node was running; restart it", ErrDamaged)
	}
	c, tree = &catalog{log: l, end: until, disowned: len(e.disowned) > 0}, link.NewTree(l.id, nil)
	if c.table, err = l.store.index.Fresh(l.id.String()); err != nil {
		return nil, nil, err
	}
	l.damage.restart(e)
	if err := errors.Join(c.apply(e.patches, reading{}), c.flush()); err != nil {
		return nil, nil, err
	}
	how, report := reading{window: l.journal.Window(), fromDisk: true}, l.store.progress("indexing the journal", l.id)
	_, err = l.journal.Replay(until, func(commit journal.Commit) error {
		items, err := e.itemsOf(commit)
		for _, it := range items {
			err = cmp.Or(err, it.grow(tree))
		}
		report(commit.Done, commit.Total)
		return cmp.Or(err, c.apply(items, how))
	})
	if err = cmp.Or(err, c.flush()); err != nil {
		return nil, nil, err
	}
	c.scrubbed.Store(l.store.options.Now().UnixMilli())
	_, _, err = c.missing(0, math.MaxInt) // which tells bodies that are damaged from those that never came
	return c, tree, err
}

func (l *Log) close() {
	close(l.closing)
	<-l.stopped
	l.memos.close()
	l.committing.Lock()
	defer l.committing.Unlock()
	l.indexing.Lock()
	defer l.indexing.Unlock()
	c, view := l.catalog, l.View()
	l.catalog = nil
	saved := closing{Cursor: view.cursor, BodyBytes: c.bodyBytes.Load(), Erased: c.erased, Scrubbed: c.scrubbed.Load()}
	for _, b := range view.tree.Branches() {
		saved.Branches = append(saved.Branches, *b)
	}
	saved.Journal, saved.Whole = l.journal.EndState()
	if saved.Whole = saved.Whole && c.sound() && !c.partial && !l.damage.any(); saved.Whole {
		c.closeIDs()
		saved.Whole = c.closePage() == nil
	}
	_ = c.table.Write(index.Change{Key: key(keyClosing), Value: encode(&saved)}) // a table that fails is not used again
}
