package relay

import (
	"bytes"
	"sync"
	"testing"

	"github.com/libp2p/go-libp2p/core/network"

	"idrelay/chain"
	"idrelay/eventstore"
	"idrelay/relay/internal/envelope"
	"idrelay/relay/internal/feature"
	"idrelay/relay/internal/p2p"
)

// unpacking is a stream that is being served, whose opener seems not to know the packed form.
// Features are the last field of a link's preface, and of a request for ranges.
type unpacking struct{ network.Stream }

func (s unpacking) Read(p []byte) (int, error) {
	n, err := s.Stream.Read(p)
	if message := p[:n]; bytes.HasSuffix(message, append([]byte{3}, chain.Encode(feature.Own)...)) && message[0]>>5 == 5 { // a CBOR map
		p[n-1] &^= byte(feature.Packing)
	}
	return n, err
}

// A tap keeps what is written to some streams.
type tap struct {
	mu      sync.Mutex
	written []byte
}

type tapped struct {
	network.Stream
	*tap
}

func (s tapped) Write(p []byte) (int, error) {
	s.mu.Lock()
	s.written = append(s.written, p...)
	s.mu.Unlock()
	return s.Stream.Write(p)
}

func (t *tap) sawRecord(e *chain.Event) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return bytes.Contains(t.written, chain.Append(nil, e))
}

func TestOnlyThoseWhoNameTheFeatureAreSentPackedEvents(t *testing.T) {
	t.Parallel()
	bridge, author, older, newer := start(t, "bridge", true).found(), start(t, "author", false), start(t, "older", false), start(t, "newer", false)
	var toOlder, toOthers tap
	bridge.h.p2p.SetStreamHandler(p2p.ProtocolID, func(s network.Stream) {
		if key, _ := chain.KeyOf(s.Conn().RemotePeer()); key == older.key() {
			bridge.h.handleStream(s.Conn(), tapped{unpacking{s}, &toOlder})
		} else {
			bridge.h.handleStream(s.Conn(), tapped{s, &toOthers})
		}
	})
	// Either end may open a link, and only what the bridge serves is tapped.
	for _, p := range []*peer{older, newer} {
		p.h.p2p.SetStreamHandler(p2p.ProtocolID, func(s network.Stream) { _ = s.Reset() })
	}
	synced := bridge.says("before they joined")
	for _, p := range []*peer{author.joins(bridge), older.joins(bridge), newer.joins(bridge), bridge} {
		p.await("routes to all", func() bool { return len(p.Routes()) == 3 })
	}
	own, forwarded := bridge.says("from the bridge"), author.says("packed")
	repacked := author.follows(forwarded.Ref(), author.signer, "plain")
	author.gossips(envelope.Plain(author.log.ID(), pack(repacked)))

	for _, p := range []*peer{older, newer} {
		p.gets(own)
		for _, e := range []*chain.Event{forwarded, repacked} {
			if entry := p.gets(e); entry.Via != eventstore.Gossip || len(Hops(entry)) != 1 || !Hops(entry)[0].Verified {
				t.Errorf("%s got %q by %d with hops %v", p.name, e.Payload(), entry.Via, Hops(entry))
			}
		}
	}
	for _, e := range []*chain.Event{synced, own, forwarded, repacked} {
		if !toOlder.sawRecord(e) || toOthers.sawRecord(e) {
			t.Errorf("%q went plain to the older: %v, and to others: %v", e.Payload(), toOlder.sawRecord(e), toOthers.sawRecord(e))
		}
	}
}
