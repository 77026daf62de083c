// Package sources is all that the node's own packages know of getting blobs from other members.
package sources

import (
	"context"
	"maps"
	"slices"
	"time"

	"idrelay/chain"
)

// Patience is how long to wait for a first member to come online, before taking it that none will.
const Patience = 3 * time.Second

// A Mesh is the group's members, as far as this node reaches them.
type Mesh interface {
	// Routes has a key for each member that is online.
	Routes() map[chain.Key][]chain.Key
	// Changed returns a channel that is closed when Routes next changes, or a sync ends.
	Changed() <-chan struct{}
	// Sources returns whom to ask for an author's blob, best first: the author and the neighbours, or everyone.
	Sources(author chain.Key, everyone bool) []chain.Key
	// NewFetcher returns a fetcher whose streams end with ctx.
	NewFetcher(ctx context.Context) Fetcher
}

// A Fetcher puts blobs into the group's store, verified. It is for one goroutine.
type Fetcher interface {
	// Fetch returns blob.ErrMissing if no source has the blob.
	Fetch(ref chain.BlobRef, sources []chain.Key, progress func(have uint64)) error
	// FetchAudits asks for many blobs at once. Those that no source has are no error.
	FetchAudits(refs []chain.BlobRef, sources []chain.Key) error
	// Crowded reports whether, since Close, this node's other transfers have kept a source from having its turn.
	Crowded() bool
	// BrokeOff returns why a source that had begun to answer last stopped, or nil.
	BrokeOff() error
	// Close ends the streams. The fetcher can still be used, and then tries everyone afresh.
	Close()
}

// Online returns the members that are, in order, so that two results can be compared.
func Online(mesh Mesh) []chain.Key {
	return slices.SortedFunc(maps.Keys(mesh.Routes()), chain.Key.Compare)
}
