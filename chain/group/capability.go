package group

import "idrelay/chain"

// A Capability is something that a peer may be allowed to do. The zero value is allowed to nobody.
type Capability struct {
	level  level
	circle chain.Circle
}

type level uint8

const (
	carrying level = iota + 1
	reading
	administering
)

// The capabilities.
var (
	// Carry is to hold and pass on the group's events, streams, packets and files, which needs no sight of what is in them.
	Carry = Capability{level: carrying}
	// Read is to be handed what members say: frames, calls' keys and apps' streams.
	Read = Capability{level: reading}
	// Administer is to invite, to remove and to change settings.
	Administer = Capability{level: administering}
)

// ReadIn is Read for what is said in one circle of an encrypted group.
func ReadIn(c chain.Circle) Capability { return Capability{reading, c} }

// May reports whether a peer has a capability. Every decision to serve, link with or trust a peer comes down to it.
func (s *State) May(peer chain.Key, c Capability) bool {
	t := s.Member(peer)
	switch {
	case t == nil:
		return false
	case c.level == administering:
		return t.Role == Founder || t.Role == Admin
	case c.level == reading && s.people != nil:
		return s.people.In(c.circle, s.people.Person(t.Person))
	}
	return c.level == carrying || c == Read
}
