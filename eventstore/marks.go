package eventstore

import (
	"bytes"
	"cmp"
	"slices"

	"idrelay/eventstore/internal/index"
)

var beyondKeys = bytes.Repeat([]byte{0xff}, 128)

// A Mark is an index entry that leads to the event that made it.
type Mark struct {
	Key []byte
	// Remove deletes the entry that an earlier event made.
	Remove bool
	// Todo, with no key, puts an event that this node did not just write among the Todos.
	Todo bool
	// ByCursor appends the event's cursor to the key, in 8 bytes, big-endian.
	ByCursor bool
}

// listed returns up to limit keys under a prefix, from prefix+from on, with their values.
func (l *Log) listed(prefix, from []byte, limit int) (pairs []Pair, err error) {
	err = l.consult(func(c *catalog) (err error) {
		pairs, err = list(c.table, prefix, from, limit)
		return err
	})
	return pairs, err
}

func list(table index.Table, prefix, from []byte, limit int) (pairs []Pair, err error) {
	err = table.Scan(prefix, from, func(k, value []byte) bool {
		pairs = append(pairs, Pair{k, value})
		return len(pairs) < limit
	})
	return pairs, err
}

// Marked visits the events whose marks begin with prefix, in the order of the
// marks from prefix+from, until visit returns false. Uncounted events come too, as Retracted.
func (v *View) Marked(prefix, from []byte, visit func(Entry) bool) error {
	for limit := 4; ; limit = min(4*limit, 256) { // most searches end at the first or the second
		pairs, err := v.log.listed(append(key(keyMark), prefix...), from, limit)
		if err != nil {
			return err
		}
		for _, p := range pairs {
			if entries, err := v.At(numberOf(p.Value)); err != nil || len(entries) > 0 && !visit(entries[0]) {
				return err
			}
		}
		if len(pairs) < limit {
			return nil
		}
		from = slices.Concat(pairs[limit-1].Key, []byte{0})
	}
}

// LastMarked returns the counted event with the greatest mark under prefix, or ErrNotFound.
func (v *View) LastMarked(prefix []byte) (entry Entry, err error) {
	err = v.find(func(f *finder) error {
		for below := beyondKeys; ; {
			var cursor uint64
			err := f.catalog.table.ScanBack(append(key(keyMark), prefix...), below, func(k, value []byte) bool {
				if !bytes.Equal(k, below) {
					below, cursor = k, numberOf(value)
				}
				return cursor == 0
			})
			if entry = (Entry{}); err != nil || cursor == 0 {
				return cmp.Or(err, ErrNotFound)
			}
			if entry, err = f.at(cursor); err != nil || entry.Event != nil && !entry.Retracted {
				return err
			}
		}
	})
	return entry, err
}
