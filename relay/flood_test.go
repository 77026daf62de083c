package relay

import (
	"crypto/rand"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"idrelay/chain"
	"idrelay/relay/internal/p2p"
)

// checkHeap fails if all of a test's nodes together keep as much as the flood that each was sent.
// Gossipsub and Badger hold on to recent bytes for a few seconds.
func checkHeap(t *testing.T) {
	t.Helper()
	var memory runtime.MemStats
	for began := time.Now(); time.Since(began) < patience; {
		runtime.GC()
		if runtime.ReadMemStats(&memory); memory.HeapAlloc < 160<<20 {
			return
		}
	}
	t.Fatalf("%d MiB of heap", memory.HeapAlloc>>20)
}

func TestAFloodingMemberStarvesNobodyAndCanBeRemoved(t *testing.T) {
	bridge, leaves := star(t, "flooder", "near", "far")
	flooder, near, far := leaves[0], leaves[1], leaves[2]
	conn, tenure := flooder.h.p2p.Conn(bridge.key()), flooder.state().Member(flooder.key()).ID
	for range 2 * bridge.syncer.serving.each {
		s, err := flooder.h.open(t.Context(), conn, preface{Tag: flooder.tag, Service: serviceSync})
		check(t, err)
		defer func() { _ = s.Close() }()
	}
	bridge.awaitDrop("too_many_syncs")

	filler := strings.Repeat("x", 60_000)
	for round := range 100 {
		for range 32 { // each follows an event that does not exist
			orphan := chain.Ref{Tenure: tenure, Seq: 1 << 20}
			_, _ = rand.Read(orphan.ID[:])
			flooder.gossips(pack(flooder.follows(orphan, flooder.signer, filler)))
		}
		flooder.says(filler)
		flooder.notes.publish()
		far.gets(near.says(fmt.Sprint("through the flood ", round)))
	}
	bridge.awaitDrop("waiting_pool_full")
	far.gets(bridge.removes(flooder))
	bridge.await("the flooder to be cut off", func() bool { return len(bridge.Routes()) == 2 })
	check(t, flooder.h.Close())
	far.gets(near.says("after"))
	checkHeap(t)
}

func TestACrowdOfOutsidersStarvesNobody(t *testing.T) {
	bridge, leaves := star(t, "near", "far")
	var crowd sync.WaitGroup
	for range 12 {
		outsider := start(t, "outsider", false)
		conn, err := outsider.h.p2p.Dial(t.Context(), bridge.key(), p2p.DecodeAddrs(p2p.EncodeAddrs(bridge.h.p2p.Advertised(), 4)))
		check(t, err)
		crowd.Go(func() {
			for range 64 { // each begins a long proof, and never ends it
				if s, err := outsider.h.open(t.Context(), conn, preface{Tag: bridge.tag, Service: serviceMeet}); err == nil {
					_, _ = s.Write(append([]byte{0, 7, 0, 0}, make([]byte, 100_000)...))
					t.Cleanup(func() { _ = s.Close() })
				}
			}
		})
	}
	crowd.Wait()
	bridge.awaitDrop("too_many_strangers")
	leaves[1].gets(leaves[0].says("through the crowd"))

	bridge.h.strangers.mu.Lock()
	defer bridge.h.strangers.mu.Unlock()
	if held := bridge.h.strangers.total; held > 32 {
		t.Fatalf("one address holds %d of the places that joiners need", held)
	}
}
