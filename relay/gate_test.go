package relay

import (
	"bytes"
	"crypto/rand"
	"slices"
	"testing"

	"idrelay/chain"
	"idrelay/eventstore"
	"idrelay/relay/internal/envelope"
)

func pack(events ...*chain.Event) []byte { return envelope.Pack(events)[0] }

func (p *peer) gossips(data []byte) {
	p.Helper()
	check(p.T, p.topic.Publish(p.Context(), data))
}

// hearsNothingBefore checks that no envelope reached p before a message that the bridge writes now.
func (p *peer) hearsNothingBefore(bridge *peer) {
	p.Helper()
	if entry := p.gets(bridge.says("marker")); entry.Via != eventstore.Gossip {
		p.Fatal("the marker did not come by gossip, so it proves nothing")
	}
	if waiting := p.log.Waiting(); waiting+p.dropsOf("invalid_data")+p.dropsOf("author_not_a_member") > 0 {
		p.Fatalf("something was forwarded: %d waiting, drops %v", waiting, p.drops)
	}
}

func TestBadEventsStopAtTheGateAndSuppressNothing(t *testing.T) {
	inPlain := func(good []byte, author *peer) []byte { return envelope.Plain(author.log.ID(), good) }
	for name, spoil := range map[string]func(good []byte, author, liar *peer) []byte{
		"altered plain payload": func(good []byte, author, _ *peer) []byte {
			return bytes.Replace(inPlain(good, author), []byte("real"), []byte("fake"), 1)
		},
		"plain, but marked as packed": func(good []byte, author, _ *peer) []byte {
			return append([]byte{0x80}, inPlain(good, author)[1:]...)
		},
		"forged":          func(_ []byte, author, liar *peer) []byte { return pack(author.next(liar.signer, "the real text")) },
		"altered payload": func(good []byte, _, _ *peer) []byte { return bytes.Replace(good, []byte("real"), []byte("fake"), 1) },
		"altered header":  func(good []byte, _, _ *peer) []byte { return bytes.Replace(good, []byte("chat."), []byte("chit."), 1) },
		"truncated":       func(good []byte, _, _ *peer) []byte { return good[:len(good)-1] },
		"of several people": func(_ []byte, author, liar *peer) []byte {
			return pack(author.next(author.signer, "a"), liar.next(liar.signer, "b"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			bridge, leaves := star(t, "author", "liar", "far")
			author, liar, far := leaves[0], leaves[1], leaves[2]
			good := author.next(author.signer, "the real text")
			liar.gossips(spoil(pack(good), author, liar))
			bridge.awaitDrop("invalid_data")
			bridge.await("the liar to be cut off", func() bool { return len(bridge.Routes()) == 2 })
			far.hearsNothingBefore(bridge)

			author.gossips(pack(good))
			if entry := far.gets(good); entry.Via != eventstore.Gossip || string(entry.Payload()) != "the real text" {
				t.Fatalf("got %q by %d", entry.Payload(), entry.Via)
			}
		})
	}
}

func TestEventsOfNonMembersAreNotForwarded(t *testing.T) {
	bridge, leaves := star(t, "removed", "accomplice", "far")
	removed, accomplice, far := leaves[0], leaves[1], leaves[2]
	backDated := removed.next(removed.signer, "from a removed member")
	far.gets(bridge.removes(removed))
	stranger := start(t, "stranger", false)
	stranger.Group = bridge.Group
	unknown := stranger.follows(chain.Ref{Tenure: chain.ID{1}, ID: chain.ID{1}}, stranger.signer, "from nobody")

	accomplice.gossips(pack(backDated))
	accomplice.gossips(pack(unknown))
	bridge.await("both to be held", func() bool { return bridge.dropsOf("author_not_a_member") == 2 })
	far.hearsNothingBefore(bridge)
	if bridge.log.View().Has(backDated.Ref()) || bridge.dropsOf("invalid_data") > 0 {
		t.Fatal("it was linked, or the carrier was blamed for what needs context")
	}
}

func TestHopRecordsNeverDecideAcceptance(t *testing.T) {
	bridge, leaves := star(t, "author", "far")
	author, far := leaves[0], leaves[1]
	garbage := func(n int) []byte {
		b := make([]byte, n)
		_, _ = rand.Read(b)
		return b
	}
	const record = 136
	self := bridge.key()
	for _, c := range []struct {
		name      string
		hops      []byte
		kept      int
		forwarded bool
	}{
		{"stripped", nil, 0, true},
		{"garbled", garbage(77), 0, true},
		{"huge and garbled", garbage(500_001), 0, true},
		{"forged", garbage(2 * record), 2, true},
		{"at the cap", garbage(4 * record), 4, false},
		{"far too many", garbage(100 * record), 16, false},
		{"naming the bridge", slices.Concat(self[:], garbage(record-len(self))), 1, false},
	} {
		e := author.next(author.signer, c.name)
		author.gossips(append(pack(e), c.hops...))
		near := bridge.gets(e)
		if hops := Hops(near); near.Via != eventstore.Gossip || len(hops) != c.kept || slices.ContainsFunc(hops, func(h Hop) bool { return h.Verified }) {
			t.Fatalf("%s: the bridge got it by %d with hops %v", c.name, near.Via, hops)
		}
		entry := far.gets(e)
		if hops := Hops(entry); (entry.Via == eventstore.Gossip) != c.forwarded || c.forwarded && (len(hops) != c.kept+1 || !hops[c.kept].Verified) {
			t.Fatalf("%s: the far side got it by %d with hops %v", c.name, entry.Via, hops)
		}
		author.gets(e)
	}
	if bridge.dropsOf("invalid_data") > 0 {
		t.Fatal("the author was blamed")
	}
}

func TestTheGateForwardsWithoutWaitingForAMissingPrev(t *testing.T) {
	bridge, leaves := star(t, "author", "far")
	author, far := leaves[0], leaves[1]
	first := author.next(author.signer, "first")
	second := author.follows(first.Ref(), author.signer, "second")
	author.gossips(pack(second))
	author.gossips(pack(first))
	if a, b := far.gets(first), far.gets(second); b.Via != eventstore.Gossip || a.Cursor > b.Cursor {
		t.Fatalf("got them by %d and %d, at %d and %d", a.Via, b.Via, a.Cursor, b.Cursor)
	}
	bridge.gets(second)
}
