package group

import (
	"slices"

	"idrelay/chain"
)

// A change names an act that was taken in, or the opening of a tenure that was touched. A state's
// changes run back, newest first, to a blank one that Evaluate made.
type change struct {
	act    chain.ID
	before *change
}

func (s *State) noteChange(act chain.ID) { s.changes = &change{act, s.changes} }

// touchedSince returns, in order of ID, the acts of which an earlier state may think otherwise.
func (s *State) touchedSince(earlier *State) (acts []*Act) {
	for c := s.changes; c != nil && earlier != nil; c = c.before {
		if c == earlier.changes {
			slices.SortFunc(acts, compareActs)
			return slices.Compact(acts)
		}
		acts = append(acts, s.act(c.act))
	}
	return slices.Collect(s.acts.Values())
}

// ChangedSince returns, in order of ID, tenures among which are all that an earlier state lacks or has
// otherwise. If [State.With] has only added to that state they are few, and finding them takes no pass
// over the rest. If not, or if earlier is nil, they are all.
func (s *State) ChangedSince(earlier *State) (tenures []*Tenure) {
	for _, act := range s.touchedSince(earlier) {
		if act.ref.Seq == 0 {
			tenures = append(tenures, s.tenureOf(act))
		}
	}
	return tenures
}

// RecountedSince returns, in order of ID, the acts of an earlier state that have begun or ceased to count.
// It costs what ChangedSince does.
func (s *State) RecountedSince(earlier *State) []*Act {
	return slices.DeleteFunc(s.touchedSince(earlier), func(act *Act) bool {
		id := act.ref.ID
		return earlier == nil || earlier.act(id) == nil || earlier.Counts(id) == s.Counts(id)
	})
}
