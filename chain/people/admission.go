package people

import (
	"slices"

	"idrelay/chain"
)

// admissions spreads outward from those who hold an office, so a ring of outsiders who admit or welcome each other stays out.
func (s *State) admissions() {
	admits, welcomes := map[*Person][]*Act{}, map[*Person][]*Act{}
	for _, act := range s.sorted {
		switch b := act.body.(type) {
		case *admit:
			admits[s.authorOf(act)] = append(admits[s.authorOf(act)], act)
		case *welcome:
			welcomes[s.authorOf(act)] = append(welcomes[s.authorOf(act)], act)
			s.offer(act, b.Person)
		case *approval:
			s.offer(act, b.Person)
		case *promotion:
			s.offer(act, b.Person)
		case *handover:
			s.offer(act, b.Next)
		}
	}
	s.spread(func(p *Person) bool { return p.Admitted }, admits, func(act *Act) *Person {
		p := s.people[act.body.(*admit).Person]
		if p == nil || p.Admitted || !s.invited(p) {
			return nil
		}
		p.Admitted, p.admittedBy = true, act
		return p
	})
	for act, b := range ofKind[*approval](s) {
		if s.counted[act.ref.ID] {
			s.welcome(b.Person)
		}
	}
	s.spread(func(p *Person) bool { return p.Welcomed }, welcomes, func(act *Act) *Person {
		return s.welcome(act.body.(*welcome).Person)
	})
}

// spread counts the standing acts of those who are in, and goes on with whomever apply lets in.
func (s *State) spread(in func(*Person) bool, acts map[*Person][]*Act, apply func(*Act) *Person) {
	queue := slices.DeleteFunc(slices.Clone(s.everyone), func(p *Person) bool { return !in(p) })
	for ; len(queue) > 0; queue = queue[1:] {
		for _, act := range acts[queue[0]] {
			if !s.Stands(act.ref) {
				continue
			}
			s.counted[act.ref.ID] = true
			if p := apply(act); p != nil {
				queue = append(queue, p)
			}
		}
	}
}

// welcome returns the person if that made them a reader.
func (s *State) welcome(id chain.ID) *Person {
	p := s.people[id]
	if p == nil || !p.Admitted || p.Welcomed || p.Role == Bridge {
		return nil
	}
	p.Welcomed = true
	return p
}

func (s *State) offer(act *Act, to chain.ID) {
	if p := s.people[to]; p != nil && s.authorOf(act).Role != Bridge {
		p.offered = true
	}
}

func (s *State) authorOf(act *Act) *Person {
	if act.IsStatement() {
		return s.people[act.body.(spoken).speaker()]
	}
	return s.devices[act.ref.Tenure].Person
}

func (s *State) invited(p *Person) bool {
	i := inviteOf(p.first, s.acts)
	if i == nil {
		return false
	}
	j := p.first.body.(*join)
	return s.counted[j.Invite.ID] && i.Key == j.Key
}

// trees returns the person's own tree, and one for each office.
func (p *Person) trees() []*tree {
	trees := []*tree{p.tree}
	for _, o := range p.offices {
		trees = append(trees, o.tree)
	}
	return trees
}

func (s *State) countTrees() {
	for _, p := range s.everyone {
		if !p.Admitted {
			continue
		}
		for _, act := range p.statements {
			s.counted[act.ref.ID] = true
		}
		for _, t := range p.trees() {
			for _, act := range t.used {
				s.counted[act.ref.ID] = true
			}
		}
		for _, d := range p.devices {
			s.counted[d.ID] = d.Enrolled()
		}
	}
}

func (s *State) seat() {
	for _, p := range s.everyone {
		switch {
		case !p.Welcomed:
		case p == s.owner():
			p.Role = Owner
		case len(p.adminOffices()) > 0:
			p.Role = Admin
		default:
			p.Role = Member
		}
	}
}

// adminOffices returns those that have not ended.
func (p *Person) adminOffices() []*office {
	return slices.DeleteFunc(slices.Clone(p.offices), func(o *office) bool { return o.owner || len(o.ends) > 0 })
}

// latest returns those of some counted acts that none of them replaces. Replacement passes through
// acts that no longer count, or voiding one would bring back what its successor had superseded.
func (s *State) latest(counted []*Act, replaces func(*Act) []chain.Ref) (acts []*Act, replaced map[chain.ID]bool) {
	replaced = map[chain.ID]bool{}
	for pending := slices.Clone(counted); len(pending) > 0; pending = pending[1:] {
		for _, ref := range replaces(pending[0]) {
			if old := s.acts[ref.ID]; old != nil && !replaced[ref.ID] {
				replaced[ref.ID], pending = true, append(pending, old)
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(counted), func(act *Act) bool { return replaced[act.ref.ID] }), replaced
}

func (s *State) resolveNames() {
	for act := range ofKind[*rename](s) {
		if s.counted[act.ref.ID] = s.Stands(act.ref); s.counted[act.ref.ID] {
			s.authorOf(act).named = append(s.authorOf(act).named, act)
		}
	}
	for _, p := range s.everyone {
		if len(p.named) == 0 {
			continue
		}
		p.named, _ = s.latest(p.named, func(act *Act) []chain.Ref {
			if b, ok := act.body.(*rename); ok && s.authorOf(act) == p {
				return b.Replaces
			}
			return nil
		})
		p.Name = p.named[len(p.named)-1].body.(*rename).Name
	}
}

// NameIn returns the name that an act gives its author's person, or an empty one.
func (s *State) NameIn(act *Act) string {
	switch b := act.body.(type) {
	case *rename:
		return b.Name
	case *deviceJoin:
		act = s.people[b.Person].first
	}
	if i := act.identity(); i != nil {
		return i.Name
	}
	return ""
}
