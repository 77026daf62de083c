//go:build !js

package index

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math"
	"slices"

	"github.com/dgraph-io/badger/v4"
)

// A Table is sorted keys and their values. The zero Table is one that was given up.
type Table struct {
	db     *database
	prefix string
}

// Sound reports whether the table has not been given up.
func (t Table) Sound() bool { return t.db.sound() }

// Distrust gives up the table, and all others, because its owner has found it wrong.
func (t Table) Distrust(cause error) error { return t.db.fail(cause) }

func (t Table) key(key []byte) []byte { return append([]byte(t.prefix), key...) }

// Each value ends in a checksum of its key and itself.
func checksum(key, value []byte) uint32 {
	return crc32.Update(crc32.Checksum(key, castagnoli), castagnoli, value)
}

func valueOf(item *badger.Item) ([]byte, error) {
	value, err := item.ValueCopy(nil)
	n := len(value) - crc32.Size
	if err == nil && (n < 0 || checksum(item.Key(), value[:n]) != binary.BigEndian.Uint32(value[n:])) {
		err = errors.New("a value does not match its checksum")
	}
	if err != nil {
		return nil, err
	}
	return value[:n:n], nil
}

func (t Table) read(f func(*badger.Txn) error) error {
	return t.db.use(func() error {
		txn := t.db.badger.NewTransactionAt(math.MaxUint64, false)
		defer txn.Discard()
		return f(txn)
	})
}

// Get returns a key's value, or nil.
func (t Table) Get(key []byte) (value []byte, err error) {
	err = t.read(func(txn *badger.Txn) error {
		item, err := txn.Get(t.key(key))
		if err == nil {
			value, err = valueOf(item)
		} else if errors.Is(err, badger.ErrKeyNotFound) {
			return nil
		}
		return err
	})
	return value, err
}

// Scan visits the keys under prefix in order, from prefix+from, until visit returns false.
// Keys come without the prefix. visit may keep its arguments, but must not use the index.
func (t Table) Scan(prefix, from []byte, visit func(key, value []byte) bool) error {
	return t.iterate(badger.IteratorOptions{Prefix: t.key(prefix)}, from, visit)
}

// ScanBack is Scan in the other direction.
func (t Table) ScanBack(prefix, from []byte, visit func(key, value []byte) bool) error {
	return t.iterate(badger.IteratorOptions{Prefix: t.key(prefix), Reverse: true}, from, visit)
}

func (t Table) iterate(opts badger.IteratorOptions, from []byte, visit func(key, value []byte) bool) error {
	return t.read(func(txn *badger.Txn) error {
		it := txn.NewIterator(opts)
		defer it.Close()
		for it.Seek(slices.Concat(opts.Prefix, from)); it.Valid(); it.Next() {
			value, err := valueOf(it.Item())
			if err != nil || !visit(it.Item().KeyCopy(nil)[len(opts.Prefix):], value) {
				return err
			}
		}
		return nil
	})
}

// Write makes changes, in order. Many may take several steps, between which a reader can look.
func (t Table) Write(changes ...Change) error {
	if len(changes) == 0 {
		return nil
	}
	return t.db.use(func() error {
		t.db.writing.Lock()
		defer t.db.writing.Unlock()
		for len(changes) > 0 {
			if !t.Sound() {
				return ErrBroken
			}
			n, err := t.writeSome(changes)
			if err != nil {
				return t.db.fail(err) // before the next writer has its turn
			}
			changes = changes[n:]
		}
		return nil
	})
}

func (t Table) writeSome(changes []Change) (n int, err error) {
	txn := t.db.badger.NewTransactionAt(math.MaxUint64, true)
	defer txn.Discard()
	size := 0
	for ; n < len(changes); n++ {
		key, value := t.key(changes[n].Key), changes[n].Value
		if value == nil {
			err = txn.Delete(key)
		} else {
			err = txn.Set(key, binary.BigEndian.AppendUint32(slices.Clip(value), checksum(key, value)))
		}
		if errors.Is(err, badger.ErrTxnTooBig) && n > 0 {
			break
		} else if err != nil {
			return 0, err
		}
		size += len(key) + len(value) + 100 // for its place in a memtable
	}
	return n, t.db.commit(txn, size)
}

// empty deletes every key.
func (t Table) empty() error {
	for from := []byte(nil); ; {
		var some []Change
		err := t.Scan(nil, from, func(key, _ []byte) bool {
			some, from = append(some, Change{Key: key}), key
			return len(some) < 4096
		})
		if err != nil || len(some) == 0 {
			return err
		}
		if err := t.Write(some...); err != nil {
			return err
		}
	}
}
