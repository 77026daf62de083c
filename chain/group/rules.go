package group

import (
	"fmt"
	"slices"

	"idrelay/chain"
	"idrelay/chain/keyring"
	"idrelay/chain/people"
	"idrelay/chain/seal"
)

// Rules say how a group's events are read. Its genesis decides, for good.
type Rules bool

// The two kinds of group.
const (
	Open      Rules = false
	Encrypted Rules = true
)

// RulesOf returns those of the group that a genesis founds.
func RulesOf(genesis *chain.Event) Rules { return genesis.Kind == people.KindGenesis }

// shared reports whether acts of a kind are the same under both rules.
func shared(kind string) bool { return kind == kindSetting || kind == kindFork }

// IsAct reports whether events of a kind bear on membership or policy.
func (r Rules) IsAct(kind string) bool {
	if r == Open {
		return IsAct(kind)
	}
	return shared(kind) || people.IsAct(kind)
}

// Parse returns the act that an event is or, for any other event, nil and what its payload depends on.
// An error needs no more context: no node will ever link that event in such a group.
func (r Rules) Parse(e *chain.Event) (_ *Act, needs []chain.Ref, err error) {
	if r == Open || shared(e.Kind) {
		act, err := parse(e)
		if err == nil && r == Open {
			err = checkUnsealed(e, act)
		}
		return act, nil, err
	}
	switch act, err := people.Parse(e); {
	case err != nil:
		return nil, nil, err
	case act != nil:
		return &Act{Event: e, ref: e.Ref(), body: personal{act}}, nil, nil
	case seal.Sealable(e.Kind):
		return nil, nil, fmt.Errorf("%w: in an encrypted group, %s must be sealed", chain.ErrMalformed, e.Kind)
	}
	needs, err = keyring.Needs(e)
	return nil, needs, err
}

// checkUnsealed keeps an open group from taking the liberties of a sealed event, which the first release refuses.
func checkUnsealed(e *chain.Event, act *Act) error {
	headers := []*chain.Header{&e.Header}
	if act != nil && e.Kind == kindFork {
		headers = append(headers, chain.ForkedHeaders(act.body.(*forkProof).Proof)...)
	}
	if slices.ContainsFunc(headers, func(h *chain.Header) bool {
		return h.Kind == chain.KindSealed && (h.Expires != 0 || h.PayloadSize > chain.MaxPayload)
	}) {
		return fmt.Errorf("%w: an open group has no sealed events", chain.ErrMalformed)
	}
	return nil
}

// A personal act is one that package people judges.
type personal struct{ *people.Act }

func (p personal) names() []chain.Ref     { return p.Names() }
func (personal) check(*chain.Event) error { return nil }

// Personal returns the act as package people knows it, or nil if it is not one of those.
func (a *Act) Personal() *people.Act {
	p, _ := a.body.(personal)
	return p.Act
}
