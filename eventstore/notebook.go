package eventstore

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"idrelay/eventstore/internal/index"
	"idrelay/eventstore/internal/journal"
)

const (
	maxNoteKey = 64_995
	maxNotes   = 4 << 20
	// The journal is written afresh once it has doubled and has grown by this much. A compaction asks for less.
	noteGrowth        = 1 << 20
	compactNoteGrowth = 4 << 10
	notesPerCommit    = 256 << 10
	notesName         = "notes-"
)

func noteKey(k []byte) []byte { return append([]byte{'u'}, k...) }

// notes has a journal of its own, since notes are replaced and deleted. They are all outline, and so are
// stored twice: a CBOR array of [key, value or null]. A new generation of that journal begins with
// the notes that are left, and an empty array says that it has them all.
type notes struct {
	store     *Store
	dir, name string
	lost      atomic.Bool

	writing sync.Mutex
	saved   notesCheckpoint

	indexing sync.RWMutex
	journal  *journal.Journal // nil once closed
	table    index.Table
	end      journal.Pos
}

type notesCheckpoint struct {
	_          struct{} `cbor:",toarray"`
	Generation int
	// Size is that of all outlines, and Base that of those which began the generation.
	Size, Base int64
	Whole      bool
	Mark       journal.Mark
}

type note struct {
	_          struct{} `cbor:",toarray"`
	Key, Value []byte
}

func (n *notes) journalOf(generation int) (*journal.Journal, error) {
	return journal.Open(n.store.disk, n.dir, fmt.Sprint(notesName, generation))
}

func openNotes(s *Store, dir, name string) (*notes, error) {
	n := &notes{store: s, dir: dir, name: name}
	files, err := s.disk.List(dir)
	if err != nil {
		return nil, err
	}
	var generations []int
	for _, file := range files {
		var g int
		if _, invalid := fmt.Sscanf(file.Name(), notesName+"%d.", &g); invalid == nil && !slices.Contains(generations, g) {
			generations = append(generations, g)
		}
	}
	n.table, _ = s.index.Table(name)
	if value, _ := n.table.Get(key(keyCheckpoint)); value != nil && decode(value, &n.saved) == nil && n.saved.Whole && len(generations) < 2 {
		if n.journal, err = n.journalOf(n.saved.Generation); err != nil || n.journal.Resume(n.saved.Mark) {
			n.end = n.saved.Mark.End
			return n, err
		}
	}
	return n, n.recover(generations)
}

// recover takes the latest generation that has all the notes, and deletes the others.
func (n *notes) recover(generations []int) error {
	before, chosen := n.saved, false
	if slices.Sort(generations); len(generations) == 0 {
		generations = []int{0}
	}
	for i, g := range slices.Backward(generations) {
		j, err := n.journalOf(g)
		if err == nil && !chosen {
			chosen, err = n.consider(j, g, i == 0)
		}
		if err == nil && j != n.journal {
			err = j.Delete()
		}
		if err != nil {
			return err
		}
	}
	if n.saved.Generation < before.Generation || n.saved.Generation == before.Generation && n.saved.Size < before.Size {
		n.lost.Store(true)
	}
	if n.table, n.end = (index.Table{}), n.journal.End(); n.lost.Load() {
		_ = n.renew() // so that the loss is told once; failing that, again
	}
	return nil
}

func (n *notes) consider(j *journal.Journal, generation int, oldest bool) (chosen bool, err error) {
	saved, holed := notesCheckpoint{Generation: generation}, false
	found, err := j.Recover(func(c journal.Commit) error {
		if saved.Size, holed = saved.Size+int64(len(c.Outline)), holed || c.AfterHole; len(c.Outline) == 1 {
			saved.Base = saved.Size
		}
		return nil
	})
	if chosen = err == nil && (oldest || saved.Base > 0); chosen {
		n.journal, n.saved = j, saved
		n.lost.Store(holed || found.Short)
	}
	return chosen, err
}

// replay visits all notes as they were saved. The caller holds writing or indexing.
func (n *notes) replay(visit func([]note) error) error {
	var size int64
	_, err := n.journal.Replay(n.end, func(c journal.Commit) error {
		var some []note
		if size += int64(len(c.Outline)); c.AfterHole {
			n.lost.Store(true)
		}
		if err := decode(c.Outline, &some); err != nil {
			return err
		}
		return visit(some)
	})
	if err == nil && size < n.saved.Size {
		n.lost.Store(true)
	}
	return err
}

func changesOf(some []note) []index.Change {
	changes := make([]index.Change, len(some))
	for i, note := range some {
		changes[i] = index.Change{Key: noteKey(note.Key), Value: note.Value}
	}
	return changes
}

// consult is as the log's.
func (n *notes) consult(f func(index.Table) error) (err error) {
	for range 4 {
		n.indexing.RLock()
		if err = ErrClosed; n.journal != nil {
			err = f(n.table)
		}
		n.indexing.RUnlock()
		if !errors.Is(err, index.ErrBroken) {
			return err
		}
		if err = n.reindex(); err != nil && !errors.Is(err, index.ErrBroken) {
			return err
		}
	}
	return cmp.Or(err, index.ErrBroken)
}

func (n *notes) reindex() error {
	n.indexing.Lock()
	defer n.indexing.Unlock()
	if n.journal == nil || n.table.Sound() {
		return nil
	}
	table, err := n.store.index.Fresh(n.name)
	if err != nil {
		return err
	}
	var changes []index.Change
	err = n.replay(func(some []note) (err error) {
		if changes = append(changes, changesOf(some)...); len(changes) >= 256 {
			changes, err = nil, table.Write(changes...)
		}
		return err
	})
	if err = cmp.Or(err, table.Write(changes...)); err == nil {
		n.table = table
	}
	return err
}

func (n *notes) put(pairs []Pair) error {
	some := make([]note, len(pairs))
	for i, p := range pairs {
		some[i] = note{Key: p.Key, Value: p.Value}
	}
	outline := encode(some)
	n.writing.Lock()
	defer n.writing.Unlock()
	if n.journal == nil {
		return ErrClosed
	}
	if _, err := n.journal.Append(outline, nil); err != nil {
		return n.store.refusal(err)
	}
	n.indexing.Lock()
	n.end, n.saved.Size = n.journal.End(), n.saved.Size+int64(len(outline))
	_ = n.table.Write(changesOf(some)...) // a table that fails is made again
	n.indexing.Unlock()
	if n.saved.Size > 2*n.saved.Base+noteGrowth {
		_ = n.renew() // the notes are safe, and a failure that lasts shows at the next write
	}
	return nil
}

func (n *notes) compact() error {
	n.writing.Lock()
	defer n.writing.Unlock()
	if n.journal == nil || n.saved.Size <= 2*n.saved.Base+compactNoteGrowth || n.store.room(reserveForActs) != nil {
		return nil
	}
	return n.renew()
}

func (n *notes) scrub() error {
	n.writing.Lock()
	defer n.writing.Unlock()
	if n.journal == nil {
		return ErrClosed
	}
	return n.replay(func([]note) error { return nil })
}

// renew begins a generation. The caller holds writing.
func (n *notes) renew() error {
	live := map[string][]byte{}
	err := n.replay(func(some []note) error {
		for _, note := range some {
			if live[string(note.Key)] = note.Value; note.Value == nil {
				delete(live, string(note.Key))
			}
		}
		return nil
	})
	saved := notesCheckpoint{Generation: n.saved.Generation + 1}
	next, failure := n.journalOf(saved.Generation)
	if err = cmp.Or(err, failure); err == nil {
		err = next.Delete() // what an earlier try left
	}
	some, size := []note{}, 0
	write := func() {
		if outline := encode(some); err == nil {
			_, err = next.Append(outline, nil)
			saved.Size += int64(len(outline))
		}
		some, size = some[:0], 0
	}
	for _, k := range slices.Sorted(maps.Keys(live)) {
		if some, size = append(some, note{Key: []byte(k), Value: live[k]}), size+len(k)+len(live[k]); size >= notesPerCommit {
			write()
		}
	}
	if len(some) > 0 {
		write()
	}
	if write(); err != nil {
		return n.store.refusal(err)
	}
	n.indexing.Lock()
	old := n.journal
	saved.Base, n.journal, n.end = saved.Size, next, next.End()
	n.saved = saved
	n.indexing.Unlock()
	return old.Delete()
}

func (n *notes) close() {
	n.writing.Lock()
	defer n.writing.Unlock()
	n.indexing.Lock()
	defer n.indexing.Unlock()
	n.saved.Mark, n.saved.Whole = n.journal.Mark()
	n.journal = nil
	_ = n.table.Write(index.Change{Key: key(keyCheckpoint), Value: encode(&n.saved)}) // a table that fails is not used again
}
