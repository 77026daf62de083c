package people

import (
	"slices"

	"idrelay/chain"
)

// An entrance spreads admission and welcome outward from those who hold an office, so a ring of outsiders who vouch for each other stays out.
type entrance struct {
	*State
	// admitted and welcomed hold those whose admits, and whose welcomes, are yet to be looked at.
	admitted, welcomed []*Person
}

func (s *State) admissions() {
	e := entrance{State: s}
	for _, p := range s.everyone {
		if len(p.offices) > 0 {
			e.admitted, e.welcomed = append(e.admitted, p), append(e.welcomed, p)
		}
	}
	for act, b := range ofKind[*approval](s) {
		if s.counted[act.ref.ID] {
			e.welcome(s.people[b.Person], act)
		}
	}
	for len(e.admitted)+len(e.welcomed) > 0 {
		queue, kind, apply := &e.admitted, KindAdmit, e.admit
		if len(e.admitted) == 0 {
			queue, kind, apply = &e.welcomed, KindWelcome, e.welcome
		}
		by := (*queue)[0]
		*queue = (*queue)[1:]
		for _, act := range by.vouchers {
			if act.Event.Kind == kind && s.Stands(act.ref) {
				s.counted[act.ref.ID] = true
				apply(s.people[act.body.(voucher).vouchesFor()], act)
			}
		}
	}
}

func (e *entrance) admit(p *Person, by *Act) {
	if p != nil && !p.Admitted && e.invited(p) {
		p.Admitted, p.admittedBy, e.admitted = true, by, append(e.admitted, p)
	}
}

// welcome admits too. Else a bridge could put out every reader that it had let in, by voiding its own admits.
func (e *entrance) welcome(p *Person, by *Act) {
	if e.admit(p, by); p != nil && p.Admitted && !p.Welcomed && p.Role != Bridge {
		p.Welcomed, p.welcomedBy, e.welcomed = true, by, append(e.welcomed, p)
	}
}

// traceOffers finds those who would be readers but for some cut. Only those who could have been readers
// themselves have a say, or any member could have a newcomer shut out of the next key.
func (s *State) traceOffers() {
	queue := slices.DeleteFunc(slices.Clone(s.everyone), func(p *Person) bool { return !p.Welcomed })
	for ; len(queue) > 0; queue = queue[1:] {
		for _, act := range queue[0].vouchers {
			p, by := s.people[act.body.(voucher).vouchesFor()], s.devices[act.ref.Tenure]
			if p == nil || p.Welcomed || p.offered || p.Role == Bridge || act.Event.Kind == KindAdmit || by != nil && by.node().enrolledBy == nil {
				continue
			}
			p.offered, queue = true, append(queue, p)
		}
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
		if p := s.people[b.Person]; p != nil {
			act = p.first
		}
	}
	if i := act.identity(); i != nil {
		return i.Name
	}
	return ""
}
