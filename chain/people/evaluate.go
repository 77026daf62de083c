package people

import (
	"slices"

	"idrelay/chain"
)

// A Lineage reports whether a is b or one of b's chain ancestors. It is asked
// only about acts and the tips of cuts, and only about two of one tenure.
type Lineage func(a, b chain.Ref) bool

// Evaluate returns the state that a set of acts gives the encrypted group with this ID.
func Evaluate(id chain.ID, acts []*Act, lineage Lineage) *State {
	s := &State{
		id: id, lineage: lineage, acts: make(map[chain.ID]*Act, len(acts)), counted: make(map[chain.ID]bool, len(acts)),
		people: make(map[chain.ID]*Person, len(acts)/8), devices: make(map[chain.ID]*Device, len(acts)/4),
	}
	s.index(acts)
	s.handovers()
	s.ownersActs()
	s.adminsActs()
	for _, p := range s.everyone {
		p.tree = growTree(p, lineage, together(p.removals)...)
	}
	s.admissions()
	s.traceOffers()
	s.countTrees()
	s.seat()
	s.resolveNames()
	s.resolveCircles()
	s.gatherExclusions()
	s.tallyInvites()
	return s
}

// index leaves out each act that is not by the author of a known device, or by a person's recovery key.
func (s *State) index(acts []*Act) {
	sorted := make([]*Act, 0, len(acts))
	for _, act := range acts {
		if act.Event.GroupID() == s.id && s.acts[act.ref.ID] == nil {
			s.acts[act.ref.ID], sorted = act, append(sorted, act)
		}
	}
	slices.SortFunc(sorted, func(a, b *Act) int { return a.ref.ID.Compare(b.ref.ID) })
	for _, act := range sorted {
		if i := act.identity(); i != nil {
			p := &Person{ID: act.ref.ID, Name: i.Name, Role: Waiting, RecoveryKey: i.RecoveryKey, RecoveryWrapKey: i.RecoveryWrapKey, first: act}
			if invite := inviteOf(act, s.acts); invite != nil && invite.Bridge {
				p.Role = Bridge
			}
			s.people[p.ID], s.everyone = p, append(s.everyone, p)
		}
	}
	for _, act := range sorted {
		if i := act.identity(); i != nil {
			s.addDevice(act, s.people[act.ref.ID], nil, i.Device)
		} else if b, ok := act.body.(*deviceJoin); ok && s.people[b.Person] != nil {
			s.addDevice(act, s.people[b.Person], b.Parent, b.Device)
		}
	}
	s.sorted = sorted[:0]
	for _, act := range sorted {
		if s.file(act) {
			s.sorted = append(s.sorted, act)
		} else {
			delete(s.acts, act.ref.ID)
		}
	}
}

func inviteOf(first *Act, acts map[chain.ID]*Act) *invite {
	if j, ok := first.body.(*join); ok && acts[j.Invite.ID] != nil {
		if i, ok := acts[j.Invite.ID].body.(*invite); ok {
			return i
		}
	}
	return nil
}

func (s *State) addDevice(join *Act, p *Person, parent []chain.ID, self Self) {
	d := &Device{ID: join.ref.ID, Key: join.Event.Author, Name: self.Name, WrapKey: self.WrapKey, Person: p, join: join}
	if len(parent) > 0 {
		d.namedParent = parent[0]
	}
	s.devices[d.ID], p.devices = d, append(p.devices, d)
}

// file puts an act with its author, and reports whether it has one.
func (s *State) file(act *Act) bool {
	if act.IsStatement() {
		p := s.people[act.body.(spoken).speaker()]
		if p == nil || p.RecoveryKey != act.Event.Author {
			return false
		}
		p.statements = append(p.statements, act)
	} else if d := s.devices[act.ref.Tenure]; d == nil || d.Key != act.Event.Author {
		return false
	} else if shapesTree(act) {
		d.treeActs = append(d.treeActs, act)
	}
	if _, ok := act.body.(voucher); ok {
		author := s.authorOf(act)
		author.vouchers = append(author.vouchers, act)
	}
	if b, ok := act.body.(*revocation); ok && s.devices[b.Device] != nil {
		s.devices[b.Device].revocations = append(s.devices[b.Device].revocations, act)
	}
	return true
}

// ofKind iterates over the acts whose body is a B, in order of ID.
func ofKind[B any](s *State) func(func(*Act, B) bool) {
	return func(yield func(*Act, B) bool) {
		for _, act := range s.sorted {
			if b, ok := act.body.(B); ok && !yield(act, b) {
				return
			}
		}
	}
}

// together returns the one cut that some acts amount to, which preserves what any of them does, or none for no acts.
func together(acts []*Act) []cut {
	if len(acts) == 0 {
		return nil
	}
	var tips cut
	for _, act := range acts {
		tips = append(tips, act.Cut()...)
	}
	return []cut{tips}
}

func (s *State) appoint(p *Person, by *Act, owner bool) *office {
	o := &office{by: by, holder: p, owner: owner}
	if p.offices = append(p.offices, o); !p.Admitted {
		p.admittedBy, p.welcomedBy = by, by
	}
	p.Admitted, p.Welcomed = true, true
	return o
}

func (s *State) handovers() {
	founder := s.people[s.id]
	if founder == nil {
		return
	}
	s.Name = founder.first.body.(*genesis).Group
	for term := s.appoint(founder, nil, true); ; {
		s.terms = append(s.terms, term)
		i := slices.IndexFunc(term.holder.statements, func(act *Act) bool { return s.offers(act, term) })
		if i < 0 {
			return
		}
		held := term.holder.statements[i]
		term.ends = []*Act{held}
		s.appoint(term.holder, held, false)
		term = s.appoint(s.people[held.body.(*handover).Next], held, true)
	}
}

// offers reports whether an act is a handover that could end a term.
func (s *State) offers(act *Act, term *office) bool {
	h, ok := act.body.(*handover)
	if !ok || h.Person != term.holder.ID || h.After.id() != term.basis().id() {
		return false
	}
	next := s.people[h.Next]
	return next != nil && next != term.holder && next.Role != Bridge
}

// ownersActs runs before any admin's office has a tree, so only owners' acts find one.
func (s *State) ownersActs() {
	for _, term := range s.terms {
		term.tree = growTree(term.holder, s.lineage, together(term.ends)...)
	}
	admins := map[chain.ID]*office{}
	for _, term := range s.terms {
		for _, o := range term.holder.offices {
			if !o.owner {
				admins[o.by.ref.ID] = o
			}
		}
	}
	for act, b := range ofKind[*promotion](s) {
		if o, p := s.officeOf(act.ref, b.Basis), s.people[b.Person]; o != nil && p != nil && p != o.holder && p.Role != Bridge {
			s.counted[act.ref.ID], admins[act.ref.ID] = true, s.appoint(p, act, false)
		}
	}
	for act, b := range ofKind[*demotion](s) {
		if o := admins[b.Promotion.ID]; o != nil && s.officeOf(act.ref, b.Basis) != nil {
			s.counted[act.ref.ID], o.ends = true, append(o.ends, act)
		}
	}
	s.enact(true)
}

func (s *State) adminsActs() {
	for _, p := range s.everyone {
		for _, o := range p.offices {
			if !o.owner { // so far, only owners' removals have been counted
				o.tree = growTree(p, s.lineage, slices.Concat(together(o.ends), together(p.removals))...)
			}
		}
	}
	s.enact(false)
}

// enact counts the official acts of the owners, or of the admins, that do not overstep.
func (s *State) enact(owners bool) {
	for act, b := range ofKind[official](s) {
		o := s.officeOf(act.ref, b.restsOn())
		if o == nil || o.owner != owners {
			continue
		}
		switch b := b.(type) {
		case *promotion, *demotion:
			continue
		case *removal:
			p := s.people[b.Person]
			if p == nil || p == s.owner() || owners && s.ownsAfter(p, o) || !owners && !p.demotedBy(b.Demotions) {
				continue
			}
			p.removals = append(p.removals, act)
		}
		s.counted[act.ref.ID] = true
	}
}

func (s *State) owner() *Person { return s.terms[len(s.terms)-1].holder }

// ownsAfter reports whether a person has a later term than one. A handover to them overrules a removal for good.
func (s *State) ownsAfter(p *Person, term *office) bool {
	return slices.ContainsFunc(s.terms[slices.Index(s.terms, term)+1:], func(later *office) bool { return later.holder == p })
}

// demotedBy reports whether named holds a demotion for each time that the person became an admin.
func (p *Person) demotedBy(named []chain.Ref) bool {
	return !slices.ContainsFunc(p.offices, func(o *office) bool {
		return !o.owner && !slices.ContainsFunc(o.ends, func(d *Act) bool { return slices.Contains(named, d.ref) })
	})
}
