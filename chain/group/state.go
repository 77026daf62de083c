package group

import (
	"cmp"
	"slices"

	"idrelay/chain"
)

// A Role says what a member may do.
type Role string

// The roles, from the most powerful down.
const (
	Founder Role = "founder"
	Admin   Role = "admin"
	Member  Role = "member"
)

// A Tenure is one stay of one member in the group.
type Tenure struct {
	ID     chain.ID
	Author chain.Key
	Name   string
	Role   Role
	// Admitted reports whether the tenure's join counts.
	Admitted bool
	// Cuts holds the tips of every counted removal. If there are any, only they
	// and their chain ancestors count.
	Cuts []chain.Ref
	// Leaves holds the tenure's leave events. Nothing behind one counts.
	Leaves []chain.Ref
	// Forked reports whether a counted fork proof is about this tenure.
	Forked bool

	join       *Act
	admit      *Act // the admit that let it in; nil for the founder and the promoted
	named      *Act
	promotions []*Act
	removals   []*Act
	// founderCuts is the part of Cuts that binds the tenure's acts as an admin.
	founderCuts []chain.Ref
}

// Current reports whether the tenure has begun and not ended.
func (t *Tenure) Current() bool { return t.Admitted && len(t.Cuts) == 0 && len(t.Leaves) == 0 }

// A State is what a set of acts amounts to. It is never changed.
type State struct {
	// Name is the group's name. It is empty until the genesis is known.
	Name string

	id        chain.ID
	acts      map[chain.ID]*Act
	sorted    []*Act
	counted   map[chain.ID]bool
	tenures   map[chain.ID]*Tenure
	members   map[chain.Key]*Tenure
	demotions map[chain.ID][]*Act // by promotion
	invites   map[chain.ID]*Invite
	settings  map[Setting][]*Act // the values not replaced, greatest ID last
	lineage   Lineage
}

// Counts reports whether the act with this ID counts.
func (s *State) Counts(act chain.ID) bool { return s.counted[act] }

// Tenure returns a tenure whose opening event is known, counted or not, or nil.
func (s *State) Tenure(id chain.ID) *Tenure { return s.tenures[id] }

// Member returns a current member's tenure, or nil for anyone else.
func (s *State) Member(key chain.Key) *Tenure { return s.members[key] }

// Size returns the number of current members.
func (s *State) Size() int { return len(s.members) }

// Members returns the current members: by role, then by name.
func (s *State) Members() []*Tenure {
	members := make([]*Tenure, 0, len(s.members))
	for _, t := range s.members {
		members = append(members, t)
	}
	slices.SortFunc(members, func(a, b *Tenure) int {
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(a.Name, b.Name), a.Author.Compare(b.Author))
	})
	return members
}

// Tenures returns every known tenure, in order of ID.
func (s *State) Tenures() []*Tenure {
	tenures := make([]*Tenure, 0, len(s.tenures))
	for _, act := range s.sorted {
		if act.ref.Seq == 0 {
			tenures = append(tenures, s.tenures[act.ref.ID])
		}
	}
	return tenures
}

// TenuresOf returns every known tenure of one key, in order of ID.
func (s *State) TenuresOf(key chain.Key) []*Tenure {
	return slices.DeleteFunc(s.Tenures(), func(t *Tenure) bool { return t.Author != key })
}

func (t *Tenure) rank() int { return slices.Index([]Role{Founder, Admin, Member}, t.Role) }
