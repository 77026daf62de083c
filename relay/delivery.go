package relay

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/eventstore/blob"
)

const (
	// firstAsking gives gossip a head start. The pause doubles from there, and after each one more neighbour is asked.
	firstAsking   = 2 * time.Millisecond
	slowestAsking = time.Second / 4
	// nudgeAfter is the pause from which digests go out too, in case gossip has missed the neighbours.
	nudgeAfter = 16 * time.Millisecond
)

var errNoCopy = errors.New("no other member is in reach")

// AwaitCopy is HandOver for a caller who must know. It returns nil only once a neighbour has shown that it has some of this node's
// tips, and so all before them, and those of the blobs that have not expired. Unless patient, it fails if there is no neighbour.
func (g *Group) AwaitCopy(ctx context.Context, tips []chain.Ref, blobs []chain.BlobRef, patient bool) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	type answer struct {
		from chain.Key
		has  bool
	}
	cursor, answers := g.log.View().Cursor(), make(chan answer)
	// A neighbour that is silent stays in asking, and holds up no other.
	asking, asked := map[chain.Key]bool{}, map[chain.Key]int{}
	for pause, due := firstAsking, time.After(firstAsking); len(blobs) > 0 || g.handover.shared.Load() < cursor; {
		select {
		case a := <-answers:
			if delete(asking, a.from); a.has {
				return nil
			}
			continue
		case <-due:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		links := g.links.all()
		if g.Ended() != "" {
			return group.ErrNotAllowed
		} else if len(links) == 0 && !patient {
			return errNoCopy
		}
		idle := slices.DeleteFunc(slices.Collect(maps.Values(links)), func(l *link) bool { return asking[l.peer] || !g.may(group.Carry, l.peer) })
		if len(idle) > 0 {
			l := slices.MinFunc(idle, func(a, b *link) int { return asked[a.peer] - asked[b.peer] })
			asking[l.peer], asked[l.peer] = true, asked[l.peer]+1
			go func() {
				a := answer{l.peer, g.holdsEvents(ctx, l, tips) && g.holdsBlobs(ctx, l, blobs)}
				select {
				case answers <- a:
				case <-ctx.Done():
				}
			}()
		}
		if pause >= nudgeAfter {
			g.links.sendDigests(true)
		}
		pause = min(2*pause, slowestAsking)
		due = time.After(pause)
	}
	return nil
}

// holdsEvents relies on a neighbour's serving an event only once it has stored all before it.
func (g *Group) holdsEvents(ctx context.Context, l *link, refs []chain.Ref) bool {
	got := 0
	g.host.punish(l.peer, g.syncer.puller(l.conn).Exactly(ctx, refs, func(events []*chain.Event) error {
		got += len(events)
		return nil
	}))
	return got == len(refs)
}

// holdsBlobs asks for the last piece of each, since only a whole blob is served.
func (g *Group) holdsBlobs(ctx context.Context, l *link, refs []chain.BlobRef) bool {
	f := g.NewFetcher(ctx)
	defer f.Close()
	return !slices.ContainsFunc(refs, func(ref chain.BlobRef) bool {
		return ref.Expires > g.host.config.Now().UnixMilli() && f.ask(l.peer, transfersAtOnce, func(s *supply) error {
			if err := s.request(blobRequest{ref.Hash, new(blob.Pieces(ref.Size) - 1), ref.Size}); err != nil {
				return err
			}
			piece, err := s.answer(nil, blob.PieceSize)
			if err == nil && len(piece) == 0 {
				err = blob.ErrMissing
			}
			return err
		}) != nil
	})
}
