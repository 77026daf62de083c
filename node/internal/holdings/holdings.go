// Package holdings keeps in a group's memos what it takes to tell a lost blob from one that this node need not have.
//
// The log itself says which blobs the node wrote, and which audit blobs it has fetched. So the memos
// hold only the exceptions: the files that were fetched, those kept for others, and the audit blobs that made way for newer ones.
package holdings

import (
	"maps"
	"slices"
	"sync"

	"idrelay/chain"
	"idrelay/eventstore"
)

// MaxLosses is how many losses are remembered across a restart.
const MaxLosses = 1024

var (
	stateKey   = []byte("blobs/state")
	letGoKey   = []byte("blobs/let-go/")  // author → cursor
	fetchedKey = []byte("blobs/fetched/") // hash → 1
	keptKey    = []byte("blobs/kept/")    // hash → 1
)

// State is how far the checking of blobs has come.
type State struct {
	// Unrecorded is the cursor up to which there is no record of what made way, as in a home of version 1.0.0. The first whole check clears it.
	Unrecorded uint64 `cbor:"1,keyasint,omitempty"`
	// Checked is when the last whole check ended, in Unix ms, and Next is where the one under way goes on.
	Checked int64  `cbor:"2,keyasint,omitempty"`
	Next    []byte `cbor:"3,keyasint,omitempty"`
	// Losses holds hashes, back to back.
	Losses []byte `cbor:"4,keyasint,omitempty"`
}

// Holdings is safe for concurrent use.
type Holdings struct {
	log *eventstore.Log

	mu    sync.Mutex
	state State
	saved []byte
	letGo map[chain.Key]uint64
}

// Open reads a group's holdings. One with no history yet counts as checked now.
func Open(log *eventstore.Log, nowMs int64) *Holdings {
	h := &Holdings{log: log, letGo: map[chain.Key]uint64{}}
	if h.saved, _ = log.Get(stateKey); h.saved == nil || chain.Decode(h.saved, &h.state) != nil {
		if h.state = (State{Unrecorded: log.View().Cursor()}); h.state.Unrecorded == 0 {
			h.state.Checked = nowMs
		}
	}
	return h
}

// State returns the latest.
func (h *Holdings) State() State {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.state
}

// Change edits the state, and saves it if it is not on disk. After a failure the next call saves it.
func (h *Holdings) Change(edit func(*State)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	edit(&h.state)
	if value := chain.Encode(h.state); !slices.Equal(value, h.saved) && h.log.Put(eventstore.Pair{Key: stateKey, Value: value}) == nil {
		h.saved = value
	}
}

// LetGo returns the cursor up to which an author's audit blobs may have made way.
func (h *Holdings) LetGo(author chain.Key) uint64 {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.letGoOf(author)
}

func (h *Holdings) letGoOf(author chain.Key) uint64 {
	cursor, known := h.letGo[author]
	if !known {
		value, err := h.log.Get(slices.Concat(letGoKey, author[:]))
		if err == nil && (value == nil || chain.Decode(value, &cursor) == nil) {
			h.letGo[author] = cursor
		}
	}
	return cursor
}

// LetGoUpTo raises that cursor for some authors. It must succeed before their blobs go.
func (h *Holdings) LetGoUpTo(cursors map[chain.Key]uint64) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	var memos []eventstore.Pair
	raised := map[chain.Key]uint64{}
	for author, cursor := range cursors {
		if cursor > h.letGoOf(author) {
			raised[author], memos = cursor, append(memos, eventstore.Pair{Key: slices.Concat(letGoKey, author[:]), Value: chain.Encode(cursor)})
		}
	}
	if len(memos) == 0 {
		return nil
	}
	err := h.log.Put(memos...)
	if err == nil {
		maps.Copy(h.letGo, raised)
	}
	return err
}

// HasFile reports whether a file was fetched, and has not been deleted on purpose.
func (h *Holdings) HasFile(hash chain.ID) (bool, error) { return h.has(fetchedKey, hash) }

// AddFile records that a file is here.
func (h *Holdings) AddFile(hash chain.ID) error { return h.set(fetchedKey, hash, []byte{1}) }

// DropFile records that it need not be.
func (h *Holdings) DropFile(hash chain.ID) error { return h.set(fetchedKey, hash, nil) }

// Keeps reports whether what is here of a file came unasked, and so may make way for newer ones.
func (h *Holdings) Keeps(hash chain.ID) bool {
	kept, _ := h.has(keptKey, hash) // in doubt, it is not deleted
	return kept
}

// KeepsAny reports whether that is so of any file.
func (h *Holdings) KeepsAny() bool {
	last, _ := h.log.Last(keptKey)
	return last != nil
}

// Keep records that a file is about to come unasked.
func (h *Holdings) Keep(hash chain.ID) error { return h.set(keptKey, hash, []byte{1}) }

// DropKept undoes Keep.
func (h *Holdings) DropKept(hash chain.ID) error { return h.set(keptKey, hash, nil) }

func (h *Holdings) has(list []byte, hash chain.ID) (bool, error) {
	value, err := h.log.Get(slices.Concat(list, hash[:]))
	return value != nil, err
}

func (h *Holdings) set(list []byte, hash chain.ID, value []byte) error {
	if has, err := h.has(list, hash); err != nil || has == (value != nil) {
		return err
	}
	return h.log.Put(eventstore.Pair{Key: slices.Concat(list, hash[:]), Value: value})
}
