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

// A memo is a key and a value that the node keeps for itself beside a group's log, such as a member's
// last address. Memos never leave the node. The Go API offers them to apps as Notes.

// Get returns a memo's value, or nil.
func (l *Log) Get(k []byte) (value []byte, err error) {
	err = l.memos.consult(func(t index.Table) (err error) {
		value, err = t.Get(memoKey(k))
		return err
	})
	return value, err
}

// Scan returns up to limit memos whose keys have prefix and are not below from.
func (l *Log) Scan(prefix, from []byte, limit int) (pairs []Pair, err error) {
	rest, _ := bytes.CutPrefix(from, prefix)
	err = l.memos.consult(func(t index.Table) (err error) {
		pairs, err = list(t, memoKey(prefix), rest, limit)
		return err
	})
	for i := range pairs {
		pairs[i].Key = slices.Concat(prefix, pairs[i].Key)
	}
	return pairs, err
}

// Last returns the greatest key of a memo under prefix, or nil.
func (l *Log) Last(prefix []byte) (last []byte, err error) {
	err = l.memos.consult(func(t index.Table) error {
		return t.ScanBack(memoKey(prefix), beyondKeys, func(k, _ []byte) bool {
			last = slices.Concat(prefix, k)
			return false
		})
	})
	return last, err
}

// Put saves memos atomically and syncs them. A nil value deletes its key.
func (l *Log) Put(memos ...Pair) error {
	size := 0
	for _, memo := range memos {
		if size += len(memo.Key) + len(memo.Value); len(memo.Key) > maxMemoKey || size > maxMemos {
			return fmt.Errorf("%w: a note's key holds %d bytes, and the notes saved at once %d", chain.ErrTooLarge, maxMemoKey, maxMemos)
		}
	}
	if err := l.store.room(reserveFloor); err != nil || len(memos) == 0 {
		return err
	}
	return l.memos.put(memos)
}
