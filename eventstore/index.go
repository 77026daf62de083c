package eventstore

import (
	"bytes"
	"cmp"
	"slices"
)

var beyondKeys = bytes.Repeat([]byte{0xff}, 128)

// A Mark is an index entry that leads to the event that made it.
type Mark struct {
	Key []byte
	// Remove deletes the entry that an earlier event made.
	Remove bool
	// Todo, with no key, puts an event that this node did not just write among the Todos.
	Todo bool
}

func (l *Log) encodeMark(m Mark, cursor uint64) change {
	c := change{key: append(l.key(tableMarks), m.Key...)}
	if m.Todo {
		c.key = l.todoKey(cursor)
	}
	if !m.Remove {
		c.value = number(cursor)
	}
	return c
}

// A Pair is a key and its value.
type Pair struct {
	Key, Value []byte
}

// page returns up to limit pairs of a table whose keys have prefix and are not below from.
func (l *Log) page(table byte, prefix, from []byte, limit int) (pairs []Pair, err error) {
	rest, _ := bytes.CutPrefix(from, prefix)
	err = l.store.db.scan(append(l.key(table), prefix...), rest, func(key, value []byte) (bool, error) {
		pairs = append(pairs, Pair{slices.Concat(prefix, key), bytes.Clone(value)})
		return len(pairs) < limit, nil
	})
	return pairs, err
}

// each visits all pairs of a table under prefix, holding no transaction open meanwhile.
func (l *Log) each(table byte, prefix, from []byte, visit func(Pair) (more bool, err error)) error {
	const pageSize = 256
	for {
		pairs, err := l.page(table, prefix, from, pageSize)
		if err != nil {
			return err
		}
		for _, pair := range pairs {
			if more, err := visit(pair); err != nil || !more {
				return err
			}
		}
		if len(pairs) < pageSize {
			return nil
		}
		from = append(slices.Clone(pairs[pageSize-1].Key), 0)
	}
}

// Marked visits the events whose marks begin with prefix, in the order of the
// marks from prefix+from, until visit returns false. Uncounted events come too, as Retracted.
func (v *View) Marked(prefix, from []byte, visit func(Entry) bool) error {
	return v.log.each(tableMarks, prefix, slices.Concat(prefix, from), func(p Pair) (bool, error) {
		if cursorOf(p.Value) > v.cursor {
			return true, nil
		}
		entries, err := v.At(cursorOf(p.Value))
		if err != nil || len(entries) == 0 {
			return true, err
		}
		return visit(entries[0]), nil
	})
}

// LastMarked returns the counted event with the greatest mark under prefix, or ErrNotFound.
func (v *View) LastMarked(prefix []byte) (Entry, error) {
	for below := beyondKeys; ; {
		var cursor uint64
		err := v.log.store.db.scanBack(append(v.log.key(tableMarks), prefix...), below, func(key, value []byte) (bool, error) {
			if bytes.Equal(key, below) {
				return true, nil
			}
			below, cursor = bytes.Clone(key), cursorOf(value)
			return false, nil
		})
		if err != nil || cursor == 0 {
			return Entry{}, cmp.Or(err, ErrNotFound)
		}
		if entries, err := v.At(cursor); err != nil {
			return Entry{}, err
		} else if len(entries) > 0 && !entries[0].Retracted {
			return entries[0], nil
		}
	}
}

// Get returns one of the node's own notes about the group, or nil. Notes never
// leave the node.
func (l *Log) Get(key []byte) ([]byte, error) {
	return l.store.db.get(append(l.key(tableLocal), key...))
}

// Scan returns up to limit notes whose keys have prefix and are not below from.
func (l *Log) Scan(prefix, from []byte, limit int) ([]Pair, error) {
	return l.page(tableLocal, prefix, from, limit)
}

// Last returns the greatest key of a note under prefix, or nil.
func (l *Log) Last(prefix []byte) (last []byte, err error) {
	err = l.store.db.scanBack(append(l.key(tableLocal), prefix...), beyondKeys, func(key, _ []byte) (bool, error) {
		last = slices.Concat(prefix, key)
		return false, nil
	})
	return last, err
}

// Put saves notes atomically and syncs them. A nil value deletes its key.
func (l *Log) Put(notes ...Pair) error {
	if err := l.store.db.room(reserveFloor); err != nil {
		return err
	}
	changes := make([]change, len(notes))
	for i, note := range notes {
		changes[i] = change{append(l.key(tableLocal), note.Key...), note.Value}
	}
	return l.store.db.write(changes)
}
