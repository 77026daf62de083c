package group

import "idrelay/chain"

// A Capability is something that a peer may be allowed to do. The zero value is allowed to nobody.
type Capability struct{ level level }

type level uint8

const (
	carrying level = iota + 1
	reading
	administering
)

// The capabilities.
var (
	// Carry is to hold and pass on the group's events, streams, packets and files, which needs no sight of what is in them.
	Carry = Capability{carrying}
	// Read is to be handed what members say: frames, calls' keys and apps' streams.
	Read = Capability{reading}
	// Administer is to invite, to remove and to change settings.
	Administer = Capability{administering}
)

// May reports whether a peer has a capability. Every decision to serve, link with or trust a peer comes down to it.
func (s *State) May(peer chain.Key, c Capability) bool {
	t := s.Member(peer)
	switch {
	case t == nil:
		return false
	case c.level == administering:
		return t.Role == Founder || t.Role == Admin
	}
	return c.level == carrying || c.level == reading
}
