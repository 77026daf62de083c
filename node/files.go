package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"idrelay/chain"
	"idrelay/eventstore"
	"idrelay/eventstore/blob"
)

// FileKind is the kind of a message that sends a file, unless it has another.
const FileKind = "chat.file"

const (
	// A fetch waits this long for a member to come online, and longer once one has broken off.
	firstSourceTime = 3 * time.Second
	nextSourceTime  = 30 * time.Second
	sourceSpacing   = 500 * time.Millisecond
)

// A File is a blob: bytes named by their BLAKE3 hash.
type File struct {
	Blob ID     `json:"blob"`
	Size uint64 `json:"size"`
}

// PublishFile stores all of content, up to 64 GiB, and publishes a message that
// refers to it. By custom the payload is the file's name; nothing is ever written
// under that name. Members fetch the file only when they ask for it. On a
// live channel the file expires with that channel's messages, unless its kind cannot.
func (g *Group) PublishFile(ctx context.Context, m Message, content io.Reader) (Receipt, File, error) {
	m.Kind = cmp.Or(m.Kind, FileKind)
	draft, err := g.draft(m)
	if err == nil {
		err = g.writable(ctx)
	}
	if err != nil {
		return Receipt{}, File{}, err
	}
	ref, release, err := g.log.Blobs.Add(content)
	if err != nil {
		return Receipt{}, File{}, err
	}
	defer release()
	g.keeper.forget(ref.Hash)
	if g.goesLive(draft) {
		draft.Expires = g.node.config.Now().UnixMilli() + cmp.Or(g.Channel(draft.Channel).KeepMs, DefaultKeep.Milliseconds())
	}
	ref.Expires = draft.Expires
	draft.Blobs = []chain.BlobRef{ref}
	e, err := g.log.Commit(context.WithoutCancel(ctx), draft) // the blob must stay held until then
	if err != nil {
		return Receipt{}, File{}, err
	}
	return Receipt{ID: e.ID, Seq: e.Seq}, File{ref.Hash, ref.Size}, nil
}

// A reference is one event's mention of a blob.
type reference struct {
	chain.BlobRef
	entry eventstore.Entry
}

func expired(ref chain.BlobRef, now time.Time) bool {
	return ref.Expires != 0 && ref.Expires <= now.UnixMilli()
}

// eachReference visits the mentions of the blobs whose hashes begin with prefix, until visit returns false.
func (g *Group) eachReference(prefix []byte, visit func(reference) bool) error {
	return g.log.View().Marked(append(mark(markBlob), prefix...), nil, func(entry eventstore.Entry) bool {
		return !slices.ContainsFunc(entry.Blobs, func(ref chain.BlobRef) bool {
			return slices.Equal(ref.Hash[:len(prefix)], prefix) && !visit(reference{ref, entry})
		})
	})
}

// references returns what the group says of one unexpired blob: a mention for each size
// claimed, earliest first. Each member is heard once, so false sizes cannot crowd out the true one.
func (g *Group) references(id string) (found []reference, err error) {
	prefix, err := idPrefix("blob", id)
	if err != nil {
		return nil, err
	}
	mentioned, ambiguous, heard := false, false, map[MemberID]bool{}
	err = g.eachReference(prefix, func(r reference) bool {
		if r.entry.Retracted || r.Size > blob.MaxSize || !strings.HasPrefix(r.Hash.String(), strings.ToLower(id)) {
			return true
		}
		if mentioned = true; expired(r.BlobRef, g.node.config.Now()) {
			return true
		}
		ambiguous = len(found) > 0 && r.Hash != found[0].Hash
		if !heard[r.entry.Author] && !slices.ContainsFunc(found, func(other reference) bool { return other.Size == r.Size }) {
			found = append(found, r)
		}
		heard[r.entry.Author] = true
		return !ambiguous
	})
	slices.SortFunc(found, func(a, b reference) int { return cmp.Compare(a.entry.Cursor, b.entry.Cursor) })
	switch {
	case err != nil:
		return nil, err
	case len(found) == 0 && mentioned:
		return nil, notFound("the file %s has expired", id)
	case len(found) == 0:
		return nil, notFound("no message in this group refers to the file %s; see `idrelay log`", id)
	case ambiguous:
		return nil, fmt.Errorf("%s is ambiguous; give more digits", id)
	}
	return found, nil
}

// Fetch brings a file to this node from whichever members have it, checking
// each piece as it comes. What it has got survives a failure or a restart. The
// blob is named by its hash or a unique prefix of it, and progress is in bytes.
func (g *Group) Fetch(ctx context.Context, id string, progress Progress) (File, error) {
	found, err := g.references(id)
	if err != nil {
		return File{}, err
	}
	hash := found[0].Hash
	if _, _, err := g.keeper.inspect(ctx, hash, nil); err != nil { // so that a damaged copy is fetched again
		return File{}, err
	}
	if err := g.fetch(ctx, found, progress); err != nil {
		return File{}, err
	}
	_ = g.holdings.AddFile(hash) // failing that, the next check finds it here
	g.keeper.forget(hash)
	file, err := g.log.Blobs.Open(hash)
	if err != nil {
		return File{}, err
	}
	return File{file.Hash, file.Size}, file.Close()
}

func (g *Group) fetch(ctx context.Context, found []reference, progress Progress) error {
	ctx, cancel := g.bound(ctx)
	defer cancel()
	fetcher := g.mesh.NewFetcher(ctx)
	defer fetcher.Close()
	for giveUp := time.Now().Add(firstSourceTime); ; fetcher.Close() {
		for _, r := range found {
			err := fetcher.Fetch(r.BlobRef, g.mesh.Sources(r.entry.Author, true), func(have uint64) {
				giveUp = time.Now().Add(nextSourceTime)
				progress.report(have, r.Size)
			})
			if !errors.Is(err, blob.ErrMissing) {
				return err
			}
		}
		if fetcher.Crowded() && time.Until(giveUp) < firstSourceTime {
			giveUp = time.Now().Add(firstSourceTime)
		}
		if cause := fetcher.BrokeOff(); cause != nil && time.Now().After(giveUp) {
			return notFound("the transfer broke off (%v), and no other member that is online has the rest; "+
				"check the connection and fetch again, which goes on from there", cause)
		} else if time.Now().After(giveUp) {
			return notFound("no member that is online has a sound copy of the file; try again when %q, or someone who fetched it, is",
				g.state().Tenure(found[0].entry.Tenure).Name)
		}
		select {
		case <-time.After(sourceSpacing):
		case <-ctx.Done():
		}
	}
}

// CopyFile writes a file that is on this node to w. It stops before a piece that is damaged.
func (g *Group) CopyFile(w io.Writer, id ID) (File, error) {
	size, err := g.log.Blobs.Copy(w, id)
	if errors.Is(err, blob.ErrMissing) || errors.Is(err, blob.ErrCorrupt) {
		_ = g.keeper.assess(id, err) // the next check makes up for a failure
	}
	switch {
	case errors.Is(err, blob.ErrMissing):
		err = notFound("%v; fetch it first", err)
	case errors.Is(err, blob.ErrCorrupt):
		err = fmt.Errorf("%w; fetch it again", err)
	}
	return File{id, uint64(size)}, err
}
