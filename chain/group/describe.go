package group

import (
	"fmt"

	"idrelay/chain"
)

// Describe says what the author of an open group's act under member. did, for people to read. It is empty for any other event.
func (s *State) Describe(id chain.ID, label func(*Tenure) string) string {
	act := s.acts.Get(id)
	if act == nil {
		return ""
	}
	name := func(tenure chain.ID) string {
		if t := s.Tenure(tenure); t != nil {
			return fmt.Sprintf("%q", label(t))
		}
		return "someone unknown"
	}
	switch b := act.body.(type) {
	case *join:
		return "joined"
	case *admit:
		return "admitted " + name(b.Join)
	case *promotion:
		return "made " + name(b.Tenure) + " an admin"
	case *demotion:
		return "demoted " + name(b.Cut[0].Tenure)
	case *removal:
		return "removed " + name(b.Cut[0].Tenure)
	case *leave:
		return "left"
	case *rename:
		return fmt.Sprintf("took the name %q", b.Name)
	case *forkProof:
		return "showed that the history of " + name(b.proves.Tenure) + " forked"
	}
	return ""
}
