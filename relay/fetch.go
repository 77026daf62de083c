package relay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"
	"lukechampine.com/blake3"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/eventstore/blob"
	"idrelay/relay/internal/feature"
	"idrelay/relay/internal/scale"
)

const (
	// piecesAhead keeps a transfer's unread bytes within what a bridge reads ahead, and smallAhead its requests few.
	piecesAhead = 8
	smallAhead  = 256
	// storedAtOnce lets small blobs share their syncs to disk.
	storedAtOnce = 16
	// A source serves transfersAtOnce for a member. Files leave some of those to live channels.
	transfersAtOnce = 8
	filesAtOnce     = 6
)

// A Fetcher gets blobs from members, and keeps its streams for the next blob. It is for one goroutine.
type Fetcher struct {
	group   *Group
	ctx     context.Context
	streams map[chain.Key]*supply
	// unanswering holds the members that could not be reached, so that many blobs do not each wait for them.
	unanswering map[chain.Key]bool
	// failures counts those of each source. One that failed among other transfers may only have been
	// starved by them, so from then on it is asked when nothing else comes from it.
	failures map[chain.Key]int
	crowded  bool
	brokeOff error
}

// NewFetcher returns a fetcher whose streams end with ctx or Close.
func (g *Group) NewFetcher(ctx context.Context) *Fetcher {
	return &Fetcher{group: g, ctx: ctx, streams: map[chain.Key]*supply{}, unanswering: map[chain.Key]bool{}, failures: map[chain.Key]int{}}
}

// Close ends the fetcher's streams. It can still be used, and then tries everyone afresh.
func (f *Fetcher) Close() {
	for _, s := range f.streams {
		_ = s.Close()
	}
	clear(f.streams)
	clear(f.unanswering)
	f.crowded = false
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
		err := f.ask(sources[0], filesAtOnce, func(s *supply) error { return transfer(s, ref, d, progress) })
		if fault, ok := errors.AsType[localFault](err); ok {
			return fault.error
		}
		sources = sources[1:]
	}
}

// BrokeOff returns why a source that had begun to answer last stopped, or nil if none has.
func (f *Fetcher) BrokeOff() error { return f.brokeOff }

// Crowded reports whether, since Close, other transfers of this node's have kept a source from having its turn.
func (f *Fetcher) Crowded() bool { return f.crowded }

// FetchAudits is Fetch for many audit blobs. Those of one piece are asked for together, so a
// round trip is paid once for them all. What no source has is left missing, and is no error.
func (f *Fetcher) FetchAudits(refs []chain.BlobRef, sources []chain.Key) error {
	var small []chain.BlobRef
	for _, ref := range refs {
		if blob.Pieces(ref.Size) == 1 {
			small = append(small, ref)
		} else if err := f.Fetch(ref, sources, func(uint64) {}); err != nil && !errors.Is(err, blob.ErrMissing) {
			return err
		}
	}
	blobs := f.group.log.Blobs
	for _, source := range sources {
		if small = slices.DeleteFunc(small, func(ref chain.BlobRef) bool { return blobs.Has(ref.Hash) }); len(small) == 0 {
			break
		}
		var storing errgroup.Group
		storing.SetLimit(storedAtOnce)
		_ = f.ask(source, transfersAtOnce, func(s *supply) error { // the next source has its turn
			return transferSmall(s, small, func(content []byte) {
				storing.Go(func() error {
					_, release, err := blobs.Keep(content)
					if err == nil {
						release()
					}
					return err
				})
			})
		})
		if err := storing.Wait(); err != nil {
			return err
		}
	}
	return context.Cause(f.ctx)
}

func transferSmall(s *supply, refs []chain.BlobRef, take func(content []byte)) error {
	asked, unread := 0, uint64(0)
	for next, ref := range refs {
		for ; asked < min(len(refs), next+smallAhead) && unread <= (piecesAhead-1)*blob.PieceSize; asked++ {
			if err := s.request(blobRequest{refs[asked].Hash, new(uint64), refs[asked].Size}); err != nil {
				return err
			}
			unread += refs[asked].Size
		}
		content, err := s.answer(nil, int(ref.Size))
		switch unread -= ref.Size; {
		case err != nil:
			return err
		case blake3.Sum256(content) == ref.Hash:
			take(content)
		case len(content) > 0:
			return blob.ErrCorrupt
		}
	}
	return nil
}

// ask runs an exchange with a source, unless most transfers from it are under way.
func (f *Fetcher) ask(source chain.Key, most int, exchange func(*supply) error) error {
	if f.unanswering[source] {
		return errNoRoute
	}
	if f.failures[source] > 0 {
		most = 1
	}
	leave, ok := f.group.host.fetches.enter(source, most)
	if !ok {
		f.crowded = f.crowded || f.failures[source] < 2 // or two that always fail would keep each other waiting
		return errBusy
	}
	err := f.converse(source, exchange)
	if company := leave(); f.unanswering[source] && (company || f.failures[source] > 0) {
		f.failures[source]++
		f.crowded = f.crowded || f.failures[source] < 2
	}
	return err
}

// converse runs an exchange on the stream to a source, and keeps the stream if that leaves it fit for another.
func (f *Fetcher) converse(source chain.Key, exchange func(*supply) error) (err error) {
	g, s := f.group, f.streams[source]
	if s == nil {
		paced := g.topology.featuresOf(source).Has(feature.Pacing)
		stream, err := g.streams.open(f.ctx, source, preface{Tag: g.tag, Service: serviceBlob, Paced: paced}, group.Carry)
		if err != nil {
			f.unanswering[source] = true
			return errNoRoute
		}
		s = newSupply(stream, paced)
	}
	delete(f.streams, source)
	switch err = exchange(s); {
	case err == nil || errors.Is(err, blob.ErrMissing):
		if len(f.streams) < scale.TargetLinks {
			f.streams[source] = s
			return err
		}
	case errors.Is(err, blob.ErrCorrupt):
		g.host.config.Dropped("blob_corrupt_source")
		g.logger.Warn("a member sent a wrong piece of a file", "peer", source)
	case errors.Is(err, errDamagedCopy):
		f.unanswering[source] = true
	default:
		if f.unanswering[source] = true; s.timed.Heard && s.paced {
			f.brokeOff = err
		} else if s.timed.Heard {
			f.brokeOff = fmt.Errorf("%w; the sender's release of idrelay gives up on a slow line, so it helps to upgrade that node", err)
		}
		g.Distrust(s.Via)
	}
	s.Abort()
	return errors.Join(err, s.Close())
}

var errDamagedCopy = errors.New("the member's own copy is damaged")

// transfer leaves the stream fit for another blob if it returns nil or blob.ErrMissing.
func transfer(s *supply, ref chain.BlobRef, d *blob.Download, progress func(uint64)) error {
	pieces := blob.Pieces(ref.Size)
	if pieces > 1 {
		err := s.request(blobRequest{Hash: ref.Hash, Size: ref.Size})
		var tree []byte
		if err == nil {
			tree, err = s.answer(nil, blob.TreeSize(ref.Size))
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
			err = s.request(blobRequest{ref.Hash, new(asked), ref.Size})
		}
		if err == nil {
			piece, err = s.answer(piece, blob.PieceSize)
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
			return errDamagedCopy
		}
	}
	return nil
}
