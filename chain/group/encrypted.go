package group

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"idrelay/chain"
	"idrelay/chain/people"
)

// People returns who is who in an encrypted group, and nil for an open one.
func (s *State) People() *people.State { return s.people }

// Rules returns those of the group. They are Open until its genesis is known.
func (s *State) Rules() Rules { return s.people != nil }

// Device returns the one that a key acts as in an encrypted group, or nil if it is no member of one.
func (s *State) Device(key chain.Key) *people.Device {
	if t := s.Member(key); t != nil && s.people != nil {
		return s.people.Device(t.ID)
	}
	return nil
}

func (s *State) person(key chain.Key) *people.Person {
	if d := s.Device(key); d != nil {
		return d.Person
	}
	return nil
}

// evaluatePeople has package people judge an encrypted group's acts, and shows each device as a tenure.
// Settings and fork proofs are as in an open group, but for who has the standing to make them.
func (s *State) evaluatePeople(acts []*Act) {
	var theirs []*people.Act
	acts = slices.DeleteFunc(slices.Clone(acts), func(act *Act) bool {
		return act.Event.GroupID() != s.id || act.Personal() == nil && !shared(act.Event.Kind)
	})
	for _, act := range acts {
		if act.Personal() != nil {
			theirs = append(theirs, act.Personal())
		}
	}
	s.people = people.Evaluate(s.id, theirs, people.Lineage(s.lineage))
	s.Name = s.people.Name
	for _, act := range acts {
		if act.ref.Seq == 0 {
			s.tenures.Set(act.ref.ID, s.project(act))
		}
	}
	for _, act := range acts {
		if s.inOwnTenure(act) {
			s.file(act)
			s.judge(act)
		}
	}
	for t := range s.tenures.Values() {
		s.seat(t)
	}
	for _, i := range s.people.Invites() {
		s.projectInvite(i)
	}
	s.resolveSettings()
}

func (s *State) project(first *Act) *Tenure {
	t := &Tenure{ID: first.ref.ID, Author: first.Event.Author, Admitted: s.people.Counts(first.ref.ID), join: first}
	d := s.people.Device(t.ID)
	if d == nil { // a statement, which is all of its tenure
		if p := s.people.Person(first.Personal().Subject()); p != nil {
			t.Person, t.Name = p.ID, p.Name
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

func (s *State) judge(act *Act) {
	counts := s.people.Counts(act.ref.ID)
	switch b := act.body.(type) {
	case *setting:
		role := s.people.Authority(act.ref, b.Basis)
		counts = role != "" && b.key().allows(b.Value) && (b.key() != MinVersion || role == people.Owner)
	case *forkProof:
		counts = s.people.Stands(act.ref)
		if t := s.Tenure(b.proves.Tenure); counts && t != nil && t.Author == b.proves.Author {
			t.Forked = true
		}
	}
	if counts {
		s.count(act)
	}
}

func (s *State) projectInvite(theirs *people.Invite) {
	i := &Invite{
		Ref: theirs.Ref, Issuer: theirs.Issuer.Key, Uses: int(min(theirs.Uses, maxUses)), Expires: time.UnixMilli(theirs.Expires),
		Bridge: theirs.Bridge, key: theirs.Key, used: len(theirs.Admissions), closed: theirs.Closed,
	}
	for _, a := range theirs.Admissions {
		i.Admissions = append(i.Admissions, Admission{Joiner: s.Tenure(a.Joiner.ID), By: s.Tenure(a.By.ID)})
	}
	s.invites.Set(i.Ref.ID, i)
}

// WelcomeRefusal says why a reader must not welcome a waiting person unasked, or returns nil. It
// is all that keeps a dishonest bridge, which can admit anyone who holds an old ticket, from making a reader.
func (s *State) WelcomeRefusal(p *people.Person, now time.Time) error {
	theirs := s.people.InviteOf(p)
	switch {
	case theirs == nil || theirs.Bridge:
		return errors.New("no invite that counts makes them a reader")
	case theirs.Outdated:
		return errors.New("someone was removed, or a device revoked, after the invite was made")
	}
	i := *s.InviteTerms(theirs.Ref.ID)
	i.used = 0
	for _, other := range theirs.Admissions {
		if other.Joiner != p && other.Joiner.Welcomed {
			i.used++
		}
	}
	return i.Refusal(now)
}

// OpenBridgeInvite is OpenInvite for a bridge, which carries the group's events and can never read them.
func (s *State) OpenBridgeInvite(by, key chain.Key, uses int, expires time.Time) (chain.Draft, error) {
	if s.people == nil {
		return chain.Draft{}, errors.New("in an open group every member reads everything, so there is no ticket for a bridge that cannot; only an encrypted group has those")
	}
	return s.openInvite(by, key, uses, expires, true)
}

// Rename drafts the act that changes a member's name.
func (s *State) Rename(member chain.Key, name string) chain.Draft {
	if p := s.person(member); p != nil {
		return people.Rename(p, name)
	}
	return Rename(name)
}

// ReasonRevoked is the verdict on a device that its person has revoked.
const ReasonRevoked = "was revoked"

func (s *State) devicesOf(key chain.Key) (devices []*people.Device) {
	for _, t := range s.TenuresOf(key) {
		if d := s.people.Device(t.ID); d != nil {
			devices = append(devices, d)
		}
	}
	return devices
}

func eventsOf(p *people.Proof) (events []*chain.Event) {
	for _, act := range p.Acts {
		events = append(events, act.Event)
	}
	return events
}

func (s *State) deviceStanding(key chain.Key) []*chain.Event {
	p, current := s.people.NewProof(), s.Device(key)
	for _, d := range s.devicesOf(key) {
		if current == nil || d == current {
			p.Admission(d)
		}
	}
	return eventsOf(p)
}

func (s *State) deviceVerdict(key chain.Key) (reason string, events []*chain.Event) {
	p := s.people.NewProof()
	var latest *people.Device
	for _, d := range s.devicesOf(key) {
		if p.Ending(d); latest == nil || s.Tenure(d.ID).join.Event.Time > s.Tenure(latest.ID).join.Event.Time {
			latest = d
		}
	}
	switch {
	case latest == nil:
		return "", nil
	case latest.Revoked():
		reason = ReasonRevoked
	case latest.Person.Left():
		reason = ReasonLeft
	case latest.Person.Removed():
		reason = fmt.Sprintf("was removed by %q", s.people.Remover(latest.Person).Name)
	default:
		reason = reasonVoid
	}
	return reason, eventsOf(p)
}

// Heeds reports whether an event that is not linked yet is a statement that would count. It needs no admit.
func (s *State) Heeds(e *chain.Event) bool {
	if s.people == nil || e.Seq > 0 {
		return false
	}
	act, err := people.Parse(e)
	return err == nil && act.IsStatement() && s.people.Heeds(act)
}
