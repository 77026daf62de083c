// Package index is Badger as a cache: sorted keys that can always be made again.
//
// Nothing here is synced, and nothing is repaired. The files are used again only if the last run closed
// them and not a byte has changed since. At the first sign of trouble, be it an error, a panic, a wrong checksum
// or a complaint from one of Badger's own goroutines, every table is given up, and its owner fills a fresh one.
package index

import "errors"

// ErrBroken is returned by a table that has been given up.
var ErrBroken = errors.New("the index must be rebuilt")

// Options describe an index.
type Options struct {
	// Dir holds its files. Without one it is kept in memory.
	Dir string
	// Version names what the keys mean. Files of another version are given up.
	Version string
	// Room reports whether so many bytes can be written. Badger writes through memory maps, where a full disk kills the process.
	Room func(bytes uint64) error
	// Broke hears why the tables were given up.
	Broke func(cause error)
}

// A Change sets a key, or deletes it if the value is nil.
type Change struct{ Key, Value []byte }
