package media

import (
	"bytes"
	"slices"
	"testing"

	"idrelay/chain"
	"idrelay/chain/vectortest"
)

type venueVector struct {
	Name    string         `json:"name"`
	Refusal string         `json:"refusal,omitempty"`
	Circle  chain.Circle   `json:"circle,omitzero"`
	Content vectortest.Hex `json:"content"`
	Call    string         `json:"call,omitempty"`
	Room    string         `json:"room,omitempty"`
}

func venueVectors() []venueVector {
	v := venue{Name{Text: "standup"}, [24]byte{7: 1, 23: 2}}
	private := venue{Name{chain.Circle{{1}, {2}}, "@"}, v.salt}
	content := v.encode()
	return []venueVector{
		{Name: "a call", Content: content, Call: v.name.Text, Room: v.room()},
		{Name: "a call in a circle", Circle: private.name.Circle, Content: private.encode(), Call: "@", Room: private.room()},
		{Name: "no salt", Refusal: "malformed", Content: venue{name: v.name}.encode()},
		{Name: "no name", Refusal: "malformed", Content: venue{salt: v.salt}.encode()},
		{Name: "not padded", Refusal: "malformed", Content: content[:32]},
		{Name: "not padded with zeros", Refusal: "malformed", Content: slices.Concat(content[:len(content)-1], []byte{1})},
		{Name: "a name of 65 bytes", Refusal: "malformed", Content: slices.Concat(content[:24], []byte{65}, content[25:])},
	}
}

func TestVenueVectors(t *testing.T) {
	for _, want := range vectortest.Pinned(t, "venues.json", venueVectors()) {
		if v, ok := parseVenue(want.Circle, want.Content); ok != (want.Refusal == "") || ok && (v.name.Text != want.Call || v.room() != want.Room) {
			t.Errorf("%s: %+v, %t", want.Name, v, ok)
		}
	}
}

func FuzzVenue(f *testing.F) {
	for _, v := range venueVectors() {
		f.Add([]byte(v.Content))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		if v, ok := parseVenue(chain.Circle{}, content); ok && (!bytes.Equal(v.encode(), content) || checkName(v.room()) != nil || v.room() == v.name.Text) {
			t.Fatalf("took %+v", v)
		}
	})
}
