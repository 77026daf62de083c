package group

import (
	"crypto/rand"
	"fmt"
	"time"

	"idrelay/chain"
	"idrelay/chain/people"
)

// maxUses is the most people that one invite can be for.
const maxUses = 10_000

// ErrNotAllowed marks an act that its author's role does not permit.
var ErrNotAllowed = people.ErrNotAllowed

func draft(kind string, b body) chain.Draft { return chain.Draft{Kind: kind, Payload: chain.Encode(b)} }

// open signs the first event of a tenure.
func open(signer *chain.Signer, group chain.ID, now time.Time, d chain.Draft) (*chain.Event, error) {
	e, err := chain.Compose(chain.Header{Group: group, Author: signer.Key(), Time: max(now.UnixMilli(), 0)}, d)
	if err != nil {
		return nil, err
	}
	signer.SignEvents(e)
	return e, nil
}

// NewGenesis signs the event that founds a group.
func NewGenesis(founder *chain.Signer, groupName, founderName string, now time.Time) (*chain.Event, error) {
	b := &genesis{Group: groupName, Founder: founderName}
	rand.Read(b.Nonce[:])
	if err := b.check(nil); err != nil {
		return nil, err
	}
	return open(founder, chain.ID{}, now, draft(kindGenesis, b))
}

// NewJoin signs the event that asks to join by an invite.
func NewJoin(joiner, secret *chain.Signer, group chain.ID, by chain.Ref, name string, now time.Time) (*chain.Event, error) {
	if err := CheckName(name); err != nil {
		return nil, err
	}
	b := &join{Invite: by, Key: secret.Key(), Proof: ProveInvite(secret, group, by.ID, joiner.Key()), Name: name}
	return open(joiner, group, now, draft(kindJoin, b))
}

// Admit drafts the act that lets a join in.
func Admit(join chain.ID) chain.Draft { return draft(kindAdmit, &admit{Join: join}) }

// Leave drafts the act that ends its author's tenure.
func Leave() chain.Draft { return draft(KindLeave, &leave{}) }

// Rename drafts the act that changes its author's name.
func Rename(name string) chain.Draft { return draft(kindName, &rename{Name: name}) }

// ReportFork drafts the act that records two events of one position.
func ReportFork(a, b *chain.Event) chain.Draft {
	return draft(kindFork, &forkProof{Proof: chain.ProveFork(a, b)})
}

// basis returns what an official act by this key would rest on.
func (s *State) basis(by chain.Key, doing string) (basis, error) {
	if s.people != nil {
		return s.people.Basis(s.person(by), doing)
	}
	switch t := s.Member(by); {
	case t == nil || t.Role == Member:
		return nil, fmt.Errorf("%w: only the founder and admins can %s; ask one of them", ErrNotAllowed, doing)
	case t.Role == Founder:
		return nil, nil
	default:
		return basis{s.livePromotions(t)[0].ref}, nil
	}
}

func (s *State) founderOnly(by chain.Key, doing string) error {
	if t := s.Member(by); t == nil || t.Role != Founder {
		return fmt.Errorf("%w: only the founder can %s", ErrNotAllowed, doing)
	}
	return nil
}

// OpenInvite drafts an invite for whoever holds the secret half of key.
func (s *State) OpenInvite(by, key chain.Key, uses int, expires time.Time) (chain.Draft, error) {
	return s.openInvite(by, key, uses, expires, false)
}

func (s *State) openInvite(by, key chain.Key, uses int, expires time.Time, bridge bool) (chain.Draft, error) {
	if uses < 1 || uses > maxUses {
		return chain.Draft{}, fmt.Errorf("an invite has 1 to %d uses", maxUses)
	}
	if s.people != nil {
		return s.people.OpenInvite(s.person(by), key, uint32(uses), expires.UnixMilli(), bridge)
	}
	on, err := s.basis(by, "invite")
	return draft(kindInvite, &invite{Basis: on, Key: key, Uses: uint32(uses), Expires: expires.UnixMilli()}), err
}

// CloseInvite drafts the act that closes an invite.
func (s *State) CloseInvite(by chain.Key, i *Invite) (chain.Draft, error) {
	on, err := s.basis(by, "close an invite")
	return draft(kindClose, &closure{Basis: on, Invite: i.Ref}), err
}

// Promote drafts the act that makes a member an admin.
func (s *State) Promote(by chain.Key, t *Tenure) (chain.Draft, error) {
	if s.people != nil {
		return s.people.Promote(s.person(by), s.people.Person(t.Person))
	}
	err := s.founderOnly(by, "promote")
	if err == nil && t.Role != Member {
		err = fmt.Errorf("%q already has the role %s", t.Name, t.Role)
	}
	return draft(kindPromote, &promotion{Tenure: t.ID}), err
}

// Demote drafts the act that ends one of an admin's promotions in an open group. The acts that
// rest on it count up to cut.
func (s *State) Demote(by chain.Key, t *Tenure, cut []chain.Ref) (chain.Draft, error) {
	if err := s.founderOnly(by, "demote"); err != nil {
		return chain.Draft{}, err
	}
	if t.Role != Admin {
		return chain.Draft{}, fmt.Errorf("%q is not an admin", t.Name)
	}
	return draft(kindDemote, &demotion{Promotion: s.livePromotions(t)[0].ref, Cut: cut}), nil
}

// Remove drafts the act that ends a tenure in an open group. Its events count up to cut.
func (s *State) Remove(by chain.Key, t *Tenure, cut []chain.Ref) (chain.Draft, error) {
	on, err := s.basis(by, "remove a member")
	switch {
	case err != nil:
	case t.Role == Founder:
		err = fmt.Errorf("%w: the founder cannot be removed", ErrNotAllowed)
	case t.Role == Admin:
		err = s.founderOnly(by, "remove an admin")
	}
	b := &removal{Basis: on, Cut: cut}
	for _, p := range t.promotions {
		if demotions := s.demotionsOf(p.ref.ID); len(on) > 0 && len(demotions) > 0 {
			b.Demotions = append(b.Demotions, demotions[0].ref)
		}
	}
	return draft(KindRemove, b), err
}

// Set drafts the act that gives a setting a new value.
func (s *State) Set(by chain.Key, key Setting, value uint64) (chain.Draft, error) {
	on, err := s.basis(by, "change settings")
	if err == nil && key == MinVersion {
		err = s.founderOnly(by, "set min-version")
	}
	if err == nil {
		err = key.check(value)
	}
	b := &setting{Basis: on, Name: key.name, Subject: []byte(key.subject), Value: value}
	values := s.settings.Get(key.key())
	for _, old := range values[max(len(values)-maxNamed, 0):] {
		b.Replaces = append(b.Replaces, old.ref)
	}
	return draft(kindSetting, b), err
}
