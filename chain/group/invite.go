package group

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"idrelay/chain"
)

// An Invite is a counted invitation and what became of it.
type Invite struct {
	Ref     chain.Ref
	Issuer  chain.Key
	Uses    int
	Expires time.Time
	// Admissions may outnumber Uses when members admitted people while apart.
	Admissions []Admission

	key    chain.Key
	closed string // why, if it is
}

// An Admission records who let whom in.
type Admission struct {
	Joiner, By *Tenure
}

// Invites returns the counted invites, open or not, in order of ID.
func (s *State) Invites() (invites []*Invite) {
	for act := range ofKind[*invite](s) {
		if i := s.invites[act.ref.ID]; i != nil {
			invites = append(invites, i)
		}
	}
	return invites
}

// Invite returns a counted invite, or nil.
func (s *State) Invite(id chain.ID) *Invite { return s.invites[id] }

// Refusal says why the invite can admit nobody now, or returns nil. It binds
// the admitting member only: a join that was let in is never voided by it.
func (i *Invite) Refusal(now time.Time) error {
	switch {
	case i.closed != "":
		return errors.New("the invite was closed " + i.closed)
	case len(i.Admissions) >= i.Uses:
		return errors.New("the invite has been used up")
	case !now.Before(i.Expires):
		return fmt.Errorf("the invite expired at %s", i.Expires.UTC().Format(time.DateTime+" MST"))
	}
	return nil
}

// ProveInvite shows that joiner holds the secret of an invite.
func ProveInvite(secret *chain.Signer, group, invite chain.ID, joiner chain.Key) chain.Signature {
	return secret.Sign(domainJoin, joinMessage(group, invite, joiner))
}

// Proves reports whether proof came from ProveInvite with this invite's secret.
func (s *State) Proves(i *Invite, joiner chain.Key, proof chain.Signature) bool {
	return i.key.Verify(domainJoin, joinMessage(s.id, i.Ref.ID, joiner), proof)
}

// Redeems reports whether an act is a join by this invite.
func (i *Invite) Redeems(act *Act) bool {
	j, ok := act.body.(*join)
	return ok && j.Invite == i.Ref && j.Key == i.key
}

func (s *State) tallyInvites() {
	for act, b := range ofKind[*invite](s) {
		if !s.counted[act.ref.ID] {
			continue
		}
		i := &Invite{
			Ref: act.ref, Issuer: act.Event.Author, key: b.Key,
			Uses: int(min(b.Uses, maxUses)), Expires: time.UnixMilli(b.Expires),
		}
		s.invites[act.ref.ID] = i
		if len(s.tenures[act.ref.Tenure].removals) > 0 || len(b.Basis) > 0 && len(s.demotions[b.Basis[0].ID]) > 0 {
			i.closed = "when its issuer was removed or demoted"
		}
	}
	for act, b := range ofKind[*admit](s) {
		if t := s.tenures[b.Join]; s.counted[act.ref.ID] && t != nil && t.Admitted && t.Role != Founder && s.invited(t) {
			s.recordUse(t, s.tenures[act.ref.Tenure])
		}
	}
	for act, b := range ofKind[*closure](s) {
		if i := s.invites[b.Invite.ID]; i != nil && s.counted[act.ref.ID] {
			i.closed = "by an admin"
		}
	}
}

func (s *State) recordUse(joiner, by *Tenure) {
	i := s.invites[joiner.join.body.(*join).Invite.ID]
	if !slices.ContainsFunc(i.Admissions, func(a Admission) bool { return a.Joiner == joiner }) {
		i.Admissions = append(i.Admissions, Admission{Joiner: joiner, By: by})
	}
	// Whoever came by an invite knows its secret.
	if len(joiner.removals) > 0 || len(s.livePromotions(joiner)) < len(joiner.promotions) {
		i.closed = "when someone who came by it was removed or demoted"
	}
}
