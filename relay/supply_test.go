package relay

import (
	"bytes"
	"testing"
	"time"

	"idrelay/chain"
	"idrelay/eventstore/blob"
)

func TestASenderThatDoesNotPaceIsRemindedWhileItsBytesCome(t *testing.T) {
	_, leaves := star(t, "sender", "fetcher")
	sender, fetcher := leaves[0], leaves[1]
	ref, release, err := sender.log.Blobs.Add(bytes.NewReader(make([]byte, 2*piecesAhead*blob.PieceSize)))
	check(t, err)
	defer release()
	stream, err := fetcher.Dial(t.Context(), sender.key(), serviceBlob)
	check(t, err)
	defer func() { _ = stream.Close() }()
	d, err := fetcher.log.Blobs.Download(t.Context(), ref)
	check(t, err)
	defer d.Close()

	s := newSupply(stream, false)
	check(t, s.request(blobRequest{Hash: ref.Hash, Size: ref.Size}))
	s.asked = time.Time{}
	_, err = s.answer(nil, blob.TreeSize(ref.Size))
	if check(t, err); len(s.owed) != 1 {
		t.Fatalf("%d reminders were sent", len(s.owed))
	}
	check(t, transfer(s, ref, d, func(uint64) { s.asked = time.Time{} }))
	check(t, d.Finish())
}

func TestAFetchThatFailedAmongOthersWaitsToAskAloneOnce(t *testing.T) {
	sender, leaves := star(t, "fetcher")
	f := leaves[0].NewFetcher(t.Context())
	defer f.Close()
	round := func(company bool) (asked, crowded bool) {
		defer f.Close()
		if company {
			leave, _ := leaves[0].h.fetches.enter(sender.key(), filesAtOnce)
			defer leave()
		}
		_ = f.ask(sender.key(), filesAtOnce, func(*supply) error { asked = true; return chain.ErrMalformed })
		return asked, f.Crowded()
	}
	for i, want := range []struct{ company, asked, crowded bool }{{true, true, true}, {true, false, true}, {false, true, false}, {true, false, false}} {
		if asked, crowded := round(want.company); asked != want.asked || crowded != want.crowded {
			t.Fatalf("round %d: asked %v, crowded %v", i, asked, crowded)
		}
	}
}
