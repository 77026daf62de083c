package audit

import (
	"maps"
	"slices"
	"sync"

	"idrelay/chain"
	"idrelay/chain/seal"
	"idrelay/eventstore"
	"idrelay/eventstore/blob"
	"idrelay/node/internal/marks"
	"idrelay/session"
)

var savedKey = []byte("audit/state/") // session → savedState

// maxSaved is well over the number of sessions that a node can have open.
const maxSaved = 1 << 10

// A savedState is the latest of a session that this node has open. No event refers to its blob, so a memo does.
type savedState struct {
	_   struct{} `cbor:",toarray"`
	Ref chain.BlobRef
	Key seal.Secret
}

// savedStates mirrors those memos, since compaction asks about every blob.
type savedStates struct {
	// replacing keeps a blob from going while it is read.
	replacing sync.RWMutex
	mu        sync.Mutex
	bySession map[chain.ID]savedState
}

func (s *savedStates) load(log Log) {
	s.bySession = map[chain.ID]savedState{}
	memos, _ := log.Scan(savedKey, nil, maxSaved) // without them, sessions are aborted with no state
	for _, memo := range memos {
		var state savedState
		if id := memo.Key[len(savedKey):]; len(id) == len(chain.ID{}) && chain.Decode(memo.Value, &state) == nil {
			s.bySession[chain.ID(id)] = state
		}
	}
}

func (s *savedStates) all() map[chain.ID]savedState {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.bySession)
}

// swap returns the state that was there. The zero value stands for none.
func (s *savedStates) swap(id chain.ID, state savedState) (old savedState) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if old, s.bySession[id] = s.bySession[id], state; state == (savedState{}) {
		delete(s.bySession, id)
	}
	return old
}

// SaveState keeps an open session's state against a crash, in place of the one before.
func (a *Auditor) SaveState(id chain.ID, state session.StateBlob) error {
	ref, key, release, err := a.Keep(state)
	if err != nil {
		return err
	}
	defer release()
	saved := savedState{Ref: ref, Key: key}
	return a.replaceState(id, saved, chain.Encode(saved))
}

// DropState undoes SaveState, once the session has ended.
func (a *Auditor) DropState(id chain.ID) {
	if _, ok := a.saved.all()[id]; ok {
		_ = a.replaceState(id, savedState{}, nil) // the next start makes up for a failure
	}
}

func (a *Auditor) replaceState(id chain.ID, saved savedState, memo []byte) error {
	if err := a.Log.Put(eventstore.Pair{Key: slices.Concat(savedKey, id[:]), Value: memo}); err != nil {
		return err
	}
	a.saved.replacing.Lock()
	defer a.saved.replacing.Unlock()
	if old := a.saved.swap(id, saved).Ref; !old.Hash.IsZero() {
		a.Ledger.Refund(a.Self, blob.Footprint(old.Size))
		// In an open group the last checkpoint refers to this very blob. Compaction makes up for a failure.
		_, _, _ = a.Blobs.RemoveUnless(old.Hash, func() (needed bool, err error) {
			err = marks.EachReference(a.Log.View(), old.Hash[:], func(marks.Reference) bool { needed = true; return false })
			return needed, err
		})
	}
	return nil
}

// SavedSessions returns those that have a saved state.
func (a *Auditor) SavedSessions() []chain.ID { return slices.Collect(maps.Keys(a.saved.all())) }

// IsSavedState reports whether a blob is one, and so must stay.
func (a *Auditor) IsSavedState(hash chain.ID) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(a.saved.all())), func(s savedState) bool { return s.Ref.Hash == hash })
}

// SavedState returns what SaveState was last given, or nil if there is none that can be read.
func (a *Auditor) SavedState(id chain.ID) session.StateBlob {
	a.saved.replacing.RLock()
	defer a.saved.replacing.RUnlock()
	saved, ok := a.saved.all()[id]
	if !ok {
		return nil
	}
	var keys [][32]byte
	if saved.Key != (seal.Secret{}) {
		keys = append(keys, saved.Key)
	}
	content, err := a.read(saved.Ref, keys)
	if err != nil {
		return nil
	}
	state, _ := session.ParseState(content, &session.Checkpoint{})
	return state
}

// State reads the state blob of a session's last checkpoint. Its errors are those of Frames.
func (a *Auditor) State(e eventstore.Entry, last *session.Checkpoint) (session.StateBlob, error) {
	content, err := a.open(e, 1)
	if err != nil {
		return nil, err
	}
	return session.ParseState(content, last)
}
