package people

import (
	"fmt"

	"idrelay/chain"
)

// Lead returns the device that stands for the person in a list: the first, for as long as it is not revoked.
func (p *Person) Lead() (lead *Device) {
	for _, d := range p.devices {
		if d.Enrolled() && !d.Revoked() && (lead == nil || d.ID == p.ID) {
			lead = d
		}
	}
	for _, d := range p.devices {
		if lead == nil && d.ID == p.ID {
			return d
		}
	}
	return lead
}

// Describe says what an act's author did, for people to read. It is empty for any other event.
func (s *State) Describe(id chain.ID, label func(*Person) string) string {
	act := s.acts[id]
	if act == nil {
		return ""
	}
	text := s.describe(act, func(person chain.ID) string {
		if p := s.people[person]; p != nil {
			return fmt.Sprintf("%q", label(p))
		}
		return "someone unknown"
	})
	if text != "" && act.IsStatement() {
		text += ", with the recovery words"
	}
	return text
}

func (s *State) describe(act *Act, name func(person chain.ID) string) string {
	switch b := act.body.(type) {
	case *genesis:
		return fmt.Sprintf("founded the encrypted group %q", b.Group)
	case *invite:
		if b.Bridge {
			return "made a ticket for a bridge"
		}
		return "made a ticket"
	case *closure:
		return "closed invite " + b.Invite.ID.Short()
	case *join:
		if p := s.people[act.ref.ID]; p != nil && p.Role == Bridge {
			return "joined as a bridge"
		}
		return "joined"
	case *deviceJoin:
		return fmt.Sprintf("joined on the device %q", b.Device.Name)
	case *enrolment:
		return "linked " + s.deviceName(b.Device)
	case *revocation:
		return "revoked " + s.deviceName(b.Device)
	case *handover:
		return "handed the group over to " + name(b.Next)
	case *admit:
		return "admitted " + name(b.Person)
	case *welcome:
		return "welcomed " + name(b.Person) + " as a reader"
	case *approval:
		return "approved " + name(b.Person)
	case *promotion:
		return "made " + name(b.Person) + " an admin"
	case *demotion:
		return "demoted " + name(s.promoted(b.Promotion.ID))
	case *removal:
		return "removed " + name(b.Person)
	case *list:
		if len(b.Circle) == 0 {
			return "made a private channel"
		}
		return "changed who is in a private channel"
	case *parting:
		return "left a private channel"
	case *leave:
		return "left"
	case *rename:
		return fmt.Sprintf("took the name %q", b.Name)
	}
	return ""
}

func (s *State) deviceName(id chain.ID) string {
	if d := s.devices[id]; d != nil {
		return fmt.Sprintf("the device %q", d.Name)
	}
	return "an unknown device"
}

// promoted returns whom an act made an admin. A handover does that to its author.
func (s *State) promoted(by chain.ID) (person chain.ID) {
	act := s.acts[by]
	if act == nil {
		return person
	}
	if b, ok := act.body.(*promotion); ok {
		return b.Person
	}
	return act.Subject()
}
