package group

import (
	"iter"

	"idrelay/chain"
)

// Names iterates over every name that a member has gone by, with the event that
// gave it, in order of that event's ID.
func (s *State) Names() iter.Seq2[chain.Ref, string] {
	return func(yield func(chain.Ref, string) bool) {
		for act := range s.acts.Values() {
			name, counts := "", s.tenureOf(act).Admitted
			switch b := act.body.(type) {
			case *genesis:
				name = b.Founder
			case *join:
				name = b.Name
			case *rename:
				name, counts = b.Name, s.Counts(act.ref.ID)
			case personal:
				if counts = s.Counts(act.ref.ID); counts {
					name = s.people.NameIn(b.Act)
				}
			}
			if name != "" && counts && !yield(act.ref, name) {
				return
			}
		}
	}
}
