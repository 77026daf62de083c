package relay

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p/core/network"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/eventstore"
	"idrelay/relay/internal/feature"
	"idrelay/relay/internal/p2p"
)

func TestLinksAndNotesNameTheFeatures(t *testing.T) {
	bridge, leaves := star(t, "near", "far")
	for _, other := range []*peer{bridge, leaves[1]} {
		if got := leaves[0].topology.featuresOf(other.key()); got != feature.Own {
			t.Errorf("%s can do %b", other.name, got)
		}
	}
	if got := bridge.topology.featuresOf(leaves[0].key()); got != feature.Own {
		t.Errorf("the link's opener can do %b", got)
	}
}

func TestGossipOfALaterVersionKeepsWhatIsUnderstoodAndGoesNoFurther(t *testing.T) {
	bridge, leaves := star(t, "author", "far")
	author := leaves[0]
	understood := author.next(author.signer, "understood")
	later := bytes.Replace(chain.Append(nil, author.follows(understood.Ref(), author.signer, "later")), []byte{0x8f, 1}, []byte{0x8f, 2}, 1)
	records := slices.Concat(chain.Append(nil, understood), later)
	author.gossips(append(binary.BigEndian.AppendUint32(nil, uint32(len(records))), records...))
	bridge.gets(understood)
	leaves[1].gets(understood)
	if bridge.dropsOf("later_version") != 1 || bridge.dropsOf("invalid_data")+leaves[1].dropsOf("later_version") > 0 {
		t.Fatalf("the bridge dropped %v", bridge.drops)
	}
}

func TestHandOverWaitsForAViewThatHoldsTheLatestWrite(t *testing.T) {
	p := start(t, "alone", false).found()
	l := &link{g: p.Group}
	stale := p.log.View().Digest()
	p.says("not handed over")
	if p.syncer.compare(l, stale); p.handover.shared.Load() >= p.handover.written.Load() {
		t.Fatal("an old digest stands for a new event")
	}
	if p.syncer.compare(l, p.log.View().Digest()); p.handover.shared.Load() < p.handover.written.Load() {
		t.Fatal("the current digest does not")
	}
}

// rewriting changes some bytes of what is written to a stream.
type rewriting struct {
	network.Stream
	old, replacement []byte
}

func (r rewriting) Write(p []byte) (int, error) {
	return r.Stream.Write(bytes.ReplaceAll(p, r.old, r.replacement))
}

func TestSyncKeepsWhatComesBeforeALaterVersion(t *testing.T) {
	founder, leaves := star(t, "outdated")
	outdated := leaves[0]
	draft, err := founder.state().Set(founder.key(), group.MinVersion, 2)
	check(t, err)
	setting, err := chain.Compose(founder.next(founder.signer, "").Header, draft)
	check(t, err)
	founder.signer.SignEvents(setting)
	later := founder.follows(setting.Ref(), founder.signer, "of version 2")
	record := chain.Append(nil, later)
	founder.h.p2p.SetStreamHandler(p2p.ProtocolID, func(s network.Stream) {
		founder.h.handleStream(s.Conn(), rewriting{unpacking{s}, record, bytes.Replace(record, []byte{0x8f, 1}, []byte{0x8f, 2}, 1)})
	})
	check(t, founder.log.Take(t.Context(), &eventstore.Source{}, setting, later))

	outdated.gets(setting)
	outdated.await("word of the newer member", func() bool { return slices.Equal(outdated.Newer(), []chain.Key{founder.key()}) })
	if _, err := outdated.log.Commit(t.Context(), message("still here")); err == nil || !strings.Contains(err.Error(), "upgrade idrelay") {
		t.Fatalf("writing gives %v", err)
	}
	if outdated.dropsOf("invalid_data") > 0 {
		t.Fatal("the newer member was blamed")
	}
}

func TestAJoinerWhoseAdmissionFollowsALaterVersionIsToldToUpgrade(t *testing.T) {
	t.Parallel()
	founder, joiner := start(t, "founder", true).found(), start(t, "joiner", false)
	record := chain.Append(nil, founder.says("of version 2"))
	founder.h.p2p.SetStreamHandler(p2p.ProtocolID, func(s network.Stream) {
		founder.h.handleStream(s.Conn(), rewriting{unpacking{s}, record, bytes.Replace(record, []byte{0x8f, 1}, []byte{0x8f, 2}, 1)})
	})
	_, ticket, err := founder.Invite(t.Context(), 1, time.Now().Add(time.Hour))
	check(t, err)
	g, err := joiner.h.Join(t.Context(), ticket, joiner.name, nil)
	if err == nil || !strings.Contains(err.Error(), "upgrade idrelay") || !slices.Equal(g.Newer(), []chain.Key{founder.key()}) {
		t.Fatalf("joining gives %v", err)
	}
}
