package group

import (
	"errors"
	"fmt"
	"slices"

	"idrelay/chain"
)

const domainJoin chain.Domain = "join"

// A basis is the promotion that an admin's act rests on. The founder's is empty.
type basis []chain.Ref

// An official act is one that only the founder or an admin may make.
type official interface{ restsOn() basis }

func (b basis) check() error {
	if len(b) > 1 {
		return errors.New("an act rests on one promotion")
	}
	return nil
}

type genesis struct {
	_       struct{} `cbor:",toarray"`
	Nonce   [16]byte
	Group   string
	Founder string
}

func (*genesis) names() []chain.Ref { return nil }
func (g *genesis) check(*chain.Event) error {
	return errors.Join(CheckName(g.Group), CheckName(g.Founder))
}

type invite struct {
	_       struct{} `cbor:",toarray"`
	Basis   basis
	Key     chain.Key
	Uses    uint32
	Expires int64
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

// A join repeats its invite's key, so that its proof is checked once, with no context.
type join struct {
	_      struct{} `cbor:",toarray"`
	Invite chain.Ref
	Key    chain.Key
	Proof  chain.Signature
	Name   string
}

func (j *join) names() []chain.Ref { return []chain.Ref{j.Invite} }
func (j *join) check(e *chain.Event) error {
	if !j.Key.Verify(domainJoin, joinMessage(e.Group, j.Invite.ID, e.Author), j.Proof) {
		return chain.ErrSignature
	}
	return CheckName(j.Name)
}

func joinMessage(group, invite chain.ID, joiner chain.Key) []byte {
	return slices.Concat(group[:], invite[:], joiner[:])
}

type admit struct {
	_    struct{} `cbor:",toarray"`
	Join chain.ID
}

func (a *admit) names() []chain.Ref     { return []chain.Ref{opening(a.Join)} }
func (*admit) check(*chain.Event) error { return nil }

type promotion struct {
	_      struct{} `cbor:",toarray"`
	Tenure chain.ID
}

func (p *promotion) names() []chain.Ref     { return []chain.Ref{opening(p.Tenure)} }
func (*promotion) check(*chain.Event) error { return nil }

type demotion struct {
	_         struct{} `cbor:",toarray"`
	Promotion chain.Ref
	Cut       []chain.Ref
}

func (d *demotion) names() []chain.Ref       { return append([]chain.Ref{d.Promotion}, d.Cut...) }
func (d *demotion) check(*chain.Event) error { return checkCut(d.Cut) }

// A removal ends the tenure that its cut is of.
type removal struct {
	_         struct{} `cbor:",toarray"`
	Basis     basis
	Cut       []chain.Ref
	Demotions []chain.Ref
}

func (r *removal) restsOn() basis     { return r.Basis }
func (r *removal) names() []chain.Ref { return slices.Concat(r.Basis, r.Cut, r.Demotions) }
func (r *removal) check(*chain.Event) error {
	return errors.Join(r.Basis.check(), checkCut(r.Cut), checkNamed(r.Demotions))
}

type leave struct {
	_ struct{} `cbor:",toarray"`
}

func (*leave) names() []chain.Ref       { return nil }
func (*leave) check(*chain.Event) error { return nil }

type rename struct {
	_    struct{} `cbor:",toarray"`
	Name string
}

func (*rename) names() []chain.Ref         { return nil }
func (r *rename) check(*chain.Event) error { return CheckName(r.Name) }

type setting struct {
	_        struct{} `cbor:",toarray"`
	Basis    basis
	Name     string
	Subject  []byte
	Value    uint64
	Replaces []chain.Ref
}

func (s *setting) restsOn() basis     { return s.Basis }
func (s *setting) names() []chain.Ref { return slices.Concat(s.Basis, s.Replaces) }
func (s *setting) check(*chain.Event) error {
	return errors.Join(s.Basis.check(), CheckName(s.Name), checkNamed(s.Replaces))
}

type forkProof struct {
	_     struct{} `cbor:",toarray"`
	Proof []byte

	proves chain.Fork
}

func (*forkProof) names() []chain.Ref { return nil }
func (f *forkProof) check(e *chain.Event) (err error) {
	if f.proves, err = chain.CheckFork(f.Proof); err == nil && f.proves.Group != e.Group {
		return errors.New("the fork is in another group")
	}
	return err
}

func checkNamed(refs []chain.Ref) error {
	if len(refs) > maxNamed {
		return fmt.Errorf("more than %d events named", maxNamed)
	}
	return nil
}
