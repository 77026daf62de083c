package group

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"idrelay/chain"
	"idrelay/chain/people"
)

// An Invite is a counted invitation and what became of it.
type Invite struct {
	Ref     chain.Ref
	Issuer  chain.Key
	Uses    int
	Expires time.Time
	// Bridge says that whoever joins by it never reads.
	Bridge bool
	// Admissions may outnumber Uses when members admitted people while apart.
	Admissions []Admission

	key    chain.Key
	used   int
	closed closing
}

// A closing is why an invite is closed. Of several, the greatest is given.
type closing = people.Closing

const (
	issuerOusted = people.IssuerOusted
	joinerOusted = people.JoinerOusted
	byAdmin      = people.ByAdmin
)

var closings = map[closing]string{
	issuerOusted: "when its issuer was removed or demoted",
	joinerOusted: "when someone who came by it was removed or demoted",
	byAdmin:      "by an admin",
}

// An Admission records who let whom in.
type Admission struct {
	Joiner, By *Tenure
}

// Invites returns the counted invites, open or not, in order of ID.
func (s *State) Invites() (invites []*Invite) {
	for id := range s.invites.All() {
		invites = append(invites, s.Invite(id))
	}
	return invites
}

// Invite returns a counted invite, or nil.
func (s *State) Invite(id chain.ID) *Invite {
	i := s.InviteTerms(id)
	if i == nil || s.people != nil {
		return i
	}
	i = new(*i)
	for act := range ofKind[*join](s.byMention.under(id)) {
		if t := s.tenureOf(act); t.redeemed != nil {
			i.Admissions = append(i.Admissions, Admission{Joiner: t, By: s.tenureOf(t.redeemed)})
		}
	}
	slices.SortFunc(i.Admissions, func(a, b Admission) int { return compareActs(a.Joiner.redeemed, b.Joiner.redeemed) })
	return i
}

// InviteTerms is Invite without the Admissions, which take time to list. It is enough to judge a join by.
func (s *State) InviteTerms(id chain.ID) *Invite { return s.invites.Get(id) }

// Refusal says why the invite can admit nobody now, or returns nil. It binds
// the admitting member only: a join that was let in is never voided by it.
func (i *Invite) Refusal(now time.Time) error {
	switch {
	case i.closed != 0:
		return errors.New("the invite was closed " + closings[i.closed])
	case i.used >= i.Uses:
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
	if p := act.Personal(); p != nil {
		invite, key, ok := p.Invite()
		return ok && invite == i.Ref && key == i.key
	}
	j, ok := act.body.(*join)
	return ok && j.Invite == i.Ref && j.Key == i.key
}

func (s *State) tallyInvites() {
	for act, b := range every[*invite](s) {
		if s.Counts(act.ref.ID) {
			s.listInvite(act, b)
		}
	}
	for act, b := range every[*admit](s) {
		if t := s.Tenure(b.Join); s.Counts(act.ref.ID) && t != nil && t.Admitted && t.Role != Founder && t.redeemed == nil && s.invited(t) {
			s.recordUse(t, act)
		}
	}
	for act, b := range every[*closure](s) {
		if s.Counts(act.ref.ID) {
			s.shut(b.Invite.ID, byAdmin)
		}
	}
}

func (s *State) listInvite(act *Act, b *invite) {
	s.invites.Set(act.ref.ID, &Invite{
		Ref: act.ref, Issuer: act.Event.Author, key: b.Key,
		Uses: int(min(b.Uses, maxUses)), Expires: time.UnixMilli(b.Expires),
	})
	if len(s.tenureOf(act).removals) > 0 || len(b.Basis) > 0 && len(s.demotionsOf(b.Basis[0].ID)) > 0 {
		s.shut(act.ref.ID, issuerOusted)
	}
}

func (s *State) recordUse(joiner *Tenure, by *Act) {
	joiner.redeemed = by
	s.amendInvite(joiner.invite(), func(i *Invite) { i.used++ })
	// Whoever came by an invite knows its secret.
	if len(joiner.removals) > 0 || len(s.livePromotions(joiner)) < len(joiner.promotions) {
		s.shut(joiner.invite(), joinerOusted)
	}
}

func (s *State) shut(invite chain.ID, why closing) {
	s.amendInvite(invite, func(i *Invite) { i.closed = max(i.closed, why) })
}
