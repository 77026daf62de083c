// Package rooms says which conversation a name stands for, and what to call each.
//
// Names are free, so two channels may share one. An address tells them apart:
//
//	plans               the private channel of that name if there is one, or else the public one
//	plans~public        the public one
//	plans~private       the private one
//	plans~3fa94c01be77  one of several private ones
//	@WHO                a direct conversation
//
// Any other text with a ~, or with a leading @, is refused: it is likelier a slip than a new public channel.
// In an open group every name is a public channel's, as it stands.
package rooms

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"idrelay/chain"
	"idrelay/chain/people"
	"idrelay/eventstore"
	"idrelay/node/internal/names"
)

const (
	// Default is always public.
	Default = "general"
	// Direct is the name of every direct conversation, and begins its address.
	Direct = "@"
)

var suffixed = regexp.MustCompile(`(?si)^(.*)~(public|private|[0-9a-f]{12})$`)

// A Room is one conversation. Its circle is zero if it is public.
type Room struct {
	_      struct{} `cbor:",toarray"`
	Circle chain.Circle
	Name   string
}

// Of returns an entry's room, under the name that its author gave. Atlas.Room gives the name to show.
func Of(e eventstore.Entry) Room { return Room{Circle: e.Circle, Name: string(e.Channel)} }

// Public reports whether all the group's readers are in the room.
func (r Room) Public() bool { return r.Circle == chain.Circle{} }

// Key returns what all the events of a room share.
func (r Room) Key() Room {
	if r.Public() {
		return Room{Name: names.Key(r.Name)}
	}
	return Room{Circle: r.Circle}
}

// An Atlas is one person's map of a group's rooms. It never changes, and is nil in an open group.
type Atlas struct {
	// Self is nil until the node's own join has come.
	Self *people.Person
	// Private holds the private channels that have ever listed Self. One has no name until its description can be opened.
	Private []Room

	state     *people.State
	described map[chain.Circle]description
	byLook    map[string][]Room
	// once holds the looks of all the names that have been a private channel's, even one that no longer counts.
	once map[string]bool
}

// Plain reports whether a name can stand alone as the address of a private channel.
func Plain(name string) bool {
	look := names.ChannelLook(name)
	return look != "" && look != defaultLook && !isAddress(look) && utf8.ValidString(name) // JSON would make another name of it
}

var defaultLook = names.ChannelLook(Default)

func isAddress(look string) bool {
	return strings.HasPrefix(look, Direct) || strings.Contains(look, "~")
}

func suffix(c chain.Circle) string { return c[0].String()[:12] }

// Room returns the room that an event is in.
func (a *Atlas) Room(c chain.Circle, channel string) Room {
	switch {
	case c.IsPair():
		channel = Direct
	case c != chain.Circle{} && a != nil:
		channel = a.described[c].name
	}
	return Room{Circle: c, Name: channel}
}

// KeepMs returns how long a room that is not public keeps its messages, or 0 for ever.
func (a *Atlas) KeepMs(c chain.Circle) uint64 { return a.described[c].keepMs }

// In reports whether Self reads a room now.
func (a *Atlas) In(r Room) bool { return a.Self != nil && a.state.In(r.Circle, a.Self) }

// Partner returns the one in a direct conversation who is not the given person, if there is another.
func Partner(c chain.Circle, person chain.ID) chain.ID {
	if c[0] == person {
		return c[1]
	}
	return c[0]
}

// Address returns the shortest text that Resolve takes for a room.
func (a *Atlas) Address(r Room) string {
	switch {
	case a == nil || r.Public() && r.Name == Default:
	case r.Public():
		if look := names.ChannelLook(r.Name); isAddress(look) || a.once[look] {
			return r.Name + "~public"
		}
	case r.Circle.IsPair() && a.Self != nil:
		return Direct + Partner(r.Circle, a.Self.ID).String()
	case !Plain(r.Name) || !slices.Equal(a.byLook[names.ChannelLook(r.Name)], []Room{r}):
		return r.Name + "~" + suffix(r.Circle)
	}
	return r.Name
}

// Pinned returns the address of a private channel that no name, its own or another's, can change.
func Pinned(r Room) string { return "~" + suffix(r.Circle) }

// Shared is the error for a bare name that fits several rooms, or that did.
type Shared struct{ error }

// Resolve returns the room of an address. A name that has ever passed for a private channel's never gives a public one.
func (a *Atlas) Resolve(address string, person func(who string) (chain.ID, error)) (Room, error) {
	if a == nil || address == Default {
		return Room{Name: address}, nil
	}
	name, which := address, ""
	if parts := suffixed.FindStringSubmatch(names.Key(address)); parts != nil {
		name, which = parts[1], strings.ToLower(strings.ToUpper(parts[2])) // both, to fold as the pattern does
	} else if who, direct := strings.CutPrefix(strings.TrimLeft(names.Key(address), "#"), Direct); direct {
		other, err := person(who)
		if err != nil || a.Self == nil {
			return Room{}, cmp.Or(err, people.ErrNotAllowed)
		}
		return Room{Circle: chain.Pair(a.Self.ID, other), Name: Direct}, nil
	}
	if which == "public" {
		return Room{Name: cmp.Or(name, Default)}, nil
	}
	look := names.ChannelLook(name)
	found := a.byLook[look]
	if which != "" && which != "private" {
		found = slices.DeleteFunc(slices.Clone(a.Private), func(r Room) bool { return suffix(r.Circle) != which })
	}
	switch {
	case which == "" && isAddress(look):
		return Room{}, fmt.Errorf("%q is neither @WHO, NAME~private nor an address from [Group.Conversations]; for a public channel of that name, say %q", address, address+"~public")
	case which == "" && !a.once[look]:
		return Room{Name: name}, nil
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return Room{}, Shared{fmt.Errorf("several private channels go by %q; say which:%s", name, a.choices(found))}
	case which == "":
		return Room{}, Shared{fmt.Errorf("the private channel %q no longer counts; for the public one of that name, say %q", name, name+"~public")}
	}
	return Room{}, fmt.Errorf("%w called %q; see [Group.Conversations]", ErrNoPrivate, address)
}

// ErrNoPrivate is for an address that only a private channel could have.
var ErrNoPrivate = errors.New("this node knows no private channel")

// list files the private channels under their names. One that Self made and is in hides those that Self has left.
func (a *Atlas) list(circles []chain.Circle) {
	a.byLook = map[string][]Room{}
	for _, c := range circles {
		r := a.Room(c, "")
		if a.Private = append(a.Private, r); Plain(r.Name) {
			look := names.ChannelLook(r.Name)
			a.byLook[look] = append(a.byLook[look], r)
		}
	}
	for look, all := range a.byLook {
		if len(all) == 1 {
			continue
		}
		if in := slices.DeleteFunc(slices.Clone(all), func(r Room) bool { return !a.In(r) }); len(in) == 1 && a.state.Maker(in[0].Circle) == a.Self {
			a.byLook[look] = in
		}
	}
}

func (a *Atlas) choices(rooms []Room) (lines string) {
	for _, r := range rooms {
		lines += fmt.Sprintf("\n  %q, made by %q", a.Address(r), a.state.Maker(r.Circle).Name)
		if !a.In(r) {
			lines += ", which you are no longer in"
		}
	}
	return lines
}
