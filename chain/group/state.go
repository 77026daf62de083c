package group

import (
	"cmp"
	"slices"

	"idrelay/chain"
	"idrelay/chain/people"
)

// A Role says what a member may do.
type Role string

// The roles, from the most powerful down.
const (
	Founder Role = "founder"
	Admin   Role = "admin"
	Member  Role = "member"
	// Only an encrypted group has these two, and neither reads.
	Waiting Role = "waiting"
	Bridge  Role = "bridge"
)

// A Tenure is one stay of one member in the group. In an encrypted group a member
// is a device, with its person's name and role, and a statement is a tenure with no role.
type Tenure struct {
	ID     chain.ID
	Author chain.Key
	Name   string
	Role   Role
	// Person is zero in an open group.
	Person chain.ID
	// Admitted reports whether the tenure's join counts.
	Admitted bool
	// Cuts holds the tips of every counted removal. If there are any, only they
	// and their chain ancestors count. In an encrypted group it holds those of all Limits.
	Cuts []chain.Ref
	// Leaves holds the tenure's leave events. Nothing behind one counts.
	Leaves []chain.Ref
	// Forked reports whether a counted fork proof is about this tenure.
	Forked bool

	join       *Act
	admit      *Act // the admit that let it in; nil for the founder and the promoted
	redeemed   *Act // the admit that its invite lists it by, if it does
	named      *Act
	promotions []*Act
	removals   []*Act
	// founderCuts is the part of Cuts that binds the tenure's acts as an admin.
	founderCuts []chain.Ref
	limits      [][]chain.Ref
}

// Limits holds lists of tips. An ordinary event counts only if, for each list, it is one of them or a chain ancestor of one.
func (t *Tenure) Limits() [][]chain.Ref {
	if t.limits == nil && len(t.Cuts) > 0 {
		return [][]chain.Ref{t.Cuts}
	}
	return t.limits
}

// Current reports whether the tenure has begun and not ended.
func (t *Tenure) Current() bool { return t.Admitted && len(t.Cuts) == 0 && len(t.Leaves) == 0 }

// A State is what a set of acts amounts to. It is never changed.
type State struct {
	// Name is the group's name. It is empty until the genesis is known.
	Name string

	id      chain.ID
	lineage Lineage
	changes *change
	people  *people.State
	ledger
}

// Counts reports whether the act with this ID counts.
func (s *State) Counts(act chain.ID) bool { return s.counted.Get(act) }

// Tenure returns a tenure whose opening event is known, counted or not, or nil.
func (s *State) Tenure(id chain.ID) *Tenure { return s.tenures.Get(id) }

// Member returns a current member's tenure, or nil for anyone else.
func (s *State) Member(key chain.Key) *Tenure { return s.members.Get(key) }

// Size returns the number of current members.
func (s *State) Size() int { return s.members.Len() }

// Members returns the current members: by role, then by name.
func (s *State) Members() []*Tenure {
	members := slices.AppendSeq(make([]*Tenure, 0, s.Size()), s.members.Values())
	slices.SortFunc(members, func(a, b *Tenure) int {
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(a.Name, b.Name), a.Author.Compare(b.Author))
	})
	return members
}

// Tenures returns every known tenure, in order of ID.
func (s *State) Tenures() []*Tenure {
	return slices.AppendSeq(make([]*Tenure, 0, s.tenures.Len()), s.tenures.Values())
}

// TenuresOf returns every known tenure of one key, in order of ID.
func (s *State) TenuresOf(key chain.Key) (tenures []*Tenure) {
	for act := range s.openings.under(chain.ID(key)) {
		tenures = append(tenures, s.tenureOf(act))
	}
	return tenures
}

// invite returns the ID of the invite that a tenure's join names. The founder's has none.
func (t *Tenure) invite() chain.ID { return t.join.body.(*join).Invite.ID }

func (t *Tenure) rank() int {
	return slices.Index([]Role{Founder, Admin, Member, Waiting, Bridge}, t.Role)
}
