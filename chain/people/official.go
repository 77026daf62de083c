package people

import (
	"fmt"
	"slices"

	"idrelay/chain"
)

// Basis returns what an official act of this person's would rest on. doing words the refusal.
func (s *State) Basis(by *Person, doing string) ([]chain.Ref, error) {
	switch {
	case by == nil || by.Role != Owner && by.Role != Admin:
		return nil, fmt.Errorf("%w: only the founder and admins can %s; ask one of them", ErrNotAllowed, doing)
	case by.Role == Owner:
		return s.terms[len(s.terms)-1].basis(), nil
	}
	return by.adminOffices()[0].basis(), nil
}

func (s *State) ownersBasis(by *Person, doing string) (basis, error) {
	if by == nil || by.Role != Owner {
		return nil, fmt.Errorf("%w: only the founder can %s", ErrNotAllowed, doing)
	}
	return s.Basis(by, doing)
}

// OpenInvite drafts an invite for whoever holds the secret half of key.
func (s *State) OpenInvite(by *Person, key chain.Key, uses uint32, expires int64, bridge bool) (chain.Draft, error) {
	on, err := s.Basis(by, "invite")
	return draft(KindInvite, &invite{Basis: on, Key: key, Uses: uses, Expires: expires, Bridge: bridge, Seen: s.seen}), err
}

func neverReads(p *Person) error {
	if p.Role == Bridge {
		return fmt.Errorf("%w: %q joined as a bridge, and a bridge never reads", ErrNotAllowed, p.Name)
	}
	return nil
}

// Approve drafts the act that welcomes a person, and lets them back in to the first MaxNamed of some keys.
func (s *State) Approve(by, p *Person, keys []chain.Ref) (chain.Draft, error) {
	on, err := s.Basis(by, "approve someone")
	if err == nil {
		err = neverReads(p)
	}
	return draft(KindApprove, &approval{Basis: on, Person: p.ID, Keys: some(keys)}), err
}

// Promote drafts the act that makes a person an admin.
func (s *State) Promote(by, p *Person) (chain.Draft, error) {
	on, err := s.ownersBasis(by, "promote")
	if err == nil && (p.Role == Owner || p.Role == Admin) {
		err = fmt.Errorf("%q already has the role %s", p.Name, p.Role)
	} else if err == nil {
		err = neverReads(p)
	}
	return draft(KindPromote, &promotion{Basis: on, Person: p.ID}), err
}

// Demote drafts the act that ends one of the ways in which a person is an admin.
func (s *State) Demote(by, p *Person, tips Tips) (chain.Draft, error) {
	on, err := s.ownersBasis(by, "demote")
	if err != nil {
		return chain.Draft{}, err
	}
	if p.Role != Admin {
		return chain.Draft{}, fmt.Errorf("%q is not an admin", p.Name)
	}
	return draft(KindDemote, &demotion{Basis: on, Promotion: p.adminOffices()[0].by.ref, Cut: p.cut(tips)}), nil
}

// Remove drafts the act that ends a person.
func (s *State) Remove(by, p *Person, tips Tips) (chain.Draft, error) {
	on, err := s.Basis(by, "remove a member")
	switch {
	case err != nil:
	case p.Role == Owner:
		err = fmt.Errorf("%w: the founder cannot be removed", ErrNotAllowed)
	case p.Role == Admin:
		_, err = s.ownersBasis(by, "remove an admin")
	}
	b := &removal{Basis: on, Person: p.ID, Cut: p.cut(tips)}
	for _, o := range p.offices {
		if !o.owner && len(o.ends) > 0 && !slices.Contains(b.Demotions, o.ends[0].ref) {
			b.Demotions = some(append(b.Demotions, o.ends[0].ref))
		}
	}
	return draft(KindRemove, b), err
}

// Handover drafts the statement that makes another person the owner.
func (s *State) Handover(by, next *Person, tips Tips) (chain.Draft, error) {
	on, err := s.ownersBasis(by, "hand the group over")
	switch {
	case err != nil:
		return chain.Draft{}, err
	case next == by:
		err = fmt.Errorf("%q is the founder already", by.Name)
	default:
		err = neverReads(next)
	}
	return draft(KindHandover, &handover{Person: by.ID, After: on, Next: next.ID, Cut: by.cut(tips)}), err
}
