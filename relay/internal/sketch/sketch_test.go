package sketch

import (
	"errors"
	"slices"
	"testing"

	"idrelay/chain"
	"idrelay/chain/vectortest"
)

func numbered(from, to int) (refs []chain.Ref) {
	for i := from; i < to; i++ {
		refs = append(refs, chain.Ref{ID: chain.ID{byte(i >> 8), byte(i)}})
	}
	return refs
}

func TestCostFollowsTheDifference(t *testing.T) {
	for _, members := range []int{200, 10_000} {
		for _, differing := range []int{0, 1, 5, 20, members / 10} {
			ours, theirs := numbered(0, members), numbered(differing, members+differing)
			sent, found := 0, false
			for _, width := range Widths(members) {
				s := Of(Salt{byte(width >> 3)}, width, ours)
				absent, ok, err := s.Absent(theirs)
				if sent, found = sent+len(s), ok; err != nil || ok && !slices.Equal(absent, theirs[members-differing:]) || !ok && absent != nil {
					t.Fatalf("%d of %d: got %d, %v", differing, members, len(absent), err)
				} else if ok {
					break
				}
			}
			if !found || sent > 400+150*differing {
				t.Errorf("%d of %d: found %t, in %d bytes", differing, members, found, sent)
			}
		}
	}
	if widths := Widths(8); widths != nil {
		t.Errorf("a few tips are not worth sketches of %v", widths)
	}
}

func TestVectors(t *testing.T) {
	type vector struct {
		Name    string         `json:"name"`
		Refusal string         `json:"refusal,omitempty"`
		Sketch  vectortest.Hex `json:"sketch"`
		Of      []chain.ID     `json:"of,omitempty"`
		Against []chain.ID     `json:"against,omitempty"`
		Absent  []chain.ID     `json:"absent,omitempty"`
		Narrow  bool           `json:"narrow,omitempty"`
	}
	ids := func(refs []chain.Ref) (ids []chain.ID) {
		for _, ref := range refs {
			ids = append(ids, ref.ID)
		}
		return ids
	}
	of := numbered(0, 5)
	made := func(width int) vectortest.Hex { return vectortest.Hex(Of(Salt{1, 2, 3, 4, 5, 6, 7, 8}, width, of)) }
	for _, v := range vectortest.Pinned(t, "sketches.json", []vector{
		{Name: "the same tips", Sketch: made(1), Of: ids(of), Against: ids(of)},
		{Name: "two differ on each side", Sketch: made(3), Of: ids(of), Against: ids(numbered(2, 7)), Absent: ids(numbered(5, 7))},
		{Name: "too narrow", Sketch: made(1), Of: ids(of), Against: ids(numbered(2, 7)), Narrow: true},
		{Name: "only a salt", Refusal: "malformed", Sketch: made(1)[:saltSize]},
		{Name: "rows of unequal width", Refusal: "malformed", Sketch: made(2)[:size(2)-cellSize]},
	}) {
		var against []chain.Ref
		for _, id := range v.Against {
			against = append(against, chain.Ref{ID: id})
		}
		absent, ok, err := Sketch(v.Sketch).Absent(against)
		if errors.Is(err, chain.ErrMalformed) != (v.Refusal != "") || err == nil && ok == v.Narrow || !slices.Equal(ids(absent), v.Absent) {
			t.Errorf("%s: got %v, %t, %v", v.Name, absent, ok, err)
		}
	}
}

func FuzzAbsent(f *testing.F) {
	endless := Of(Salt{}, 2, numbered(0, 1))
	clear(endless[size(2)-2*cellSize:]) // taking its mark out of three rows puts it in the fourth, and back
	f.Add([]byte(endless))
	f.Add([]byte(Of(Salt{}, firstWidth, numbered(0, 12))))
	f.Add(make([]byte, size(mostWidth+1)))
	f.Fuzz(func(t *testing.T, data []byte) {
		if absent, ok, err := Sketch(data).Absent(numbered(2, 12)); !ok && absent != nil || err == nil && len(data) > size(mostWidth) {
			t.Fatalf("got %v, %t, %v", absent, ok, err)
		}
	})
}
