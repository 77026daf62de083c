package relay

import (
	"errors"
	"slices"
	"testing"

	"github.com/libp2p/go-libp2p/core/network"

	"idrelay/chain"
	"idrelay/eventstore"
	"idrelay/relay/internal/p2p"
	"idrelay/relay/internal/reach"
	"idrelay/relay/internal/wire"
)

// stopForwarding makes a relay keep all gossip to itself, by making it believe that its neighbours are all linked.
func (p *peer) stopForwarding() {
	neighbours := p.links.neighbours()
	everyone := append(slices.Clone(neighbours), p.key())
	slices.SortFunc(everyone, chain.Key.Compare)
	p.topology.change(func(notes reach.Table) {
		for _, key := range neighbours {
			note := *notes[key]
			note.Serial, note.Neighbours = 1<<63, everyone
			notes[key] = &note
		}
	})
}

func TestARelayThatDropsGossipIsGotAroundBySync(t *testing.T) {
	t.Parallel()
	bridge, leaves := star(t, "author", "far")
	bridge.stopForwarding()
	if entry := leaves[1].gets(leaves[0].says("withheld")); entry.Via != eventstore.Sync {
		t.Fatalf("got it by %d", entry.Via)
	}
}

func TestARelayThatWithholdsEverythingIsGotAroundByAnotherPath(t *testing.T) {
	t.Parallel()
	honest, leaves := star(t, "author", "far")
	author, far := leaves[0], leaves[1]
	withholder := start(t, "withholder", true).joins(honest)
	withholder.await("links and notes", func() bool {
		return len(withholder.Links()) == 5
	})
	withholder.stopForwarding()
	withholder.h.p2p.SetStreamHandler(p2p.ProtocolID, func(s network.Stream) { _ = s.Reset() })
	for range 20 {
		if hops := Hops(far.gets(author.says("around"))); len(hops) > 0 && hops[0].Relay != honest.key() {
			t.Fatalf("hops %v", hops)
		}
	}
}

// asks opens a stream to a service, as anyone might, and returns all that comes back.
func (p *peer) asks(target *peer, service string, request any) (answer []byte, err error) {
	conn, err := p.h.p2p.Dial(p.Context(), target.key(), target.h.p2p.Advertised())
	check(p.T, err)
	s, err := p.h.open(p.Context(), conn, preface{Tag: target.tag, Service: service})
	check(p.T, err)
	defer func() { _ = s.Close() }()
	if err := s.Send(request); err != nil {
		return nil, err
	}
	return s.ReadMessage(nil, wire.MaxFrame)
}

func TestOutsidersAndRemovedMembersGetNothing(t *testing.T) {
	t.Parallel()
	bridge, leaves := star(t, "removed", "stays")
	removed, outsider := leaves[0], start(t, "outsider", false)
	if _, err := removed.asks(bridge, serviceSync, struct{}{}); err != nil {
		t.Fatalf("a member is refused too: %v", err)
	}
	stolen := meeting{Standing: bridge.standing(leaves[1].key())}
	bridge.removes(removed)
	secret := bridge.says("after the removal")
	removed.await("the verdict", func() bool { return removed.Ended() != "" })

	for _, p := range []*peer{outsider, removed} {
		for service, request := range map[string]any{serviceSync: struct{}{}, serviceLink: struct{}{}, serviceGossip: struct{}{}, serviceMeet: stolen} {
			if answer, err := p.asks(bridge, service, request); err == nil {
				t.Errorf("%s got %d bytes from %s", p.name, len(answer), service)
			}
		}
	}

	// A proof that was once good earns only the verdict.
	raw, err := removed.asks(bridge, serviceMeet, meeting{Standing: removed.standing(removed.key())})
	var answer meeting
	check(t, errors.Join(err, wire.Decode(raw, &answer)))
	_, err = removed.asks(bridge, serviceSync, struct{}{})
	if leaves[1].gets(secret); err == nil || len(answer.Standing) > 0 || len(answer.Verdict) == 0 || removed.log.View().Has(secret.Ref()) {
		t.Fatalf("sync: %v; answer: %v", err, answer)
	}

	// Nor is there a stock gossipsub to name its topics.
	conn := outsider.h.p2p.Conn(bridge.key())
	if _, err := outsider.h.p2p.NewStream(t.Context(), conn.RemotePeer(), "/meshsub/1.1.0", "/meshsub/1.2.0", "/floodsub/1.0.0"); err == nil {
		t.Fatal("gossipsub answered an outsider")
	}
}

func TestTCPCarriesALinkWhereUDPDoesNot(t *testing.T) {
	t.Parallel()
	bridge, leaf := start(t, "bridge", true).found(), start(t, "leaf", false)
	tcp := slices.DeleteFunc(bridge.h.p2p.Advertised(), p2p.IsQUIC)
	_, err := leaf.h.p2p.Dial(t.Context(), bridge.key(), tcp)
	check(t, err)
	if entry := bridge.gets(leaf.joins(bridge).says("over TCP")); entry.Via != eventstore.Gossip || p2p.IsQUIC(leaf.h.p2p.Conn(bridge.key()).RemoteMultiaddr()) {
		t.Fatal("it did not come by gossip over TCP")
	}
}
