package marks

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"time"

	"idrelay/chain"
	"idrelay/chain/seal"
	"idrelay/eventstore"
	"idrelay/eventstore/blob"
	"idrelay/session"
)

// A Reference is one event's mention of a blob.
type Reference struct {
	chain.BlobRef
	Entry eventstore.Entry
}

// Counts reports whether the event counts, is not erased, and claims a size that a blob can have.
func (r Reference) Counts() bool {
	return !r.Entry.Retracted && !r.Entry.Erased && r.Size <= blob.MaxSize
}

// Keys returns what the event gives to open the blob. It is empty in an open group, and while the event is shut or has no body.
func (r Reference) Keys() (keys []seal.Secret) {
	for i, key := range r.Entry.BlobKeys {
		if r.Entry.Blobs[i] == r.BlobRef {
			keys = append(keys, key)
		}
	}
	return keys
}

// Expired reports whether a reference no longer keeps its blob.
func Expired(ref chain.BlobRef, now time.Time) bool {
	return ref.Expires != 0 && ref.Expires <= now.UnixMilli()
}

// EachReference visits the mentions of the blobs whose hashes begin with prefix, until visit returns false.
func EachReference(view *eventstore.View, prefix []byte, visit func(Reference) bool) error {
	return view.Marked(append(reference.Key(), prefix...), nil, func(entry eventstore.Entry) bool {
		return !slices.ContainsFunc(entry.Blobs, func(ref chain.BlobRef) bool {
			return slices.Equal(ref.Hash[:len(prefix)], prefix) && !visit(Reference{ref, entry})
		})
	})
}

// Fetchable returns the unexpired references to try when fetching a blob: one for each size that is
// claimed, earliest first. Each member is heard once, so false sizes cannot crowd out the true one.
func Fetchable(view *eventstore.View, hash chain.ID, now time.Time) (found []Reference, err error) {
	heard := map[chain.Key]bool{}
	err = EachReference(view, hash[:], func(r Reference) bool {
		if !r.Counts() || Expired(r.BlobRef, now) {
			return true
		}
		if !heard[r.Entry.Author] && !slices.ContainsFunc(found, func(other Reference) bool { return other.Size == r.Size }) {
			found = append(found, r)
		}
		heard[r.Entry.Author] = true
		return true
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(found, func(a, b Reference) int { return cmp.Compare(a.Entry.Cursor, b.Entry.Cursor) })
	return found, nil
}

// EachBlob visits, in order, the hashes from one on that any event refers to. It takes a new view for each, since visiting all can take hours.
func EachBlob(ctx context.Context, latest func() *eventstore.View, from []byte, visit func(chain.ID) error) error {
	for ctx.Err() == nil {
		var next []byte
		err := latest().Marked(reference.Key(), from, func(e eventstore.Entry) bool {
			for _, ref := range e.Blobs {
				if hash := ref.Hash[:]; bytes.Compare(hash, from) >= 0 && (next == nil || bytes.Compare(hash, next) < 0) {
					next = hash
				}
			}
			return next == nil
		})
		if err != nil || next == nil {
			return err
		}
		if err := visit(chain.ID(next)); err != nil {
			return err
		}
		from = slices.Concat(next, bytes.Repeat([]byte{0xff}, len(chain.ID{})+1)) // past each event's key for that hash
	}
	return context.Cause(ctx)
}

// Audits reports whether an event's blob is an audit blob. A node that cannot open the event
// can still tell: no other event that lasts for ever has a blob that does not.
func Audits(e *chain.Event) bool {
	if e.Kind != chain.KindSealed {
		return e.Kind == session.KindCheckpoint
	}
	return e.Expires == 0 && len(e.Blobs) > 0 && e.Blobs[len(e.Blobs)-1].Expires != 0
}

// EachFileSince visits the mentions of files that the log has had after a cursor. An event that was shut comes again when it opens.
func EachFileSince(view *eventstore.View, after uint64, visit func(Reference) bool) error {
	return view.Marked(file.Key(), number(after+1), func(entry eventstore.Entry) bool {
		return !slices.ContainsFunc(entry.Blobs, func(ref chain.BlobRef) bool { return !visit(Reference{ref, entry}) })
	})
}
