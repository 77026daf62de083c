package node

import (
	"slices"

	"idrelay/eventstore"
)

// A Note is a Key and its Value, both of type []byte.
type Note = eventstore.Pair

// Notes is a small ordered store for what an app derives from a group, such as
// an index and the cursor that it has reached. Notes never leave the node.
type Notes struct {
	log    *eventstore.Log
	prefix []byte
}

// Notes returns the notes that an app keeps under its own name.
func (g *Group) Notes(app string) Notes { return Notes{g.log, []byte("app/" + app + "\x00")} }

func (n Notes) key(key []byte) []byte { return slices.Concat(n.prefix, key) }

// Get returns a key's value, or nil.
func (n Notes) Get(key []byte) ([]byte, error) { return n.log.Get(n.key(key)) }

// Put saves up to about 500 KiB of notes, all or none, and returns once they
// are safe on disk. A nil value deletes its key.
func (n Notes) Put(notes ...Note) error {
	named := make([]Note, len(notes))
	for i, note := range notes {
		named[i] = Note{Key: n.key(note.Key), Value: note.Value}
	}
	return n.log.Put(named...)
}

// Scan returns, in order, up to limit notes whose keys begin with prefix and are not below from.
func (n Notes) Scan(prefix, from []byte, limit int) ([]Note, error) {
	notes, err := n.log.Scan(n.key(prefix), n.key(slices.MaxFunc([][]byte{prefix, from}, slices.Compare)), limit)
	for i := range notes {
		notes[i].Key = notes[i].Key[len(n.prefix):]
	}
	return notes, err
}

// Last returns the greatest key that begins with prefix, or nil.
func (n Notes) Last(prefix []byte) ([]byte, error) {
	key, err := n.log.Last(n.key(prefix))
	return key[min(len(key), len(n.prefix)):], err
}
