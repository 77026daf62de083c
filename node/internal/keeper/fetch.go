package keeper

import (
	"context"
	"errors"
	"time"

	"idrelay/chain"
	"idrelay/eventstore/blob"
	"idrelay/node/internal/marks"
	"idrelay/node/internal/sources"
)

const (
	// nextSourceTime is how long a fetch waits for another member, once one has broken off.
	nextSourceTime = 30 * time.Second
	sourceSpacing  = 500 * time.Millisecond
)

// An UnavailableError says that no member that is online has all of a file.
type UnavailableError struct {
	// BrokeOff is why one that had begun to send it stopped, if any had.
	BrokeOff error
}

func (UnavailableError) Error() string { return "no member that is online has the file" }

// Fetch brings a file to this node, and from then on keeps it here. found is what marks.Fetchable gave, and is not empty.
func (k *Keeper) Fetch(ctx context.Context, found []marks.Reference, progress func(have, size uint64)) error {
	hash := found[0].Hash
	here, _, err := k.Inspect(ctx, hash) // so that a damaged copy is fetched again
	if err != nil {
		return err
	} else if here {
		k.adopt(hash)
	}
	if err := k.download(ctx, found, progress); err != nil {
		return err
	}
	k.adopt(hash)
	k.Forget(hash)
	return nil
}

// adopt makes a file one that the node has for itself, and so takes it out of the Stock. After a failure it stays as it was.
func (k *Keeper) adopt(hash chain.ID) {
	if k.Holdings.AddFile(hash) == nil && k.Holdings.DropKept(hash) == nil {
		k.Stock.remove(stockName{k, hash})
	}
}

// download asks everyone in rounds, until no byte has come for a while.
func (k *Keeper) download(ctx context.Context, found []marks.Reference, progress func(have, size uint64)) error {
	fetcher := k.Mesh.NewFetcher(ctx)
	defer fetcher.Close()
	for giveUp := time.Now().Add(sources.Patience); ; fetcher.Close() {
		for _, r := range found {
			err := fetcher.Fetch(r.BlobRef, k.Mesh.Sources(r.Entry.Author, true), func(have uint64) {
				giveUp = time.Now().Add(nextSourceTime)
				progress(have, r.Size)
			})
			if !errors.Is(err, blob.ErrMissing) {
				return err
			}
		}
		if fetcher.Crowded() && time.Until(giveUp) < sources.Patience {
			giveUp = time.Now().Add(sources.Patience)
		}
		if time.Now().After(giveUp) {
			return UnavailableError{fetcher.BrokeOff()}
		}
		pause(ctx, sourceSpacing, nil)
	}
}
