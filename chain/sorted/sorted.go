// Package sorted has a map that keeps its keys in order and is copied in constant time. A copy shares
// with its original all that it does not change, so a value that is never changed can be succeeded cheaply.
//
// This package is a part of the node. Apps use [idrelay/node].
package sorted

import (
	"iter"

	"github.com/tidwall/btree"
)

// degree keeps the B-tree's nodes small, since a change copies one on each level.
const degree = 8

// A Map takes O(log n) to find, set or delete a key. The zero Map is empty, and can only be read.
type Map[K, V any] struct {
	tree *tree[entry[K, V]]
}

// tree keeps the B-tree's type out of Map. Go compiles a generic type's methods again in every package that can reach the type,
// even through private fields, which would double the time to compile this module. An interface would link the unused methods too.
type tree[E any] struct {
	set, delete, get func(E) (E, bool)
	len              func() int
	scan             func(yield func(E) bool)
	ascend           func(first E, yield func(E) bool)
	copy             func() *tree[E]
}

func hide[E any](t *btree.BTreeG[E]) *tree[E] {
	return &tree[E]{t.Set, t.Delete, t.Get, t.Len, t.Scan, t.Ascend, func() *tree[E] {
		original := *t // Copy writes to its receiver
		return hide(original.Copy())
	}}
}

type entry[K, V any] struct {
	key   K
	value V
}

// NewMap returns an empty map whose keys are in the order of compare.
func NewMap[K, V any](compare func(a, b K) int) Map[K, V] {
	less := func(a, b entry[K, V]) bool { return compare(a.key, b.key) < 0 }
	return Map[K, V]{hide(btree.NewBTreeGOptions(less, btree.Options{Degree: degree, NoLocks: true}))}
}

// Successor returns a copy to make changes in. From then on m must not be changed,
// but any number of goroutines may read it and make successors of it.
func (m Map[K, V]) Successor() Map[K, V] { return Map[K, V]{m.tree.copy()} }

// Set gives a key a value.
func (m Map[K, V]) Set(key K, value V) { m.tree.set(entry[K, V]{key, value}) }

// Delete takes a key out.
func (m Map[K, V]) Delete(key K) { m.tree.delete(entry[K, V]{key: key}) }

// Get returns a key's value, or the zero value.
func (m Map[K, V]) Get(key K) V {
	value, _ := m.Lookup(key)
	return value
}

// Lookup is Get, and also reports whether the key is there.
func (m Map[K, V]) Lookup(key K) (value V, ok bool) {
	if m.tree == nil {
		return value, false
	}
	found, ok := m.tree.get(entry[K, V]{key: key})
	return found.value, ok
}

// Len returns the number of keys.
func (m Map[K, V]) Len() int {
	if m.tree == nil {
		return 0
	}
	return m.tree.len()
}

// All iterates over the keys and their values, in order.
func (m Map[K, V]) All() iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		if m.tree != nil {
			m.tree.scan(func(e entry[K, V]) bool { return yield(e.key, e.value) })
		}
	}
}

// From is like All, but leaves out the keys before first.
func (m Map[K, V]) From(first K) iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		if m.tree != nil {
			m.tree.ascend(entry[K, V]{key: first}, func(e entry[K, V]) bool { return yield(e.key, e.value) })
		}
	}
}

// Values iterates over the values, in order of their keys.
func (m Map[K, V]) Values() iter.Seq[V] {
	return func(yield func(V) bool) {
		m.All()(func(_ K, value V) bool { return yield(value) })
	}
}
