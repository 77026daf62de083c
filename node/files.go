package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/chain/seal"
	"idrelay/eventstore"
	"idrelay/eventstore/blob"
	"idrelay/node/internal/keeper"
	"idrelay/node/internal/marks"
)

// FileKind is the kind of a message that sends a file, unless it has another.
const FileKind = "chat.file"

var errFileShut = notFound("this node cannot open the message that holds the file's key; if it waits for a key, that comes once a reader is online")

// A File is a blob: bytes named by their BLAKE3 hash. In an encrypted group that
// is the hash of the ciphertext, and Size is still that of what was sent.
type File struct {
	Blob ID     `json:"blob"`
	Size uint64 `json:"size"`
}

// PublishFile stores all of content, up to 64 GiB, and publishes a message that
// refers to it. By custom the payload is the file's name, which only SaveFile
// ever writes under. Members fetch the file when they ask for it, or by Config.KeepFiles. On a
// live channel the file expires with that channel's messages, unless its kind cannot.
func (g *Group) PublishFile(ctx context.Context, m Message, content io.Reader) (Receipt, File, error) {
	m.Kind = cmp.Or(m.Kind, FileKind)
	draft, err := g.draft(ctx, m)
	if err == nil {
		err = g.allowed(group.Read)
	}
	if err == nil {
		content, err = g.withinQuota(ctx, content)
	}
	if err != nil {
		return Receipt{}, File{}, err
	}
	if g.Encrypted() {
		key := seal.NewSecret()
		content, draft.BlobKeys = key.SealBlob(content), [][32]byte{key}
	}
	ref, release, err := g.log.Blobs.Add(content)
	if errors.Is(err, ErrTooLarge) && g.Encrypted() {
		err = fmt.Errorf("%w, less 16 MiB in an encrypted group", err)
	}
	if err != nil {
		return Receipt{}, File{}, err
	}
	defer release()
	g.keeper.Forget(ref.Hash)
	g.keepLikeFrames(&draft)
	ref.Expires = draft.Expires
	draft.Blobs = []chain.BlobRef{ref}
	if err := g.admitToQuota(ctx, draft); err != nil {
		return Receipt{}, File{}, err
	}
	e, err := g.commit(context.WithoutCancel(ctx), draft) // the blob must stay held until then
	if err != nil {
		return Receipt{}, File{}, err
	}
	return Receipt{ID: e.ID, Seq: e.Seq}, fileOf(g.state(), ref), nil
}

func fileOf(state *group.State, ref chain.BlobRef) File {
	if state.Rules() == group.Encrypted {
		ref.Size = seal.ContentSize(ref.Size)
	}
	return File{ref.Hash, ref.Size}
}

// references returns what to try in fetching the one unexpired blob that has an ID, or a prefix of one.
func references(view *eventstore.View, id string, now time.Time) (found []marks.Reference, err error) {
	prefix, err := idPrefix("blob", id)
	if err != nil {
		return nil, err
	}
	var hash *ID
	var mentioned, shut, deleted, ambiguous bool
	err = marks.EachReference(view, prefix, func(r marks.Reference) bool {
		if !strings.HasPrefix(r.Hash.String(), strings.ToLower(id)) {
			return true
		}
		if deleted = deleted || r.Entry.Erased; r.Counts() {
			if r.Entry.Shut {
				shut = true
			} else if mentioned = true; !marks.Expired(r.BlobRef, now) {
				hash, ambiguous = &r.Hash, hash != nil && *hash != r.Hash
			}
		}
		return !ambiguous
	})
	if err == nil && hash != nil {
		found, err = marks.Fetchable(view, *hash, now)
	}
	switch {
	case err != nil:
		return nil, err
	case len(found) == 0 && mentioned:
		return nil, notFound("the file %s has expired", id)
	case len(found) == 0 && deleted:
		return nil, notFound("the message with the file %s was deleted", id)
	case len(found) == 0 && shut:
		return nil, errFileShut
	case len(found) == 0:
		return nil, notFound("no message in this group refers to the file %s; see [Group.Read]", id)
	case ambiguous:
		return nil, fmt.Errorf("%s is ambiguous; give more digits", id)
	}
	return found, nil
}

// Fetch brings a file to this node from whichever members have it, checking
// each piece as it comes. What it has got survives a failure or a restart. The
// blob is named by its hash or a unique prefix of it, and progress is in bytes.
func (g *Group) Fetch(ctx context.Context, id string, progress Progress) (File, error) {
	found, err := references(g.log.View(), id, g.node.config.Now())
	if errors.Is(err, errFileShut) {
		err = cmp.Or(g.allowed(group.Read), err)
	}
	if err != nil {
		return File{}, err
	}
	ctx, cancel := g.bound(ctx)
	defer cancel()
	err = g.keeper.Fetch(ctx, found, func(have, size uint64) {
		if g.Encrypted() {
			have, size = seal.ContentSize(have), seal.ContentSize(size)
		}
		progress.report(have, size)
	})
	if why, unavailable := errors.AsType[keeper.UnavailableError](err); unavailable && why.BrokeOff != nil {
		err = notFound("the transfer broke off (%v), and no other member that is online has the rest; "+
			"check the connection and fetch again, which goes on from there", why.BrokeOff)
	} else if unavailable {
		err = notFound("no member that is online has a sound copy of the file; try again when %q, or someone who fetched it, is. "+
			"A bridge that runs with [Config.KeepFiles] holds files while their senders are away",
			g.state().Tenure(found[0].Entry.Tenure).Name)
	}
	if err != nil {
		return File{}, err
	}
	file, err := g.log.Blobs.Open(found[0].Hash)
	if err != nil {
		return File{}, err
	}
	return fileOf(g.state(), chain.BlobRef{Hash: file.Hash, Size: file.Size}), file.Close()
}

// CopyFile writes a file that is on this node to w. It stops before a piece that is damaged.
func (g *Group) CopyFile(w io.Writer, id ID) (File, error) {
	size, err := g.keeper.Copy(w, id)
	if errors.Is(err, blob.ErrMissing) || errors.Is(err, blob.ErrCorrupt) {
		_ = g.keeper.Assess(id, err) // the next check makes up for a failure
	}
	switch {
	case errors.Is(err, blob.ErrMissing):
		err = notFound("%v; fetch it first", err)
	case errors.Is(err, blob.ErrCorrupt):
		err = fmt.Errorf("%w; fetch it again", err)
	case errors.Is(err, keeper.ErrNoKey):
		err = cmp.Or(g.allowed(group.Read), errFileShut)
	case errors.Is(err, seal.ErrShut):
		err = errors.New("the file was encrypted wrongly, and does not open; ask its sender to send it again")
	}
	return File{id, uint64(size)}, err
}
