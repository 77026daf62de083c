package reach

import (
	"bytes"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"idrelay/chain"
)

var groupID = chain.ID{1}

func signer(n byte) *chain.Signer { return chain.NewSigner([32]byte(bytes.Repeat([]byte{n}, 32))) }

func signed(n Note) []byte {
	n.Sign(signer(1), groupID)
	return n.Bytes()
}

func TestEachLimitIsExact(t *testing.T) {
	padded := func(n int) Note { return Note{Addrs: [][]byte{make([]byte, n)}} }
	for name, limit := range map[string]struct {
		most int
		note func(int) Note
	}{
		"addresses":  {MaxAddrs, func(n int) Note { return Note{Addrs: make([][]byte, n)} }},
		"neighbours": {MaxNeighbours, func(n int) Note { return Note{Neighbours: make([]chain.Key, n)} }},
		"size":       {maxNote - len(signed(padded(1000))) + 1000, padded},
		"offers": {MaxOffers, func(n int) Note {
			offers := map[string][]byte{}
			for i := range n {
				offers[strconv.Itoa(i)] = nil
			}
			return Note{Offers: offers}
		}},
	} {
		for over, want := range []error{nil, chain.ErrMalformed} {
			if _, err := Parse(signed(limit.note(limit.most + over))); !errors.Is(err, want) {
				t.Errorf("%s, %d over the limit: %v", name, over, err)
			}
		}
	}
}

func TestANoteWithAnyBitFlippedIsRefused(t *testing.T) {
	data := vectors()[0].Note
	for bit := range 8 * len(data) {
		spoiled := bytes.Clone(data)
		spoiled[bit/8] ^= 1 << (bit % 8)
		if n, err := Parse(spoiled); err == nil && n.Verify(groupID) == nil {
			t.Errorf("accepted with bit %d flipped", bit)
		}
	}
}

// table reads "ab" as a link that both ends claim, and "a>b" as one that only a does.
func table(links string) Table {
	t := Table{}
	claim := func(from, to byte) {
		if t[chain.Key{from}] == nil {
			t[chain.Key{from}] = new(Note)
		}
		n := t[chain.Key{from}]
		n.Neighbours = append(n.Neighbours, chain.Key{to})
		slices.SortFunc(n.Neighbours, chain.Key.Compare)
	}
	for link := range strings.FieldsSeq(links) {
		if claim(link[0], link[len(link)-1]); len(link) == 2 {
			claim(link[1], link[0])
		}
	}
	return t
}

func TestRoutes(t *testing.T) {
	for _, c := range []struct {
		name, links string
		maxBridges  int
		penalty     map[chain.Key]int
		want        map[rune]string
	}{
		{"a line ends at the cap", "ab bc cd de", 2, nil, map[rune]string{'b': "", 'c': "b", 'd': "bc"}},
		{"one end's word is no link", "ab b>c d>b", 4, nil, map[rune]string{'b': ""}},
		{"a neighbour needs no note", "a>b", 4, nil, map[rune]string{'b': ""}},
		{"a tie goes to the lower key", "ab ac bd cd", 4, nil, map[rune]string{'b': "", 'c': "", 'd': "b"}},
		{"a penalty buys a detour", "ab ac be cd de", 4, map[chain.Key]int{{'b'}: 5}, map[rune]string{'b': "", 'c': "", 'd': "c", 'e': "cd"}},
		{"but not beyond the cap", "ab ac be cd de", 1, map[chain.Key]int{{'b'}: 5}, map[rune]string{'b': "", 'c': "", 'd': "c", 'e': "b"}},
	} {
		notes, self, got := table(c.links), chain.Key{'a'}, map[rune]string{}
		for member, via := range notes.Routes(self, notes[self].Neighbours, c.maxBridges, c.penalty) {
			var bridges []byte
			for _, bridge := range via {
				bridges = append(bridges, bridge[0])
			}
			got[rune(member[0])] = string(bridges)
		}
		if !maps.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestALinkNeedsBothEnds(t *testing.T) {
	notes := table("ab b>c")
	if a, b, c := (chain.Key{'a'}), (chain.Key{'b'}), (chain.Key{'c'}); !notes.Linked(a, b) || notes.Linked(b, c) || notes.Linked(c, b) {
		t.Error("only a and b are linked")
	}
}
