package people

import (
	"slices"

	"idrelay/chain"
)

// A Proof gathers the acts that show a peer, which may know nothing of the group, how a device stands.
type Proof struct {
	state *State
	seen  map[*Act]bool
	// Acts begins with the genesis.
	Acts []*Act
}

// NewProof returns an empty proof.
func (s *State) NewProof() *Proof { return &Proof{state: s, seen: map[*Act]bool{}} }

func (p *Proof) note(act *Act) (added bool) {
	if genesis := p.state.acts[p.state.id]; len(p.Acts) == 0 && act != nil && genesis != nil {
		p.seen[genesis], p.Acts = true, []*Act{genesis}
	}
	if act == nil || p.seen[act] {
		return false
	}
	p.seen[act], p.Acts = true, append(p.Acts, act)
	return true
}

// add takes an act, and all that it counts by.
func (p *Proof) add(act *Act) {
	if !p.note(act) {
		return
	}
	s := p.state
	author := s.authorOf(act)
	if d := s.devices[act.ref.Tenure]; d != nil {
		p.add(d.join)
	}
	switch b := act.body.(type) {
	case *join:
		p.add(s.acts[b.Invite.ID])
		p.add(author.admittedBy)
	case *deviceJoin:
		p.add(author.first)
		p.addJoin(s.devices[act.ref.ID].namedParent)
		for _, t := range author.trees() {
			p.add(t.nodes[act.ref.ID].enrolledBy)
		}
	case *revocation:
		p.add(author.first)
		p.addJoin(b.Device)
	case *handover:
		p.add(author.first)
		p.add(s.acts[b.After.id()])
		p.addJoin(b.Next)
	case *enrolment:
		p.add(author.first)
	case *welcome:
		p.add(author.welcomedBy)
	case *promotion:
		p.addJoin(b.Person)
	case *demotion:
		p.add(s.acts[b.Promotion.ID])
	case *removal:
		for _, demotion := range b.Demotions {
			p.add(s.acts[demotion.ID])
		}
	}
	if b, ok := act.body.(official); ok {
		p.add(s.acts[b.restsOn().id()])
	}
}

func (p *Proof) addJoin(id chain.ID) {
	if d := p.state.devices[id]; d != nil {
		p.add(d.join)
	}
}

// Admission adds what a device's place in the group rests on, if it has ever had one.
func (p *Proof) Admission(d *Device) {
	if d.Enrolled() {
		p.add(d.join)
	}
}

// Ending adds what ended a device or, if it never counted, what ended those that it rested on.
func (p *Proof) Ending(d *Device) { p.ending(d, map[*Device]bool{}) }

func (p *Proof) ending(d *Device, visited map[*Device]bool) {
	if d == nil || visited[d] {
		return
	}
	visited[d] = true
	s, person := p.state, d.Person
	ends := slices.Concat(person.removals, person.tree.leaves, d.node().revocations)
	for _, o := range person.offices {
		ends = append(ends, o.ends...)
	}
	for _, act := range ends {
		p.add(act)
	}
	if j, ok := person.first.body.(*join); ok && !person.Admitted {
		p.ending(s.devices[j.Invite.Tenure], visited)
		for act, b := range ofKind[voucher](s) {
			if b.vouchesFor() == person.ID {
				p.ending(s.devices[act.ref.Tenure], visited)
			}
		}
	}
}

// Remover returns the person who removed another, or nil.
func (s *State) Remover(p *Person) *Person {
	if !p.Removed() {
		return nil
	}
	return s.authorOf(p.removals[0])
}
