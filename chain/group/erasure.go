package group

import (
	"fmt"
	"slices"

	"idrelay/chain"
)

// KindErase hides a message, or all that a removed member wrote. It is no act, and is never sealed, so that a bridge can free its disk too.
const KindErase = "group.erase"

// An Erasure is the payload of such an event.
type Erasure struct {
	_     struct{} `cbor:",toarray"`
	Basis []chain.Ref
	// Target is the message or, with All, the join of the member or person.
	Target chain.Ref
	All    bool
}

// ParseErasure reports whether an event is an erasure that could have any effect. One that names a message of
// another tenure must cite it, so that the message is linked first on every node, those of the first release included.
func ParseErasure(e *chain.Event) (Erasure, bool) {
	if e.Kind != KindErase {
		return Erasure{}, false
	}
	var er Erasure // only now, since decoding puts it on the heap
	if chain.Decode(e.Payload(), &er) != nil || basis(er.Basis).check() != nil {
		return er, false
	}
	if er.All {
		return er, er.Target == chain.Ref{Tenure: er.Target.ID, ID: er.Target.ID}
	}
	return er, er.Target.Tenure == e.Tenure || slices.Contains(e.After, er.Target)
}

// Erasable reports whether an erasure can apply to an event, as its author signed it.
func (r Rules) Erasable(e *chain.Event) bool {
	if r == Encrypted {
		return e.Kind == chain.KindSealed && e.Expires != 0
	}
	return !chain.Reserved(e.Kind) && chain.MayExpire(e.Kind)
}

// SameAuthor reports whether two tenures are one member's or, in an encrypted group, one person's.
func (s *State) SameAuthor(a, b chain.ID) bool {
	first, second := s.Tenure(a), s.Tenure(b)
	return first != nil && second != nil && first.Person == second.Person && (s.people != nil || first.Author == second.Author)
}

// Erase drafts the erasure of a message. Its author may, and so may the founder and admins.
func (s *State) Erase(by chain.Key, message chain.Ref) (d chain.Draft, err error) {
	er := Erasure{Target: message}
	if t := s.Member(by); t == nil || !s.SameAuthor(t.ID, message.Tenure) {
		er.Basis, err = s.basis(by, "delete someone else's message")
	}
	return chain.Draft{Kind: KindErase, Payload: chain.Encode(er)}, err
}

// EraseAll drafts the erasure of all the messages of someone who has been removed.
func (s *State) EraseAll(by chain.Key, t *Tenure) (chain.Draft, error) {
	id := t.ID
	if s.people != nil {
		id = t.Person
	}
	on, err := s.basis(by, "erase a member's messages")
	if _, removed := s.TenuresUnder(id); err == nil && !removed {
		err = fmt.Errorf("%q has not been removed", t.Name)
	}
	return chain.Draft{Kind: KindErase, Payload: chain.Encode(Erasure{Basis: on, Target: chain.Ref{Tenure: id, ID: id}, All: true})}, err
}

// TenuresUnder returns those that an erasure of All covers, and whether their member is removed, without which it has no effect.
func (s *State) TenuresUnder(join chain.ID) (tenures []chain.ID, removed bool) {
	if s.people == nil {
		t := s.Tenure(join)
		return []chain.ID{join}, t != nil && len(t.removals) > 0
	}
	p := s.people.Person(join)
	if p == nil {
		return nil, false
	}
	for _, d := range p.Devices() {
		tenures = append(tenures, d.ID)
	}
	return tenures, p.Removed()
}

// Erases reports whether a counted erasure of a tenure's has the right to its effect.
// It must also be one of each list of tips, or a chain ancestor of one.
func (s *State) Erases(by chain.ID, er Erasure) (limits [][]chain.Ref, ok bool) {
	switch {
	case !er.All && s.SameAuthor(by, er.Target.Tenure):
		return nil, true
	case s.people != nil:
		return s.people.OfficeLimits(by, er.Basis)
	case by == s.id:
		return nil, true
	case len(er.Basis) == 0 || !s.promotes(er.Basis[0].ID, by):
		return nil, false
	}
	if cuts := cutsOf(s.demotionsOf(er.Basis[0].ID)); len(cuts) > 0 {
		limits = append(limits, cuts)
	}
	return limits, true
}
