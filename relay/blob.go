package relay

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"slices"

	"idrelay/chain"
	"idrelay/eventstore/blob"
)

const (
	serviceBlob = "blob"
	// piecesAhead keeps a transfer's unread bytes within what a bridge reads ahead.
	piecesAhead = 8
)

// A blobRequest asks for one piece or, without one, for the tree. The answer is
// one message, which is empty if the member does not have it sound, or has it at another size.
type blobRequest struct {
	Hash  chain.ID `cbor:"1,keyasint"`
	Piece *uint64  `cbor:"2,keyasint,omitempty"`
	Size  uint64   `cbor:"3,keyasint,omitempty"`
}

func (g *Group) serveBlobs(s *Stream) error {
	release, ok := g.transfers.take(s.Peer)
	if !ok {
		g.host.config.Dropped("too_many_transfers")
		return errBusy
	}
	defer release()
	s.SetIdleTimeout(syncIdle)
	var file *blob.File
	closeFile := func() {
		if file != nil {
			_ = file.Close()
		}
	}
	defer closeFile()
	for piece := []byte(nil); ; {
		var request blobRequest
		if err := s.Receive(&request, maxPreface); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if file == nil || file.Hash != request.Hash {
			closeFile()
			file, _ = g.log.Blobs.Open(request.Hash)
		}
		var answer []byte
		switch {
		case file == nil || file.Size != request.Size:
		case request.Piece == nil:
			answer = file.Tree
		default:
			var err error
			if piece, err = file.Piece(*request.Piece, piece); errors.Is(err, blob.ErrCorrupt) {
				g.log.NoteDamage()
			}
			answer = piece
		}
		if err := s.WriteMessage(answer); err != nil {
			return err
		}
	}
}

// A Fetcher gets blobs from members, and keeps its streams for the next blob. It is for one goroutine.
type Fetcher struct {
	group   *Group
	ctx     context.Context
	streams map[chain.Key]*Stream
	// unanswering holds the members that could not be reached, so that many blobs do not each wait for them.
	unanswering map[chain.Key]bool
}

// NewFetcher returns a fetcher whose streams end with ctx or Close.
func (g *Group) NewFetcher(ctx context.Context) *Fetcher {
	return &Fetcher{group: g, ctx: ctx, streams: map[chain.Key]*Stream{}, unanswering: map[chain.Key]bool{}}
}

// Close ends the fetcher's streams. It can still be used, and then tries everyone afresh.
func (f *Fetcher) Close() {
	for _, s := range f.streams {
		_ = s.Close()
	}
	clear(f.streams)
	clear(f.unanswering)
}

// Sources returns whom to ask for a blob: its author and the neighbours and, with everyone, the rest by distance.
func (g *Group) Sources(author chain.Key, everyone bool) []chain.Key {
	routes := g.Routes()
	rank := func(key chain.Key) int {
		if key == author {
			return 2*len(routes[key]) - 1
		}
		return 2 * len(routes[key])
	}
	sources := slices.SortedFunc(maps.Keys(routes), func(a, b chain.Key) int { return cmp.Compare(rank(a), rank(b)) })
	return slices.DeleteFunc(sources, func(key chain.Key) bool { return !everyone && key != author && len(routes[key]) > 0 })
}

// A localFault is one that another source would not get round.
type localFault struct{ error }

// Fetch asks each source in turn, going on from wherever the last one failed or
// lied. It returns blob.ErrMissing if the blob is still not whole.
func (f *Fetcher) Fetch(ref chain.BlobRef, sources []chain.Key, progress func(have uint64)) error {
	d, err := f.group.log.Blobs.Download(f.ctx, ref)
	if d == nil {
		return err
	}
	defer d.Close()
	for {
		if _, needed := d.Next(); !needed {
			return d.Finish()
		}
		if len(sources) == 0 || f.ctx.Err() != nil {
			return cmp.Or(context.Cause(f.ctx), blob.ErrMissing)
		}
		if fault, ok := errors.AsType[localFault](f.fetchFrom(sources[0], ref, d, progress)); ok {
			return fault.error
		}
		sources = sources[1:]
	}
}

func (f *Fetcher) fetchFrom(source chain.Key, ref chain.BlobRef, d *blob.Download, progress func(uint64)) (err error) {
	s := f.streams[source]
	if s == nil && !f.unanswering[source] {
		if s, err = f.group.Dial(f.ctx, source, serviceBlob); err == nil {
			s.SetIdleTimeout(silence)
		}
	}
	if f.unanswering[source] = s == nil; s == nil {
		return errNoRoute
	}
	delete(f.streams, source)
	switch err = transfer(s, ref, d, progress); {
	case err == nil || errors.Is(err, blob.ErrMissing):
		if len(f.streams) < targetLinks {
			f.streams[source] = s
			return err
		}
	case errors.Is(err, blob.ErrCorrupt):
		f.group.host.config.Dropped("blob_corrupt_source")
		f.group.logger.Warn("a member sent a wrong piece of a file", "peer", source, "blob", ref.Hash)
	default:
		f.unanswering[source] = true
		f.group.Distrust(s.Via)
	}
	s.Abort()
	return errors.Join(err, s.Close())
}

// transfer leaves the stream fit for another blob if it returns nil or blob.ErrMissing.
func transfer(s *Stream, ref chain.BlobRef, d *blob.Download, progress func(uint64)) error {
	pieces := blob.Pieces(ref.Size)
	if pieces > 1 {
		err := s.Send(blobRequest{Hash: ref.Hash, Size: ref.Size})
		var tree []byte
		if err == nil {
			tree, err = s.ReadMessage(nil, blob.TreeSize(ref.Size))
		}
		if err != nil || len(tree) == 0 {
			return cmp.Or(err, blob.ErrMissing)
		}
		d.UseTree(tree)
	}
	var piece []byte
	asked, _ := d.Next()
	for next, needed := d.Next(); needed; next, needed = d.Next() {
		var err error
		for ; asked < min(next+piecesAhead, pieces) && err == nil; asked++ {
			err = s.Send(blobRequest{ref.Hash, new(asked), ref.Size})
		}
		if err == nil {
			piece, err = s.ReadMessage(piece, blob.PieceSize)
		}
		if err != nil {
			return err
		}
		switch err = d.Put(piece); {
		case err == nil:
			progress(d.Have())
		case !errors.Is(err, blob.ErrCorrupt):
			return localFault{err}
		case len(piece) > 0:
			return err
		case pieces == 1:
			return blob.ErrMissing
		default:
			return errors.New("the member's own copy is damaged")
		}
	}
	return nil
}
