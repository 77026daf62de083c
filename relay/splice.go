package relay

import (
	"errors"
	"io"
	"os"
	"sync"
	"time"

	"idrelay/chain"
	"idrelay/eventstore/bell"
)

// Bytes that a bridge leaves unread count against the whole connection that
// they came on, gossip and heartbeats included. So it reads ahead, by more than
// our own protocols ever send unasked, and ends a splice that stays full.
const (
	blockSize      = 32 << 10
	spliceSlack    = 3 << 20
	neighbourSlack = 24 << 20
	allSlack       = 96 << 20
	stallTime      = 2 * time.Second

	domainShare chain.Domain = "splice-share"
)

// splice joins a stream to the next link of its path, until either end is done.
func (t *tunnels) splice(in *Stream, p path, next chain.Key) error {
	g := t.g
	// Only the neighbour vouches for the origin, so it can neither use up that
	// origin's share elsewhere, nor fill the next link by inventing origins.
	for share, with := range map[*quota]chain.Key{&t.byOrigin: p.Members[0], &t.byNext: next} {
		release, ok := share.take(chain.Key(domainShare.Hash(in.Peer[:], with[:])))
		if !ok {
			g.host.config.Dropped("too_many_splices")
			return errBusy
		}
		defer release()
	}
	out, err := g.streams.openOnLink(g.ctx, next, preface{Tag: g.tag, Service: serviceSplice})
	if err != nil {
		return err
	}
	defer func() { _ = out.Close() }()
	if err := out.Send(p); err != nil {
		return err
	}
	in.SetIdleTimeout(0)
	out.SetIdleTimeout(0)
	var directions sync.WaitGroup
	for _, ends := range [][2]*Stream{{in, out}, {out, in}} {
		directions.Go(func() {
			if err := g.host.carry(ends[0], ends[1], in.Peer); err != nil {
				if errors.Is(err, os.ErrDeadlineExceeded) {
					g.host.config.Dropped("splice_stalled")
				}
				in.Abort()
				out.Abort()
			}
		})
	}
	directions.Wait()
	return nil
}

type block struct {
	bytes      [blockSize]byte
	start, end int
	release    func()
}

var blocks = sync.Pool{New: func() any { return new(block) }}

// A backlog is what one direction of a splice has read and not yet written.
type backlog struct {
	slack         *quota
	payer         chain.Key
	filled, freed bell.Bell

	mu     sync.Mutex
	blocks []*block // each but the first takes its size from slack
	ended  bool
}

// carry copies one direction. A failed write is no error, since the far end may
// only have finished reading, and what it wrote must still arrive.
func (h *Host) carry(from, to *Stream, payer chain.Key) error {
	b := &backlog{slack: &h.slack, payer: payer, filled: bell.New(), freed: bell.New(), blocks: []*block{blocks.Get().(*block)}}
	b.blocks[0].start, b.blocks[0].end = 0, 0
	written := make(chan struct{})
	go func() {
		defer close(written)
		b.writeTo(to)
	}()
	err := b.readFrom(from, written)
	b.mu.Lock()
	b.ended = true
	b.mu.Unlock()
	if b.filled.Ring(); err != nil {
		to.Abort()
	}
	<-written
	for _, extra := range b.blocks[1:] {
		extra.release()
	}
	return err
}

func (b *backlog) readFrom(from *Stream, written <-chan struct{}) error {
	for {
		last := b.space()
		for last == nil {
			select {
			case <-b.freed:
				last = b.space()
			case <-written:
				return io.ErrClosedPipe
			case <-time.After(stallTime):
				return os.ErrDeadlineExceeded
			}
		}
		n, err := from.Read(last.bytes[last.end:])
		b.mu.Lock()
		last.end += n
		b.mu.Unlock()
		b.filled.Ring()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// space returns the block to read into, or nil if the backlog may not grow.
func (b *backlog) space() *block {
	b.mu.Lock()
	defer b.mu.Unlock()
	last := b.blocks[len(b.blocks)-1]
	if last.start == last.end {
		last.start, last.end = 0, 0
	}
	if last.end < blockSize {
		return last
	}
	if len(b.blocks)*blockSize >= spliceSlack {
		return nil
	}
	release, ok := b.slack.take(b.payer)
	if !ok {
		return nil
	}
	last = blocks.Get().(*block)
	last.start, last.end, last.release, b.blocks = 0, 0, release, append(b.blocks, last)
	return last
}

func (b *backlog) writeTo(to *Stream) {
	for {
		b.mu.Lock()
		for len(b.blocks) > 1 && b.blocks[0].start == blockSize {
			blocks.Put(b.blocks[0])
			b.blocks = b.blocks[1:]
			b.blocks[0].release()
		}
		first, ended := b.blocks[0], b.ended
		data := first.bytes[first.start:first.end]
		b.mu.Unlock()
		b.freed.Ring()
		switch {
		case len(data) > 0:
			if _, err := to.Write(data); err != nil {
				return
			}
			b.mu.Lock()
			first.start += len(data)
			b.mu.Unlock()
		case ended:
			_ = to.raw.CloseWrite()
			return
		default:
			<-b.filled
		}
	}
}
