package audit

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/chain/seal"
	"idrelay/eventstore"
	"idrelay/eventstore/blob"
	"idrelay/node/internal/marks"
	"idrelay/node/internal/sources"
	"idrelay/session"
)

// RefOf returns the reference to a checkpoint's audit blob, if it has one.
func RefOf(e *chain.Event) (ref chain.BlobRef, ok bool) {
	if ref, ok = session.LargeAudit(e); ok || len(e.Blobs) == 0 {
		return ref, ok
	}
	return e.Blobs[0], true
}

// MaxSize is that of the largest audit blob, sealed.
var MaxSize = seal.BlobSize(session.MaxAudit)

// Keep stores the audit blob of a segment that this node has sealed, in an encrypted group under a key
// of its own. Compaction leaves it alone until release, by when its checkpoint should be on disk.
func (a *Auditor) Keep(content []byte) (ref chain.BlobRef, key seal.Secret, release func(), err error) {
	if a.Log.View().State().Rules() == group.Encrypted {
		key = seal.NewSecret()
		content = key.SealBytes(content)
	}
	if ref, release, err = a.Blobs.Keep(content); err == nil {
		a.Ledger.Charge(a.Self, blob.Footprint(ref.Size))
	}
	return ref, key, release, err
}

// Frames reads a checkpoint's blob from this node. The error is blob.ErrMissing if that has expired
// or is not here, and chain.ErrMalformed if it does not hold what the checkpoint sealed.
func (a *Auditor) Frames(e eventstore.Entry, c *session.Checkpoint) (session.Salt, [][]byte, error) {
	if session.HoldsState(e.Event, c) {
		state, err := a.State(e, c)
		if err != nil {
			return session.Salt{}, nil, err
		}
		return session.Salt(state), nil, nil
	}
	if _, large := session.LargeAudit(e.Event); large {
		return a.frames(e, 1, c, session.OpenLargeAudit)
	}
	return a.smallFrames(e, c)
}

// smallFrames finds no large frame, since that is no message on any node.
func (a *Auditor) smallFrames(e eventstore.Entry, c *session.Checkpoint) (session.Salt, [][]byte, error) {
	if len(e.Blobs) == 0 {
		return session.Salt{}, nil, blob.ErrMissing
	}
	return a.frames(e, 0, c, session.OpenAudit)
}

type parser func(content []byte, c *session.Checkpoint) (session.Salt, [][]byte, error)

func (a *Auditor) frames(e eventstore.Entry, nth int, c *session.Checkpoint, parse parser) (session.Salt, [][]byte, error) {
	content, err := a.open(e, nth)
	if err != nil {
		return session.Salt{}, nil, err
	}
	return parse(content, c)
}

func (a *Auditor) open(e eventstore.Entry, nth int) ([]byte, error) {
	return a.read(e.Blobs[nth], e.BlobKeys[min(nth, len(e.BlobKeys)):])
}

// read is the one place where an audit blob is read.
func (a *Auditor) read(ref chain.BlobRef, keys [][32]byte) ([]byte, error) {
	if marks.Expired(ref, a.Now()) {
		return nil, blob.ErrMissing
	}
	var content bytes.Buffer
	file, err := a.Blobs.Open(ref.Hash)
	if err == nil {
		defer func() { _ = file.Close() }()
		err = readAudit(&content, file, keys)
	}
	if errors.Is(err, blob.ErrCorrupt) {
		a.Corrupt(ref.Hash)
	} else if errors.Is(err, seal.ErrShut) {
		err = fmt.Errorf("%w: the audit blob does not open with its checkpoint's key", chain.ErrMalformed)
	}
	return content.Bytes(), err
}

// readAudit opens a blob with the first of some keys, if there are any. It leaves out one that is too large.
func readAudit(w io.Writer, file *blob.File, keys [][32]byte) (err error) {
	size := file.Size
	if len(keys) > 0 {
		size = seal.ContentSize(size)
		w, err = seal.Secret(keys[0]).OpenBlob(w, file.Size)
	}
	if err == nil && size <= session.MaxAudit {
		_, err = file.WriteTo(w)
	}
	return err
}

// Fetch asks everyone for a checkpoint's blob, if it has one that is worth asking for. Frames tells whether it came.
func (a *Auditor) Fetch(fetcher sources.Fetcher, e *chain.Event) {
	if ref, ok := RefOf(e); ok && !marks.Expired(ref, a.Now()) && ref.Size <= MaxSize {
		_ = fetcher.Fetch(ref, a.Mesh.Sources(e.Author, true), func(uint64) {})
	}
}
