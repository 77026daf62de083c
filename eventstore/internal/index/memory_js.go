package index

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/btree"
)

// An Index in a browser is in memory, since a tab is never closed cleanly and so could never use one again.
type Index struct {
	options Options
	mu      sync.Mutex
	tables  map[string]Table
}

// A Table is sorted keys and their values. The zero Table is one that was given up.
type Table struct{ *contents }

type contents struct {
	index *Index
	// values is nil once the table is given up. The index's lock guards it.
	values *btree.Map[string, string]
}

// Open returns an empty index.
func Open(options Options) *Index { return &Index{options: options, tables: map[string]Table{}} }

// Clear gives up every table.
func (x *Index) Clear() {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, t := range x.tables {
		t.values = nil
	}
	clear(x.tables)
}

// Table returns the table of a name, if there is one.
func (x *Index) Table(name string) (t Table, ok bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	t, ok = x.tables[name]
	return t, ok
}

// Names returns those of all tables.
func (x *Index) Names() []string {
	x.mu.Lock()
	defer x.mu.Unlock()
	return slices.Sorted(maps.Keys(x.tables))
}

// Fresh returns an empty table, in the place of any that had the name.
func (x *Index) Fresh(name string) (Table, error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.tables[name] = Table{&contents{x, new(btree.Map[string, string])}}
	return x.tables[name], nil
}

// Check has no files to read.
func (x *Index) Check() {}

// Close gives up every table.
func (x *Index) Close() { x.Clear() }

func (t Table) use(f func()) error {
	if t.contents == nil {
		return ErrBroken
	}
	t.index.mu.Lock()
	defer t.index.mu.Unlock()
	if t.values == nil {
		return ErrBroken
	}
	f()
	return nil
}

// Sound reports whether the table has not been given up.
func (t Table) Sound() bool { return t.use(func() {}) == nil }

// Distrust gives up the table, and all others, because its owner has found it wrong.
func (t Table) Distrust(cause error) error {
	if t.Sound() {
		t.index.Clear()
		t.index.options.Broke(cause)
	}
	return ErrBroken
}

// Get returns a key's value, or nil.
func (t Table) Get(key []byte) (value []byte, err error) {
	err = t.use(func() {
		if text, ok := t.values.Get(string(key)); ok {
			value = []byte(text)
		}
	})
	return value, err
}

// Scan visits the keys under prefix in order, from prefix+from, until visit returns false. Keys come without the prefix.
func (t Table) Scan(prefix, from []byte, visit func(key, value []byte) bool) error {
	return t.use(func() { t.values.Ascend(string(prefix)+string(from), under(string(prefix), visit)) })
}

// ScanBack is Scan in the other direction.
func (t Table) ScanBack(prefix, from []byte, visit func(key, value []byte) bool) error {
	return t.use(func() { t.values.Descend(string(prefix)+string(from), under(string(prefix), visit)) })
}

func under(prefix string, visit func(key, value []byte) bool) func(key, value string) bool {
	return func(key, value string) bool {
		rest, ok := strings.CutPrefix(key, prefix)
		return ok && visit([]byte(rest), []byte(value))
	}
}

// Write makes changes, in order.
func (t Table) Write(changes ...Change) error {
	return t.use(func() {
		for _, c := range changes {
			if c.Value == nil {
				t.values.Delete(string(c.Key))
			} else {
				t.values.Set(string(c.Key), string(c.Value))
			}
		}
	})
}
