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
	maxMemoKey = 64_995
	maxMemos   = 4 << 20
	// The journal is written afresh once it has doubled and has grown by this much. A compaction asks for less.
	memoGrowth        = 1 << 20
	compactMemoGrowth = 4 << 10
	memosPerCommit    = 256 << 10
	memosName         = "notes-" // as stores have it on disk
)

func memoKey(k []byte) []byte { return append([]byte{'u'}, k...) }

// memos has a journal of its own, since memos are replaced and deleted. They are all outline, and so are
// stored twice: a CBOR array of [key, value or null]. A new generation of that journal begins with
// the memos that are left, and an empty array says that it has them all.
type memos struct {
	store     *Store
	dir, name string
	lost      atomic.Bool

	writing sync.Mutex
	saved   memosClosing

	indexing sync.RWMutex
	journal  *journal.Journal // nil once closed
	table    index.Table
	end      journal.Pos
}

type memosClosing struct {
	_          struct{} `cbor:",toarray"`
	Generation int
	// Size is that of all outlines, and Base that of those which began the generation.
	Size, Base int64
	Whole      bool
	Journal    journal.EndState
}

type memo struct {
	_          struct{} `cbor:",toarray"`
	Key, Value []byte
}

func (m *memos) journalOf(generation int) (*journal.Journal, error) {
	return journal.Open(m.store.disk, m.dir, fmt.Sprint(memosName, generation))
}

func openMemos(s *Store, dir, name string) (*memos, error) {
	m := &memos{store: s, dir: dir, name: name}
	files, err := s.disk.List(dir)
	if err != nil {
		return nil, err
	}
	var generations []int
	for _, file := range files {
		var g int
		if _, invalid := fmt.Sscanf(file.Name(), memosName+"%d.", &g); invalid == nil && !slices.Contains(generations, g) {
			generations = append(generations, g)
		}
	}
	m.table, _ = s.index.Table(name)
	if value, _ := m.table.Get(key(keyClosing)); value != nil && decode(value, &m.saved) == nil && m.saved.Whole && len(generations) < 2 {
		if m.journal, err = m.journalOf(m.saved.Generation); err != nil || m.journal.Resume(m.saved.Journal) {
			m.end = m.saved.Journal.End
			return m, err
		}
	}
	return m, m.recover(generations)
}

// recover takes the latest generation that has all the memos, and deletes the others.
func (m *memos) recover(generations []int) error {
	before, chosen := m.saved, false
	if slices.Sort(generations); len(generations) == 0 {
		generations = []int{0}
	}
	for i, g := range slices.Backward(generations) {
		j, err := m.journalOf(g)
		if err == nil && !chosen {
			chosen, err = m.consider(j, g, i == 0)
		}
		if err == nil && j != m.journal {
			err = j.Delete()
		}
		if err != nil {
			return err
		}
	}
	if m.saved.Generation < before.Generation || m.saved.Generation == before.Generation && m.saved.Size < before.Size {
		m.lost.Store(true)
	}
	if m.table, m.end = (index.Table{}), m.journal.End(); m.lost.Load() {
		_ = m.renew() // so that the loss is told once; failing that, again
	}
	return nil
}

func (m *memos) consider(j *journal.Journal, generation int, oldest bool) (chosen bool, err error) {
	saved, holed := memosClosing{Generation: generation}, false
	found, err := j.Recover(func(c journal.Commit) error {
		if saved.Size, holed = saved.Size+int64(len(c.Outline)), holed || c.AfterHole; len(c.Outline) == 1 {
			saved.Base = saved.Size
		}
		return nil
	})
	if chosen = err == nil && (oldest || saved.Base > 0); chosen {
		m.journal, m.saved = j, saved
		m.lost.Store(holed || found.Short)
	}
	return chosen, err
}

// replay visits all memos as they were saved. The caller holds writing or indexing.
func (m *memos) replay(visit func([]memo) error) error {
	var size int64
	_, err := m.journal.Replay(m.end, func(c journal.Commit) error {
		var some []memo
		if size += int64(len(c.Outline)); c.AfterHole {
			m.lost.Store(true)
		}
		if err := decode(c.Outline, &some); err != nil {
			return err
		}
		return visit(some)
	})
	if err == nil && size < m.saved.Size {
		m.lost.Store(true)
	}
	return err
}

func changesOf(some []memo) []index.Change {
	changes := make([]index.Change, len(some))
	for i, memo := range some {
		changes[i] = index.Change{Key: memoKey(memo.Key), Value: memo.Value}
	}
	return changes
}

// consult is as the log's.
func (m *memos) consult(f func(index.Table) error) (err error) {
	for range 4 {
		m.indexing.RLock()
		if err = ErrClosed; m.journal != nil {
			err = f(m.table)
		}
		m.indexing.RUnlock()
		if !errors.Is(err, index.ErrBroken) {
			return err
		}
		if err = m.reindex(); err != nil && !errors.Is(err, index.ErrBroken) {
			return err
		}
	}
	return cmp.Or(err, index.ErrBroken)
}

func (m *memos) reindex() error {
	m.indexing.Lock()
	defer m.indexing.Unlock()
	if m.journal == nil || m.table.Sound() {
		return nil
	}
	table, err := m.store.index.Fresh(m.name)
	if err != nil {
		return err
	}
	var changes []index.Change
	err = m.replay(func(some []memo) (err error) {
		if changes = append(changes, changesOf(some)...); len(changes) >= 256 {
			changes, err = nil, table.Write(changes...)
		}
		return err
	})
	if err = cmp.Or(err, table.Write(changes...)); err == nil {
		m.table = table
	}
	return err
}

func (m *memos) put(pairs []Pair) error {
	some := make([]memo, len(pairs))
	for i, p := range pairs {
		some[i] = memo{Key: p.Key, Value: p.Value}
	}
	outline := encode(some)
	m.writing.Lock()
	defer m.writing.Unlock()
	if m.journal == nil {
		return ErrClosed
	}
	if _, err := m.journal.Append(outline, nil); err != nil {
		return m.store.refusal(err)
	}
	m.indexing.Lock()
	m.end, m.saved.Size = m.journal.End(), m.saved.Size+int64(len(outline))
	_ = m.table.Write(changesOf(some)...) // a table that fails is made again
	m.indexing.Unlock()
	if m.saved.Size > 2*m.saved.Base+memoGrowth {
		_ = m.renew() // the memos are safe, and a failure that lasts shows at the next write
	}
	return nil
}

func (m *memos) compact() error {
	m.writing.Lock()
	defer m.writing.Unlock()
	if m.journal == nil || m.saved.Size <= 2*m.saved.Base+compactMemoGrowth || m.store.room(reserveForActs) != nil {
		return nil
	}
	return m.renew()
}

func (m *memos) scrub() error {
	m.writing.Lock()
	defer m.writing.Unlock()
	if m.journal == nil {
		return ErrClosed
	}
	return m.replay(func([]memo) error { return nil })
}

// renew begins a generation. The caller holds writing.
func (m *memos) renew() error {
	live := map[string][]byte{}
	err := m.replay(func(some []memo) error {
		for _, memo := range some {
			if live[string(memo.Key)] = memo.Value; memo.Value == nil {
				delete(live, string(memo.Key))
			}
		}
		return nil
	})
	saved := memosClosing{Generation: m.saved.Generation + 1}
	next, failure := m.journalOf(saved.Generation)
	if err = cmp.Or(err, failure); err == nil {
		err = next.Delete() // what an earlier try left
	}
	some, size := []memo{}, 0
	write := func() {
		if outline := encode(some); err == nil {
			_, err = next.Append(outline, nil)
			saved.Size += int64(len(outline))
		}
		some, size = some[:0], 0
	}
	for _, k := range slices.Sorted(maps.Keys(live)) {
		if some, size = append(some, memo{Key: []byte(k), Value: live[k]}), size+len(k)+len(live[k]); size >= memosPerCommit {
			write()
		}
	}
	if len(some) > 0 {
		write()
	}
	if write(); err != nil {
		return m.store.refusal(err)
	}
	m.indexing.Lock()
	old := m.journal
	saved.Base, m.journal, m.end = saved.Size, next, next.End()
	m.saved = saved
	m.indexing.Unlock()
	return old.Delete()
}

func (m *memos) close() {
	m.writing.Lock()
	defer m.writing.Unlock()
	m.indexing.Lock()
	defer m.indexing.Unlock()
	m.saved.Journal, m.saved.Whole = m.journal.EndState()
	m.journal = nil
	_ = m.table.Write(index.Change{Key: key(keyClosing), Value: encode(&m.saved)}) // a table that fails is not used again
}
