package chain

import (
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/oasisprotocol/curve25519-voi/primitives/ed25519"
)

const (
	// minShare is the least work worth handing to another core.
	minShare = 32
	// The library verifies fewer signatures than cheapBatch by a method that allocates five times as much. That pays only with cores to spare.
	cheapBatch = 96
)

// SignEvents signs events that came from Compose, on all cores.
func (s *Signer) SignEvents(events ...*Event) {
	spread(events, minShare, func(share []*Event) bool {
		for _, e := range share {
			e.Signature = s.Sign(domainEvent, e.ID[:])
		}
		return true
	})
}

// Verify checks the events' signatures in batches, on all cores. The error
// names the first event that fails.
func Verify(events ...*Event) error {
	least := cheapBatch
	if runtime.GOMAXPROCS(0) > 2 {
		least = minShare
	}
	if len(events) > 1 && spread(events, least, verifyBatch) {
		return nil
	}
	for _, e := range events {
		if !e.Author.Verify(domainEvent, e.ID[:], e.Signature) {
			return fmt.Errorf("event %s: %w", e.ID, ErrSignature)
		}
	}
	return nil
}

var batchVerifiers = sync.Pool{New: func() any { return ed25519.NewBatchVerifier() }}

func verifyBatch(events []*Event) bool {
	batch := batchVerifiers.Get().(*ed25519.BatchVerifier)
	defer func() { batchVerifiers.Put(batch.Reset()) }()
	message := domainEvent.Prefix(make([]byte, 0, 64))
	for _, e := range events {
		expandedKeys.AddWithOptions(batch, e.Author[:], append(message, e.ID[:]...), e.Signature[:], verifyRules)
	}
	return batch.VerifyBatchOnly(nil)
}

// spread divides events among the cores and reports whether work held for all.
func spread(events []*Event, least int, work func([]*Event) bool) bool {
	shares := min(runtime.GOMAXPROCS(0), len(events)/least)
	if shares < 2 {
		return work(events)
	}
	results := make([]bool, shares)
	var wg sync.WaitGroup
	for i := range shares {
		wg.Go(func() { results[i] = work(events[i*len(events)/shares : (i+1)*len(events)/shares]) })
	}
	wg.Wait()
	return !slices.Contains(results, false)
}
