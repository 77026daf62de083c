package relay

import (
	"bytes"
	"io"
	"net"
	"slices"
	"sync"
	"testing"

	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"
	"golang.org/x/time/rate"

	"idrelay/chain"
	"idrelay/relay/internal/p2p"
)

func (p *peer) tcpAddr() ma.Multiaddr {
	return slices.DeleteFunc(p.h.p2p.Network().ListenAddresses(), func(a ma.Multiaddr) bool { return p2p.IsQUIC(a) || !p2p.Direct(a) })[0]
}

// connectsTo makes the connection that all groups then use.
func (p *peer) connectsTo(other *peer, at ma.Multiaddr) {
	p.Helper()
	_, err := p.h.p2p.Dial(p.Context(), other.key(), []ma.Multiaddr{at})
	check(p.T, err)
}

func TestManyGroupsShareOneTCPConnection(t *testing.T) {
	t.Parallel()
	a, b := start(t, "a", true), start(t, "b", false)
	b.connectsTo(a, a.tcpAddr())
	var joins sync.WaitGroup
	for range 250 { // their streams would take more memory than a stranger's may
		inviter, joiner := &peer{T: t, name: "a", signer: a.signer, h: a.h}, &peer{T: t, name: "b", h: b.h}
		if inviter.found(); len(b.h.Groups()) == 0 {
			joiner.joins(inviter) // so that it is a stranger no more
		} else {
			joins.Go(func() { joiner.joins(inviter) })
		}
	}
	joins.Wait()
	for _, b.Group = range b.h.Groups() {
		b.await("a link in each", func() bool { return len(b.Routes()) == 1 })
	}
	if b.h.Reachability().OverTCP != 250 {
		t.Fatalf("the links are %+v", b.h.Reachability())
	}
}

// slowly returns an address that leads to another, from which bytes come at some rate.
// It tells when 64 KiB have.
func slowly(t *testing.T, to ma.Multiaddr, bytesPerSecond rate.Limit) (_ ma.Multiaddr, underWay <-chan struct{}) {
	passed, begun := 0, make(chan struct{})
	begin := sync.OnceFunc(func() { close(begun) })
	listener, err := manet.Listen(ma.StringCast("/ip4/127.0.0.1/tcp/0"))
	check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		var near, far net.Conn
		near, err := listener.Accept()
		if err != nil {
			return
		}
		defer func() { _ = near.Close() }()
		if far, err = manet.Dial(to); err != nil {
			return
		}
		defer func() { _ = far.Close() }()
		go func() { _, _ = io.Copy(far, near) }()
		for limiter := rate.NewLimiter(bytesPerSecond, 1<<10); err == nil; {
			packet := make([]byte, 1<<10)
			var n int
			if n, err = far.Read(packet); err == nil {
				err = limiter.WaitN(t.Context(), n)
				_, _ = near.Write(packet[:n])
			}
			if passed += n; passed > 64<<10 {
				begin()
			}
		}
	}()
	return listener.Multiaddr(), begun
}

func TestAFileCrossesASlowTCPLineAndChatOvertakesIt(t *testing.T) {
	t.Parallel()
	sender, fetcher := start(t, "sender", true).found(), start(t, "fetcher", false)
	slow, underWay := slowly(t, sender.tcpAddr(), 128_000/8)
	fetcher.connectsTo(sender, slow)
	fetcher.joins(sender)
	conn := fetcher.h.p2p.Conn(sender.key())
	ref, release, err := sender.log.Blobs.Add(bytes.NewReader(make([]byte, 300<<10)))
	check(t, err)
	defer release()

	f := fetcher.NewFetcher(t.Context())
	defer f.Close()
	chat := make(chan *chain.Event, 1)
	go func() {
		select {
		case <-underWay:
			chat <- sender.says("between the pieces")
		case <-t.Context().Done():
		}
	}()
	check(t, f.Fetch(ref, []chain.Key{sender.key()}, func(have uint64) {
		if have < ref.Size && !fetcher.log.View().Has((<-chat).Ref()) {
			t.Error("the message waited behind the rest of the file")
		}
	}))
	if conn.IsClosed() {
		t.Fatal("the connection was given up")
	}
}
