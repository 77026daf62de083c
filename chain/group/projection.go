package group

import (
	"slices"
	"time"

	"idrelay/chain"
	"idrelay/chain/people"
)

// mostChanges is how many one step may list. Past that it is as if all had changed, so no flapping verdict can grow the list for long.
const mostChanges = 64

// A projection has package people judge an encrypted group's acts, and shows each device as a tenure.
// Settings and fork proofs are as in an open group, but for who has the standing to make them.
//
// All acts are judged each time. But the ledger may be a successor, and then only what differs is written to it.
type projection struct {
	*State
	// before is nil for a ledger that began empty.
	before  *people.State
	changed []chain.ID
}

func (s *State) evaluatePeople(added []*Act) {
	p := &projection{State: s, before: s.people}
	added = slices.DeleteFunc(slices.Clone(added), func(act *Act) bool {
		return act.Event.GroupID() != s.id || act.Personal() == nil && !shared(act.Event.Kind) || s.act(act.ref.ID) != nil
	})
	slices.SortFunc(added, compareActs) // B-trees fill faster in order
	p.take(added)
	var personal []*people.Act
	var others []*Act
	for act := range s.acts.Values() {
		if act.Personal() != nil {
			personal = append(personal, act.Personal())
		} else {
			others = append(others, act)
		}
	}
	s.people = people.Evaluate(s.id, personal, people.Lineage(s.lineage))
	s.Name = s.people.Name
	for _, act := range personal {
		if id := act.Event.ID; s.people.Counts(id) != (p.before != nil && p.before.Counts(id)) {
			p.recount(id, s.people.Counts(id))
		}
	}
	p.tenuresAndSeats(p.judge(others))
	fresh := newLedger()
	s.invites, s.settings, s.replaced = fresh.invites, fresh.settings, fresh.replaced
	for _, i := range s.people.Invites() {
		p.invite(i)
	}
	if len(others) > 0 {
		s.resolveSettings()
	}
	if p.before == nil || len(p.changed) > mostChanges {
		s.changes, p.changed = new(change), nil
	}
	for _, id := range p.changed {
		s.noteChange(id)
	}
}

// take files acts, and gives each new tenure a blank that nothing is equal to.
func (p *projection) take(added []*Act) {
	for _, act := range added {
		if act.ref.Seq == 0 {
			p.tenures.Set(act.ref.ID, &Tenure{ID: act.ref.ID, Author: act.Event.Author, Role: "new", join: act})
		}
	}
	for _, act := range added {
		if p.inOwnTenure(act) {
			p.file(act)
			p.changed = append(p.changed, act.ref.ID)
		}
	}
}

func (p *projection) recount(act chain.ID, counts bool) {
	if p.changed = append(p.changed, act); counts {
		p.counted.Set(act, true)
	} else {
		p.counted.Delete(act)
	}
}

// judge takes the settings and fork proofs, and returns the tenures that those show to have forked.
func (p *projection) judge(acts []*Act) (forked map[chain.ID]bool) {
	forked = map[chain.ID]bool{}
	for _, act := range acts {
		var counts bool
		switch b := act.body.(type) {
		case *setting:
			role := p.people.Authority(act.ref, b.Basis)
			counts = role != "" && b.key().allows(b.Value) && (b.key() != MinVersion || role == people.Owner)
		case *forkProof:
			counts = p.people.Stands(act.ref)
			if t := p.Tenure(b.proves.Tenure); counts && t != nil && t.Author == b.proves.Author {
				forked[t.ID] = true
			}
		}
		if counts != p.Counts(act.ref.ID) {
			p.recount(act.ref.ID, counts)
		}
	}
	return forked
}

func (p *projection) tenuresAndSeats(forked map[chain.ID]bool) {
	var changed []*Tenure
	for old := range p.tenures.Values() {
		if t := p.tenure(old.join, forked[old.ID]); !t.sameProjection(old) {
			changed = append(changed, new(t))
		}
	}
	authors := map[chain.Key]bool{}
	for _, t := range changed {
		p.tenures.Set(t.ID, t)
		p.changed, authors[t.Author] = append(p.changed, t.ID), true
	}
	for author := range authors {
		p.members.Delete(author)
		for _, stay := range p.TenuresOf(author) {
			p.seat(stay)
		}
	}
}

func (p *projection) tenure(first *Act, forked bool) Tenure {
	t := Tenure{ID: first.ref.ID, Author: first.Event.Author, Admitted: p.people.Counts(first.ref.ID), Forked: forked, join: first}
	d := p.people.Device(t.ID)
	if d == nil { // a statement, which is all of its tenure
		if person := p.people.Person(first.Personal().Subject()); person != nil {
			t.Person, t.Name = person.ID, person.Name
		}
		t.Cuts, t.limits = []chain.Ref{first.ref}, [][]chain.Ref{{first.ref}}
		return t
	}
	t.Person, t.Name, t.Role, t.limits = d.Person.ID, d.Person.Name, Role(d.Person.Role), d.Limits()
	t.Cuts = slices.Concat(t.limits...)
	if t.Role == Waiting { // nothing but their acts counts, until they are welcomed
		t.limits = append(t.limits, nil)
	}
	return t
}

func (t *Tenure) sameProjection(other *Tenure) bool {
	return t.Name == other.Name && t.Role == other.Role && t.Person == other.Person && t.Admitted == other.Admitted && t.Forked == other.Forked &&
		slices.EqualFunc(t.limits, other.limits, slices.Equal)
}

func (p *projection) invite(theirs *people.Invite) {
	i := &Invite{
		Ref: theirs.Ref, Issuer: theirs.Issuer.Key, Uses: int(min(theirs.Uses, maxUses)), Expires: time.UnixMilli(theirs.Expires),
		Bridge: theirs.Bridge, key: theirs.Key, used: len(theirs.Admissions), closed: theirs.Closed,
	}
	for _, a := range theirs.Admissions {
		i.Admissions = append(i.Admissions, Admission{Joiner: p.Tenure(a.Joiner.ID), By: p.Tenure(a.By.ID)})
	}
	p.invites.Set(i.Ref.ID, i)
}
