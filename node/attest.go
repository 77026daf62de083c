package node

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"idrelay/chain"
	"idrelay/chain/attest"
	"idrelay/chain/group"
	"idrelay/eventstore"
	"idrelay/node/internal/archive"
	"idrelay/node/internal/marks"
)

// How many different outcomes of one signer are read, and how many claims of each. Two outcomes already show a contradiction.
const (
	maxOutcomes = 256
	maxRepeats  = 4
)

// An Attestation is a Subject, its Parties, perhaps a Witness, their signed Claims,
// and what those amount to: a State of "open", "agreed", "disputed" or "adjudicated",
// and once it is settled an Outcome.
type Attestation = attest.Attestation

// OpenAttestation asks this node and others to each sign an outcome for a
// subject. If they differ, the witness, who may be nil, can rule. Like claiming, it works offline.
func (g *Group) OpenAttestation(ctx context.Context, subject string, others []MemberID, witness *MemberID) (ID, error) {
	if slices.Contains(others, g.node.ID()) && len(others) == 1 {
		return ID{}, errors.New("this node is a party already; name the other one")
	}
	var witnesses []MemberID
	if witness != nil {
		witnesses = append(witnesses, *witness)
	}
	return g.attest(ctx, func(*eventstore.View) (chain.Draft, error) {
		return attest.Open(g.node.ID(), subject, others, witnesses)
	})
}

func (g *Group) attest(ctx context.Context, draft drafter) (ID, error) {
	e, err := g.compose(ctx, group.Read, draft)
	if err != nil {
		return ID{}, err
	}
	return e.ID, nil
}

// Claim signs this node's outcome or, if it is the witness, its ruling. It can
// never be taken back. The attestation is named by its ID, or a unique prefix of it.
func (g *Group) Claim(ctx context.Context, attestation, outcome string, evidence ...ID) (ID, error) {
	return g.attest(ctx, func(*eventstore.View) (chain.Draft, error) {
		a, err := g.Attestation(attestation)
		if err != nil {
			return chain.Draft{}, err
		}
		if self := g.node.ID(); !slices.Contains(a.Parties, self) && (a.Witness == nil || *a.Witness != self) {
			return chain.Draft{}, fmt.Errorf("%w: this node is neither a party to that attestation nor its witness", ErrNotAllowed)
		}
		return attest.Claim{Attestation: a.ID, Outcome: outcome, Evidence: evidence}.Draft()
	})
}

// attestationEvents returns a genesis and then the claims that bear on it.
func attestationEvents(view *eventstore.View, genesis *chain.Event) ([]*chain.Event, error) {
	g, err := attest.ParseGenesis(genesis)
	events := []*chain.Event{genesis}
	said := map[MemberID]map[string]int{}
	// read adds a signer's claims for as long as take wants more.
	read := func(signer MemberID, take func(outcome string) (wanted, more bool)) {
		err = errors.Join(err, view.Marked(marks.Claim.Key(genesis.ID, ID(signer)), nil, func(entry eventstore.Entry) bool {
			c, _ := attest.ParseClaim(entry.Event)
			wanted, more := take(c.Outcome)
			if wanted && !entry.Retracted {
				said[signer][c.Outcome]++
				events = append(events, entry.Event)
			}
			return more
		}))
	}
	for _, signer := range slices.Concat(g.Parties, g.Witness) {
		said[signer] = map[string]int{}
		read(signer, func(outcome string) (wanted, more bool) {
			more = len(said[signer]) < maxOutcomes
			return more && said[signer][outcome] < maxRepeats, more
		})
	}
	// An agreed outcome is among those of any party that was read to the end. Look
	// for these in the others, or a party could bury what it had agreed to.
	if whole := slices.IndexFunc(g.Parties, func(party MemberID) bool { return len(said[party]) < maxOutcomes }); whole >= 0 {
		for _, party := range g.Parties {
			if len(said[party]) == maxOutcomes {
				read(party, func(outcome string) (wanted, more bool) {
					return said[g.Parties[whole]][outcome] > 0 && said[party][outcome] == 0, true
				})
			}
		}
	}
	return events, err
}

func loadAttestation(view *eventstore.View, id string) (Attestation, []*chain.Event, error) {
	genesis, err := findMarked(view, marks.Attestation, "attestation", id)
	if err != nil {
		return Attestation{}, nil, err
	}
	events, err := attestationEvents(view, genesis)
	if err != nil {
		return Attestation{}, nil, err
	}
	a, err := attest.Evaluate(genesis, events[1:])
	return a, events, err
}

// Attestation returns an attestation by its ID, or a unique prefix of it.
func (g *Group) Attestation(id string) (Attestation, error) {
	a, _, err := loadAttestation(g.log.View(), id)
	return a, err
}

// Attestations returns all of the group's attestations.
func (g *Group) Attestations() (all []Attestation, err error) {
	var failure error
	err = g.log.View().Marked(marks.Attestation.Key(), nil, func(entry eventstore.Entry) bool {
		if !entry.Retracted {
			var a Attestation
			a, failure = g.Attestation(entry.ID.String())
			all = append(all, a)
		}
		return failure == nil
	})
	return all, errors.Join(err, failure)
}

// ExportAttestation writes a file that anyone can check with VerifyFile. It
// proves who signed what, but not that nothing else was signed.
func (g *Group) ExportAttestation(id string, w io.Writer) (Attestation, error) {
	a, events, err := loadAttestation(g.log.View(), id)
	if err != nil {
		return a, err
	}
	return a, archive.Write(w, archive.Attestation, func(add func([]byte) error) (err error) {
		for _, e := range events {
			err = errors.Join(err, add(chain.Append(nil, e)))
		}
		return err
	})
}
