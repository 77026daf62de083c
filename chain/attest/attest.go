// Package attest settles what two or more parties say happened: a match result, a payment, a promise.
//
// A checkpoint proves only what its writer says, so it settles nothing between
// parties. An attestation's genesis names them, and each claim is one's signed
// outcome. The result depends only on which signed events one holds: not on
// their order, on a clock, or on anyone's membership.
//
// This package is a part of the node. Apps use [idrelay/node].
package attest

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"unicode/utf8"

	"idrelay/chain"
)

// The kinds of event.
const (
	KindGenesis = "attestation.genesis"
	KindClaim   = "attestation.claim"
)

const (
	maxSubject  = 4 << 10
	maxOutcome  = 1 << 10
	maxParties  = 64
	maxEvidence = 16
)

// A Genesis opens an attestation, and its event's ID is the attestation's. Its author is one of the parties.
type Genesis struct {
	_       struct{} `cbor:",toarray"`
	Subject string
	// Parties are in order. Witness holds at most one key, which is no party's.
	Parties, Witness []chain.Key
}

// A Claim is a party's outcome, or the witness's ruling.
type Claim struct {
	_           struct{} `cbor:",toarray"`
	Attestation chain.ID
	Outcome     string
	// Evidence cites events. They are for people to weigh, and decide nothing.
	Evidence []chain.ID
}

func checkText(what, text string, limit int) error {
	if text == "" || len(text) > limit || !utf8.ValidString(text) {
		return fmt.Errorf("%s is 1 to %d bytes of UTF-8", what, limit)
	}
	return nil
}

func (g *Genesis) check(author chain.Key) error {
	distinct := slices.Compact(slices.SortedFunc(slices.Values(g.Parties), chain.Key.Compare))
	switch {
	case len(distinct) < 2 || len(distinct) > maxParties || !slices.Equal(distinct, g.Parties) || !slices.Contains(distinct, author):
		return fmt.Errorf("an attestation is between its opener and 1 to %d others", maxParties-1)
	case len(g.Witness) > 1 || len(g.Witness) == 1 && slices.Contains(g.Parties, g.Witness[0]):
		return errors.New("a party cannot also be the witness")
	}
	return checkText("a subject", g.Subject, maxSubject)
}

func (c *Claim) check() error {
	if len(c.Evidence) > maxEvidence {
		return fmt.Errorf("a claim cites at most %d events", maxEvidence)
	}
	return checkText("an outcome", c.Outcome, maxOutcome)
}

// Open drafts a genesis between its author and others.
func Open(author chain.Key, subject string, others, witness []chain.Key) (chain.Draft, error) {
	parties := slices.Compact(slices.SortedFunc(slices.Values(append(slices.Clone(others), author)), chain.Key.Compare))
	g := Genesis{Subject: subject, Parties: parties, Witness: witness}
	return chain.Draft{Kind: KindGenesis, Payload: chain.Encode(g)}, g.check(author)
}

// Draft drafts the claim's event.
func (c Claim) Draft() (chain.Draft, error) {
	return chain.Draft{Kind: KindClaim, Payload: chain.Encode(c)}, c.check()
}

// ParseGenesis returns the genesis that an event is, or an error.
func ParseGenesis(e *chain.Event) (g Genesis, err error) {
	if e.Kind != KindGenesis || chain.Decode(e.Payload(), &g) != nil {
		return g, fmt.Errorf("%w: not an attestation", chain.ErrMalformed)
	}
	return g, g.check(e.Author)
}

// ParseClaim returns the claim that an event is, or an error.
func ParseClaim(e *chain.Event) (c Claim, err error) {
	if e.Kind != KindClaim || chain.Decode(e.Payload(), &c) != nil {
		return c, fmt.Errorf("%w: not a claim", chain.ErrMalformed)
	}
	return c, c.check()
}

// A State says how far an attestation has come.
type State string

// The states.
const (
	// StateOpen means that no claims differ, but not every party has signed.
	StateOpen State = "open"
	// StateAgreed means that exactly one outcome is signed by every party.
	StateAgreed State = "agreed"
	// StateAdjudicated means that claims differ, and the witness has signed exactly one ruling.
	StateAdjudicated State = "adjudicated"
	// StateDisputed means that claims differ.
	StateDisputed State = "disputed"
)

// An Attestation is what a genesis and its claims amount to.
type Attestation struct {
	ID      chain.ID    `json:"id"`
	Subject string      `json:"subject"`
	Parties []chain.Key `json:"parties"`
	Witness *chain.Key  `json:"witness,omitempty"`
	State   State       `json:"state"`
	// Outcome is empty unless the state is agreed or adjudicated.
	Outcome string   `json:"outcome"`
	Claims  []Signed `json:"claims"`
}

// A Signed is a claim and who made it.
type Signed struct {
	ID       chain.ID   `json:"id"`
	Author   chain.Key  `json:"author"`
	Outcome  string     `json:"outcome"`
	Evidence []chain.ID `json:"evidence"`
	TimeMs   int64      `json:"time_ms"`
	// Ruling says that the author is the witness.
	Ruling bool `json:"ruling"`
	// Contradiction says that the author has also signed another outcome.
	Contradiction bool `json:"contradiction"`
}

// Evaluate ignores events that are not claims on this genesis by a party or the
// witness. The caller has verified the signatures.
func Evaluate(genesis *chain.Event, claims []*chain.Event) (Attestation, error) {
	g, err := ParseGenesis(genesis)
	if err != nil {
		return Attestation{}, err
	}
	a := Attestation{ID: genesis.ID, Subject: g.Subject, Parties: g.Parties, Claims: []Signed{}}
	if len(g.Witness) > 0 {
		a.Witness = &g.Witness[0]
	}
	said := map[chain.Key]map[string]bool{}
	for _, e := range claims {
		c, err := ParseClaim(e)
		ruling := slices.Contains(g.Witness, e.Author)
		if err != nil || c.Attestation != a.ID || e.Group != genesis.Group || !ruling && !slices.Contains(g.Parties, e.Author) {
			continue
		}
		if said[e.Author] == nil {
			said[e.Author] = map[string]bool{}
		}
		said[e.Author][c.Outcome] = true
		a.Claims = append(a.Claims, Signed{ID: e.ID, Author: e.Author, Outcome: c.Outcome, Evidence: c.Evidence, TimeMs: e.Time, Ruling: ruling})
	}
	slices.SortFunc(a.Claims, func(x, y Signed) int { return cmp.Or(cmp.Compare(x.TimeMs, y.TimeMs), x.ID.Compare(y.ID)) })
	a.Claims = slices.CompactFunc(a.Claims, func(x, y Signed) bool { return x.ID == y.ID })
	for i := range a.Claims {
		a.Claims[i].Contradiction = len(said[a.Claims[i].Author]) > 1
	}
	a.decide(said)
	return a, nil
}

func (a *Attestation) decide(said map[chain.Key]map[string]bool) {
	signers := map[string]int{}
	for _, party := range a.Parties {
		for outcome := range said[party] {
			signers[outcome]++
		}
	}
	unanimous := slices.DeleteFunc(slices.Collect(maps.Keys(signers)), func(outcome string) bool { return signers[outcome] < len(a.Parties) })
	var rulings []string
	if a.Witness != nil {
		rulings = slices.Collect(maps.Keys(said[*a.Witness]))
	}
	switch {
	case len(unanimous) == 1:
		a.State, a.Outcome = StateAgreed, unanimous[0]
	case len(signers) > 1 && len(rulings) == 1:
		a.State, a.Outcome = StateAdjudicated, rulings[0]
	case len(signers) > 1:
		a.State = StateDisputed
	default:
		a.State = StateOpen
	}
}
