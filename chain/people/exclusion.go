package people

import (
	"slices"

	"idrelay/chain"
)

const domainSeen chain.Domain = "exclusions"

// An exclusion is an act that may have ended someone's standing. Each calls for new keys.
type exclusion struct {
	act *Act
	of  *Person
}

// A pardon lets a person back in to a key that shuts them out.
type pardon struct {
	key    chain.ID
	person *Person
	// own says that it is the person's own statement.
	own bool
}

func (s *State) gatherExclusions() {
	of, spoke := map[*Act]*Person{}, map[*Act]bool{}
	for _, p := range s.everyone {
		for _, act := range p.removals {
			of[act] = p
		}
		for _, o := range p.offices {
			for _, act := range o.ends {
				of[act] = p
			}
		}
		for _, t := range p.trees() {
			for _, act := range t.used {
				if act.IsStatement() {
					spoke[act] = true
				}
				if p.Admitted && act.Event.Kind != KindEnrol {
					of[act] = p
				}
			}
		}
	}
	var seen []byte
	s.letBack = map[pardon]bool{}
	for _, act := range s.sorted {
		if p := of[act]; p != nil {
			s.exclusions = append(s.exclusions, exclusion{act, p})
			if act.Event.Kind == KindRemove || act.Event.Kind == KindRevoke && p.Role != Bridge {
				seen = append(seen, act.ref.ID[:]...)
			}
		}
		if kind := act.Event.Kind; (kind == KindApprove || kind == KindList || spoke[act]) && s.counted[act.ref.ID] {
			s.gatherPardons(act)
		}
	}
	s.seen = domainSeen.Hash(seen)
}

func (s *State) gatherPardons(act *Act) {
	var people []chain.ID
	var keys []chain.Ref
	switch b := act.body.(type) {
	case *approval:
		people, keys = []chain.ID{b.Person}, b.Keys
	case *list:
		people, keys = b.People, b.Keys
	case *enrolment:
		people, keys = []chain.ID{b.Person}, b.Keys
	case *revocation:
		people, keys = []chain.ID{b.Person}, b.Keys
	}
	for _, key := range keys {
		if c := s.circleOfList(act); c != nil {
			c.pardons[key.ID] = append(c.pardons[key.ID], act)
		} else {
			s.letBack[pardon{key.ID, s.people[people[0]], act.IsStatement()}] = true
		}
	}
}

// Exclusions returns the counted acts that a new key of a circle must depend on, in order of ID.
func (s *State) Exclusions(c chain.Circle) (refs []chain.Ref) {
	private := s.privateOf(c)
	for _, e := range s.exclusions {
		if s.Listed(c, e.of) || private != nil && private.maker == e.of { // a cut of the maker can void a list
			refs = append(refs, e.act.ref)
		}
	}
	if private != nil {
		for _, act := range slices.Concat(private.lists, private.partings) {
			refs = append(refs, act.ref)
		}
	}
	slices.SortFunc(refs, func(a, b chain.Ref) int { return a.ID.Compare(b.ID) })
	return refs
}

func (s *State) privateOf(c chain.Circle) *private {
	if c.IsPair() {
		return nil
	}
	return s.circles[c[0]]
}

// A Ban names those whom a key shuts out.
type Ban struct {
	_ struct{} `cbor:",toarray"`
	// Removed holds the people whom others put out, and Left those who went by themselves.
	Removed, Left []chain.ID
	// Devices holds revoked ones. Each stands for those below it too.
	Devices []chain.ID
}

// Ban returns everyone whose standing in a circle has ended.
func (s *State) Ban(c chain.Circle) (b Ban) {
	for _, p := range s.everyone {
		switch ever, now := s.standing(c, p); {
		case !ever:
		case !now || p.Removed() || p.offered:
			b.Removed = append(b.Removed, p.ID)
		case !p.Admitted:
		case p.Left():
			b.Left = append(b.Left, p.ID)
		}
		if ever, _ := s.standing(c, p); !ever || !p.Admitted || p.Removed() {
			continue
		}
		for _, d := range p.devices {
			if parent := d.Parent(); d.Revoked() && (parent == nil || !parent.Revoked()) {
				b.Devices = append(b.Devices, d.ID)
			}
		}
	}
	return b
}

// ShutsOut reports whether the ban of a circle's key still bars a person's device, or their recovery key if
// the device is nil. It does even once the exclusion behind it is void, until something that names the key lifts it.
// A person's own words lift only what was done with their own devices: else they could undo a removal unasked.
func (s *State) ShutsOut(c chain.Circle, key chain.ID, b Ban, p *Person, d *Device) bool {
	removed, own := slices.Contains(b.Removed, p.ID), slices.Contains(b.Left, p.ID)
	for ; d != nil && !own; d = d.Parent() {
		own = slices.Contains(b.Devices, d.ID)
	}
	if !removed && !own || s.letBack[pardon{key, p, false}] || !removed && s.letBack[pardon{key, p, true}] {
		return false
	}
	private := s.privateOf(c)
	return private == nil || !slices.ContainsFunc(private.pardons[key], func(l *Act) bool { return slices.Contains(l.body.(*list).People, p.ID) })
}
