package audit

import (
	"bytes"
	"errors"

	"idrelay/chain"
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

// Keep stores the audit blob of a segment that this node has sealed. Compaction leaves it alone until
// release, by when its checkpoint should be on disk.
func (a *Auditor) Keep(content []byte) (ref chain.BlobRef, release func(), err error) {
	if ref, release, err = a.Blobs.Keep(content); err == nil {
		a.Ledger.Charge(a.Self, blob.Footprint(ref.Size))
	}
	return ref, release, err
}

// Frames reads a checkpoint's blob from this node. The error is blob.ErrMissing if that has expired
// or is not here, and chain.ErrMalformed if it does not hold what the checkpoint sealed.
func (a *Auditor) Frames(e *chain.Event, c *session.Checkpoint) (session.Salt, [][]byte, error) {
	if ref, large := session.LargeAudit(e); large {
		return a.open(ref, c, session.OpenLargeAudit)
	}
	return a.smallFrames(e, c)
}

// smallFrames finds no large frame, since that is no message on any node.
func (a *Auditor) smallFrames(e *chain.Event, c *session.Checkpoint) (session.Salt, [][]byte, error) {
	if len(e.Blobs) == 0 {
		return session.Salt{}, nil, blob.ErrMissing
	}
	return a.open(e.Blobs[0], c, session.OpenAudit)
}

type parser func(content []byte, c *session.Checkpoint) (session.Salt, [][]byte, error)

// open is the one place where an audit blob is read.
func (a *Auditor) open(ref chain.BlobRef, c *session.Checkpoint, parse parser) (session.Salt, [][]byte, error) {
	if marks.Expired(ref, a.Now()) {
		return session.Salt{}, nil, blob.ErrMissing
	}
	var content bytes.Buffer
	file, err := a.Blobs.Open(ref.Hash)
	if err == nil {
		defer func() { _ = file.Close() }()
		if file.Size <= session.MaxAudit {
			_, err = file.WriteTo(&content)
		}
	}
	if errors.Is(err, blob.ErrCorrupt) {
		a.Corrupt(ref.Hash)
	}
	if err != nil {
		return session.Salt{}, nil, err
	}
	return parse(content.Bytes(), c)
}

// Fetch asks everyone for a checkpoint's blob, if it has one that is worth asking for. Frames tells whether it came.
func (a *Auditor) Fetch(fetcher sources.Fetcher, e *chain.Event) {
	if ref, ok := RefOf(e); ok && !marks.Expired(ref, a.Now()) && ref.Size <= session.MaxAudit {
		_ = fetcher.Fetch(ref, a.Mesh.Sources(e.Author, true), func(uint64) {})
	}
}
