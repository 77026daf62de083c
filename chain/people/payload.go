package people

import (
	"errors"
	"slices"

	"idrelay/chain"
)

// domainJoin is the same as in an open group.
const domainJoin chain.Domain = "join"

// An official act is one that only an owner or an admin may make.
type official interface{ restsOn() basis }

// A spoken act is one that a recovery key may make.
type spoken interface{ speaker() chain.ID }

// A voucher is an act that would admit someone.
type voucher interface{ vouchesFor() chain.ID }

type genesis struct {
	_       struct{} `cbor:",toarray"`
	Nonce   [16]byte
	Group   string
	Founder identity
}

func (*genesis) names() []chain.Ref { return nil }
func (g *genesis) check(*chain.Event) error {
	return errors.Join(checkName(g.Group), g.Founder.check())
}

type invite struct {
	_       struct{} `cbor:",toarray"`
	Basis   basis
	Key     chain.Key
	Uses    uint32
	Expires int64
	Bridge  bool
	// Seen is the hash of the removals and revocations that counted for its author. It shows with no clock whether one came later.
	Seen chain.ID
}

func (i *invite) restsOn() basis           { return i.Basis }
func (i *invite) names() []chain.Ref       { return i.Basis }
func (i *invite) check(*chain.Event) error { return i.Basis.check() }

type closure struct {
	_      struct{} `cbor:",toarray"`
	Basis  basis
	Invite chain.Ref
}

func (c *closure) restsOn() basis           { return c.Basis }
func (c *closure) names() []chain.Ref       { return append([]chain.Ref{c.Invite}, c.Basis...) }
func (c *closure) check(*chain.Event) error { return c.Basis.check() }

// A join begins a person, and their first device.
type join struct {
	_      struct{} `cbor:",toarray"`
	Invite chain.Ref
	Key    chain.Key
	Proof  chain.Signature
	Person identity
}

func (j *join) names() []chain.Ref { return []chain.Ref{j.Invite} }
func (j *join) check(e *chain.Event) error {
	if !j.Key.Verify(domainJoin, joinMessage(e.Group, j.Invite.ID, e.Author), j.Proof) {
		return chain.ErrSignature
	}
	return j.Person.check()
}

func joinMessage(group, invite chain.ID, joiner chain.Key) []byte {
	return slices.Concat(group[:], invite[:], joiner[:])
}

// A deviceJoin begins any later device. With no parent, it is a child of the recovery key.
type deviceJoin struct {
	_      struct{} `cbor:",toarray"`
	Person chain.ID
	Parent []chain.ID
	Device Self
}

func (j *deviceJoin) names() []chain.Ref { return append(openings(j.Parent...), opening(j.Person)) }
func (j *deviceJoin) check(*chain.Event) error {
	return errors.Join(atMost(1, j.Parent), j.Device.check())
}

// An enrolment is a parent's consent to a device's join. Users know it as linking.
type enrolment struct {
	_              struct{} `cbor:",toarray"`
	Person, Device chain.ID
	// Keys, in a statement, are those that may be shared with the person's devices again.
	Keys []chain.Ref
}

func (e *enrolment) speaker() chain.ID        { return e.Person }
func (e *enrolment) names() []chain.Ref       { return append(openings(e.Person, e.Device), e.Keys...) }
func (e *enrolment) check(*chain.Event) error { return atMost(MaxNamed, e.Keys) }

// A revocation ends a device and those below it, but for the kept.
type revocation struct {
	_              struct{} `cbor:",toarray"`
	Person, Device chain.ID
	Cut            cut
	Kept           []chain.ID
	Replaces       []chain.Ref
	Keys           []chain.Ref
}

func (r *revocation) speaker() chain.ID { return r.Person }
func (r *revocation) cut() cut          { return r.Cut }
func (r *revocation) names() []chain.Ref {
	return slices.Concat(openings(r.Person, r.Device), r.Cut, openings(r.Kept...), r.Replaces, r.Keys)
}

func (r *revocation) check(*chain.Event) error {
	return errors.Join(atMost(maxTips, r.Cut), atMost(MaxNamed, r.Kept), atMost(MaxNamed, r.Replaces, r.Keys))
}

type handover struct {
	_      struct{} `cbor:",toarray"`
	Person chain.ID
	// After is the handover that made Person the owner.
	After basis
	Next  chain.ID
	Cut   cut
}

func (h *handover) vouchesFor() chain.ID { return h.Next }
func (h *handover) speaker() chain.ID    { return h.Person }
func (h *handover) cut() cut             { return h.Cut }
func (h *handover) names() []chain.Ref {
	return slices.Concat[[]chain.Ref](openings(h.Person, h.Next), h.After, h.Cut)
}

func (h *handover) check(*chain.Event) error {
	return errors.Join(h.After.check(), atMost(maxTips, h.Cut))
}

type admit struct {
	_      struct{} `cbor:",toarray"`
	Person chain.ID
}

func (a *admit) vouchesFor() chain.ID   { return a.Person }
func (a *admit) names() []chain.Ref     { return openings(a.Person) }
func (*admit) check(*chain.Event) error { return nil }

type welcome struct {
	_      struct{} `cbor:",toarray"`
	Person chain.ID
}

func (w *welcome) vouchesFor() chain.ID   { return w.Person }
func (w *welcome) names() []chain.Ref     { return openings(w.Person) }
func (*welcome) check(*chain.Event) error { return nil }

// An approval is an admin's welcome. It also lets the person back in to some keys that shut them out.
type approval struct {
	_      struct{} `cbor:",toarray"`
	Basis  basis
	Person chain.ID
	Keys   []chain.Ref
}

func (a *approval) vouchesFor() chain.ID { return a.Person }
func (a *approval) restsOn() basis       { return a.Basis }
func (a *approval) names() []chain.Ref   { return slices.Concat(a.Basis, openings(a.Person), a.Keys) }
func (a *approval) check(*chain.Event) error {
	return errors.Join(a.Basis.check(), atMost(MaxNamed, a.Keys))
}

type promotion struct {
	_      struct{} `cbor:",toarray"`
	Basis  basis
	Person chain.ID
}

func (p *promotion) vouchesFor() chain.ID     { return p.Person }
func (p *promotion) restsOn() basis           { return p.Basis }
func (p *promotion) names() []chain.Ref       { return append(openings(p.Person), p.Basis...) }
func (p *promotion) check(*chain.Event) error { return p.Basis.check() }

// A demotion ends a promotion, or what a handover left the old owner.
type demotion struct {
	_         struct{} `cbor:",toarray"`
	Basis     basis
	Promotion chain.Ref
	Cut       cut
}

func (d *demotion) restsOn() basis { return d.Basis }
func (d *demotion) cut() cut       { return d.Cut }
func (d *demotion) names() []chain.Ref {
	return slices.Concat[[]chain.Ref]([]chain.Ref{d.Promotion}, d.Basis, d.Cut)
}

func (d *demotion) check(*chain.Event) error {
	return errors.Join(d.Basis.check(), atMost(maxTips, d.Cut))
}

type removal struct {
	_         struct{} `cbor:",toarray"`
	Basis     basis
	Person    chain.ID
	Cut       cut
	Demotions []chain.Ref
}

func (r *removal) restsOn() basis { return r.Basis }
func (r *removal) cut() cut       { return r.Cut }
func (r *removal) names() []chain.Ref {
	return slices.Concat[[]chain.Ref](openings(r.Person), r.Basis, r.Cut, r.Demotions)
}

func (r *removal) check(*chain.Event) error {
	return errors.Join(r.Basis.check(), atMost(maxTips, r.Cut), atMost(MaxNamed, r.Demotions))
}

// A leave ends a person. It is itself a further tip of its cut.
type leave struct {
	_   struct{} `cbor:",toarray"`
	Cut cut
}

func (l *leave) cut() cut                 { return l.Cut }
func (l *leave) names() []chain.Ref       { return l.Cut }
func (l *leave) check(*chain.Event) error { return atMost(maxTips, l.Cut) }

type rename struct {
	_        struct{} `cbor:",toarray"`
	Name     string
	Replaces []chain.Ref
}

func (r *rename) names() []chain.Ref { return r.Replaces }
func (r *rename) check(*chain.Event) error {
	return errors.Join(checkName(r.Name), atMost(MaxNamed, r.Replaces))
}

// A list says who is in a private circle. The first one names no circle, and its ID is the circle's.
type list struct {
	_      struct{} `cbor:",toarray"`
	Circle basis
	People []chain.ID
	// Replaces names earlier lists, and the partings of those who are taken back.
	Replaces []chain.Ref
	// Keys are those that may be shared with these people again.
	Keys []chain.Ref
}

func (l *list) names() []chain.Ref {
	return slices.Concat(l.Circle, openings(l.People...), l.Replaces, l.Keys)
}

func (l *list) check(*chain.Event) error {
	return errors.Join(l.Circle.check(), atMost(maxListed, l.People), atMost(MaxNamed, l.Replaces, l.Keys))
}

// A parting takes its author out of a private circle.
type parting struct {
	_      struct{} `cbor:",toarray"`
	Circle chain.Ref
}

func (p *parting) names() []chain.Ref     { return []chain.Ref{p.Circle} }
func (*parting) check(*chain.Event) error { return nil }
