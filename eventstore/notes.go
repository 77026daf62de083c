package eventstore

import (
	"bytes"
	"fmt"
	"slices"

	"idrelay/chain"
	"idrelay/eventstore/internal/index"
)

// A Pair is a key and its value.
type Pair struct {
	Key, Value []byte
}

// Get returns one of the node's own notes about the group, or nil. Notes never
// leave the node.
func (l *Log) Get(k []byte) (value []byte, err error) {
	err = l.notes.consult(func(t index.Table) (err error) {
		value, err = t.Get(noteKey(k))
		return err
	})
	return value, err
}

// Scan returns up to limit notes whose keys have prefix and are not below from.
func (l *Log) Scan(prefix, from []byte, limit int) (pairs []Pair, err error) {
	rest, _ := bytes.CutPrefix(from, prefix)
	err = l.notes.consult(func(t index.Table) (err error) {
		pairs, err = list(t, noteKey(prefix), rest, limit)
		return err
	})
	for i := range pairs {
		pairs[i].Key = slices.Concat(prefix, pairs[i].Key)
	}
	return pairs, err
}

// Last returns the greatest key of a note under prefix, or nil.
func (l *Log) Last(prefix []byte) (last []byte, err error) {
	err = l.notes.consult(func(t index.Table) error {
		return t.ScanBack(noteKey(prefix), beyondKeys, func(k, _ []byte) bool {
			last = slices.Concat(prefix, k)
			return false
		})
	})
	return last, err
}

// Put saves notes atomically and syncs them. A nil value deletes its key.
func (l *Log) Put(notes ...Pair) error {
	size := 0
	for _, note := range notes {
		if size += len(note.Key) + len(note.Value); len(note.Key) > maxNoteKey || size > maxNotes {
			return fmt.Errorf("%w: a note's key holds %d bytes, and the notes saved at once %d", chain.ErrTooLarge, maxNoteKey, maxNotes)
		}
	}
	if err := l.store.room(reserveFloor); err != nil || len(notes) == 0 {
		return err
	}
	return l.notes.put(notes)
}
