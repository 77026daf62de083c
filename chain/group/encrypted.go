package group

import (
	"errors"
	"fmt"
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
