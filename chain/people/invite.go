package people

import (
	"slices"

	"idrelay/chain"
)

// A Closing is why an invite is closed. Of several, the greatest is given.
type Closing uint8

// The reasons. Whoever came by an invite knows its secret, so it goes when they do.
const (
	IssuerOusted Closing = iota + 1
	JoinerOusted
	ByAdmin
)

// An Invite is a counted invitation and what became of it.
type Invite struct {
	Ref     chain.Ref
	Issuer  *Device
	Key     chain.Key
	Uses    uint32
	Expires int64
	Bridge  bool
	Closed  Closing
	// Outdated says that the removals and revocations that count are not those that its issuer knew.
	// Someone whom they ended may hold the ticket, so its joiners wait for an admin.
	Outdated bool
	// Admissions holds, for each person who came by it, the first admit by ID, or else whatever let them in.
	Admissions []Admission
}

// An Admission records who let whom in.
type Admission struct {
	Joiner *Person
	By     *Device
}

// Invites returns the counted invites, in order of ID.
func (s *State) Invites() (invites []*Invite) {
	for act := range ofKind[*invite](s) {
		if i := s.invites[act.ref.ID]; i != nil {
			invites = append(invites, i)
		}
	}
	return invites
}

// InviteOf returns the counted invite by which a person came, or nil.
func (s *State) InviteOf(p *Person) *Invite {
	if !s.invited(p) {
		return nil
	}
	return s.invites[p.first.body.(*join).Invite.ID]
}

// Invite returns the invite that a first join names, and that invite's key.
func (a *Act) Invite() (invite chain.Ref, key chain.Key, ok bool) {
	if j, ok := a.body.(*join); ok {
		return j.Invite, j.Key, true
	}
	return invite, key, false
}

func (s *State) tallyInvites() {
	s.invites = map[chain.ID]*Invite{}
	for act, b := range ofKind[*invite](s) {
		if !s.counted[act.ref.ID] {
			continue
		}
		i := &Invite{Ref: act.ref, Issuer: s.devices[act.ref.Tenure], Key: b.Key, Uses: b.Uses, Expires: b.Expires, Bridge: b.Bridge, Outdated: b.Seen != s.seen}
		if o := s.officeOf(act.ref, b.Basis); o.holder.Removed() || i.Issuer.Revoked() || o.holder.demotedFrom(o) {
			i.Closed = IssuerOusted
		}
		s.invites[act.ref.ID] = i
	}
	recorded := map[*Person]bool{}
	record := func(p *Person, act *Act) {
		if p == nil || recorded[p] || s.InviteOf(p) == nil {
			return
		}
		i := s.InviteOf(p)
		recorded[p], i.Admissions = true, append(i.Admissions, Admission{p, s.devices[act.ref.Tenure]})
		if p.Removed() || slices.ContainsFunc(p.offices, p.demotedFrom) {
			i.Closed = JoinerOusted
		}
	}
	for act, b := range ofKind[*admit](s) {
		if s.counted[act.ref.ID] {
			record(s.people[b.Person], act)
		}
	}
	for _, p := range s.everyone {
		if by := p.admittedBy; by != nil && by.IsStatement() { // a handover, which has no device to name
			record(p, s.authorOf(by).first)
		} else if by != nil {
			record(p, by)
		}
	}
	for act, b := range ofKind[*closure](s) {
		if i := s.invites[b.Invite.ID]; i != nil && s.counted[act.ref.ID] {
			i.Closed = ByAdmin
		}
	}
}

// demotedFrom reports whether an office has ended by a demotion, which for an owner's is of what the handover left them.
func (p *Person) demotedFrom(o *office) bool {
	if o.owner && len(o.ends) > 0 {
		o = p.offices[slices.IndexFunc(p.offices, func(left *office) bool { return !left.owner && left.by == o.ends[0] })]
	}
	return len(o.ends) > 0
}
