package rooms

import (
	"errors"
	"strings"
	"testing"
	"unicode/utf8"

	"idrelay/chain"
	"idrelay/node/internal/names"
)

// Any member chooses the names, and a bot answers to whatever address an entry has.
func FuzzAddress(f *testing.F) {
	for _, name := range []string{"plans", "#Plans", " plans ", "general", "General", "@bo", "plans~public", "plans~PRIVATE", "a~b", "~", "'", "cafe\u0301", "\xff"} {
		f.Add(name, "plans")
		f.Add("plans", name)
		f.Add(name, name)
	}
	nobody := func(string) (chain.ID, error) { return chain.ID{}, errors.New("nobody") }
	f.Fuzz(func(t *testing.T, private, public string) {
		circle := chain.Circle{{0x3f, 0xa9}}
		a := &Atlas{described: map[chain.Circle]description{circle: {name: private}}, once: map[string]bool{}}
		a.list([]chain.Circle{circle})
		for look := range a.byLook {
			a.once[look] = true
		}
		rooms := []Room{a.Room(circle, "")}
		if utf8.ValidString(public) && strings.TrimSpace(public) != "" {
			rooms = append(rooms, Room{Name: public})
		}
		for _, r := range rooms {
			address := strings.ToValidUTF8(a.Address(r), "\ufffd") // as JSON does
			if got, err := a.Resolve(address, nobody); err != nil || got.Key() != r.Key() {
				t.Fatalf("%+v has the address %q, which gives %+v, %v", r, address, got, err)
			}
		}
		got, err := a.Resolve(public, nobody)
		if err == nil && got.Public() && Plain(private) && names.ChannelLook(public) == names.ChannelLook(private) {
			t.Fatalf("%q passes for the private channel %q, and gives a public one", public, private)
		}
	})
}
