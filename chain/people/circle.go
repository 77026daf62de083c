package people

import (
	"slices"

	"idrelay/chain"
)

// A private circle is a private channel's.
type private struct {
	first *Act
	maker *Person
	// lists and partings are those that count, and current holds the lists that none replaces.
	lists, partings, current []*Act
	replaced                 map[chain.ID]bool
	// listed holds everyone whom a counted list names, and says whether they are in.
	listed map[*Person]bool
	// pardons holds, for a key, the counted lists that name it.
	pardons map[chain.ID][]*Act
}

func (s *State) resolveCircles() {
	s.circles = map[chain.ID]*private{}
	byReader := func(act *Act) bool { return s.Stands(act.ref) && s.authorOf(act).Welcomed }
	for act, b := range ofKind[*list](s) {
		if len(b.Circle) == 0 && byReader(act) {
			s.circles[act.ref.ID] = &private{first: act, maker: s.authorOf(act), listed: map[*Person]bool{}, pardons: map[chain.ID][]*Act{}}
		}
	}
	for act := range ofKind[*list](s) {
		if c := s.circleOfList(act); c != nil && byReader(act) {
			s.counted[act.ref.ID], c.lists = true, append(c.lists, act)
		}
	}
	for act, b := range ofKind[*parting](s) {
		if c := s.circles[b.Circle.ID]; c != nil && byReader(act) {
			s.counted[act.ref.ID], c.partings = true, append(c.partings, act)
		}
	}
	for _, c := range s.circles {
		s.fill(c)
	}
}

// circleOfList returns nil unless the act is a list by the maker of its circle.
func (s *State) circleOfList(act *Act) *private {
	b, ok := act.body.(*list)
	if !ok {
		return nil
	}
	c := s.circles[act.ref.ID]
	if len(b.Circle) > 0 {
		c = s.circles[b.Circle.id()]
	}
	if c == nil || c.maker != s.authorOf(act) {
		return nil
	}
	return c
}

func (s *State) fill(c *private) {
	c.current, c.replaced = s.latest(c.lists, func(act *Act) []chain.Ref {
		if s.circleOfList(act) != c {
			return nil
		}
		return act.body.(*list).Replaces
	})
	inFirst := map[chain.ID]int{} // so many of the current lists, with none between that lacks the person
	for i, act := range c.current {
		for _, id := range act.body.(*list).People {
			if inFirst[id] == i {
				inFirst[id]++
			}
		}
	}
	for _, act := range c.lists {
		for _, id := range act.body.(*list).People {
			if p := s.people[id]; p != nil {
				c.listed[p] = inFirst[id] == len(c.current)
			}
		}
	}
	for _, act := range c.partings {
		if p := s.authorOf(act); c.listed[p] && !c.replaced[act.ref.ID] {
			c.listed[p] = false
		}
	}
}

// standing reports whether a circle has ever named a person, and whether it does now.
func (s *State) standing(c chain.Circle, p *Person) (ever, now bool) {
	switch {
	case p.Role == Bridge:
		return false, false
	case c == chain.Circle{}:
		return true, true
	case c.IsPair():
		return c[0] == p.ID || c[1] == p.ID, c[0] == p.ID || c[1] == p.ID
	case s.circles[c[0]] != nil:
		now, ever = s.circles[c[0]].listed[p]
	}
	return ever, now
}

// In reports whether a person reads a circle now.
func (s *State) In(c chain.Circle, p *Person) bool {
	_, now := s.standing(c, p)
	return now && p.Reads()
}

// Listed reports whether a circle has ever named a person. What anyone else writes in it is not shown.
func (s *State) Listed(c chain.Circle, p *Person) bool {
	ever, _ := s.standing(c, p)
	return ever
}

// WasIn reports whether a person has read a circle at any time.
func (s *State) WasIn(c chain.Circle, p *Person) bool { return p.Welcomed && s.Listed(c, p) }

// Readers returns those who read a circle now, in order of ID.
func (s *State) Readers(c chain.Circle) []*Person {
	return slices.DeleteFunc(slices.Clone(s.everyone), func(p *Person) bool { return !s.In(c, p) })
}

// Maker returns the person who made a private circle, or nil for any other.
func (s *State) Maker(c chain.Circle) *Person {
	if private := s.privateOf(c); private != nil {
		return private.maker
	}
	return nil
}

// PrivateCircles returns those that have ever named a person, in order of ID.
func (s *State) PrivateCircles(p *Person) (circles []chain.Circle) {
	for id, c := range s.circles {
		if _, ever := c.listed[p]; ever {
			circles = append(circles, chain.Circle{id})
		}
	}
	slices.SortFunc(circles, func(a, b chain.Circle) int { return a[0].Compare(b[0]) })
	return circles
}
