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

// An Attestation is a question, the signed answers, and what those amount to.
//
//	ID      ID
//	Subject string
//	Parties []MemberID
//	Witness *MemberID  nil if there is none
//	State              "open", "agreed", "disputed" or "adjudicated"
//	Outcome string     empty until it is settled
//	Claims             each with:
//		ID ID, Author MemberID, Outcome string, Evidence []ID, TimeMs int64
//		Ruling        bool  the author is the witness
//		Contradiction bool  the author has also signed another outcome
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
	return g.attest(ctx, func(v *eventstore.View) (chain.Draft, error) {
		for _, signer := range slices.Concat(others, witnesses) {
			if t := v.State().Member(signer); t != nil && t.Role == group.Bridge {
				return chain.Draft{}, fmt.Errorf("%q is a bridge, which cannot read the attestation and so could never sign; name a reader", t.Name)
			}
		}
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
// All the group's readers see an attestation, so a private message cannot be its evidence.
func (g *Group) Claim(ctx context.Context, attestation, outcome string, evidence ...ID) (ID, error) {
	return g.attest(ctx, func(v *eventstore.View) (chain.Draft, error) {
		a, err := g.Attestation(attestation)
		if err != nil {
			return chain.Draft{}, err
		}
		if err := maySign(v.State(), g.node.ID(), a); err != nil {
			return chain.Draft{}, err
		}
		for _, id := range evidence {
			if e, err := v.Find(id[:]); err != nil && !errors.Is(err, eventstore.ErrNotFound) {
				return chain.Draft{}, err
			} else if isPrivate(e) {
				return chain.Draft{}, fmt.Errorf("%w: %s is private, and the whole group reads an attestation; cite a public message", ErrNotAllowed, id.Short())
			}
		}
		return attest.Claim{Attestation: a.ID, Outcome: outcome, Evidence: evidence}.Draft()
	})
}

// isPrivate reports whether an event is for a few. Such a one is no part of an attestation, whose claims and export would give it away.
func isPrivate(e eventstore.Entry) bool { return e.Circle != chain.Circle{} }

// maySign goes by keys, not people, since an exported attestation is checked without the group's history.
func maySign(state *group.State, self MemberID, a Attestation) error {
	signers := a.Parties
	if a.Witness != nil {
		signers = append(slices.Clone(signers), *a.Witness)
	}
	if slices.Contains(signers, self) {
		return nil
	}
	for _, signer := range signers {
		if own, named := state.Device(self), state.Device(signer); own != nil && named != nil && own.Person == named.Person {
			return fmt.Errorf("%w: the attestation names your device %q, and only that one can sign; claim there", ErrNotAllowed, named.Name)
		}
	}
	return fmt.Errorf("%w: this node is neither a party to that attestation nor its witness", ErrNotAllowed)
}

// attestationEvents returns a genesis and then the claims that bear on it.
func attestationEvents(view *eventstore.View, genesis *chain.Event) ([]*chain.Event, error) {
	g, err := attest.ParseGenesis(genesis)
	events := []*chain.Event{genesis}
	said := map[MemberID]map[string]int{}
	// read adds a signer's claims for as long as take wants more.
	read := func(signer MemberID, take func(outcome string) (wanted, more bool)) {
		err = errors.Join(err, view.Marked(marks.Claim.Key(genesis.ID, ID(signer)), nil, func(entry eventstore.Entry) bool {
			if isPrivate(entry) {
				return true
			}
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
	if err == nil && isPrivate(genesis) {
		err = notFound("%s was written in private, and so is no attestation", id)
	}
	if err != nil {
		return Attestation{}, nil, err
	}
	events, err := attestationEvents(view, genesis.Event)
	if err != nil {
		return Attestation{}, nil, err
	}
	a, err := attest.Evaluate(genesis.Event, events[1:])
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
		if !entry.Retracted && !isPrivate(entry) {
			var a Attestation
			a, failure = g.Attestation(entry.ID.String())
			all = append(all, a)
		}
		return failure == nil
	})
	return all, errors.Join(err, failure)
}

// ExportAttestation writes a file that anyone can check with VerifyFile. It
// proves who signed what, but not that nothing else was signed. From an encrypted
// group it holds the keys of the attestation's own events, which open nothing else.
func (g *Group) ExportAttestation(id string, w io.Writer) (Attestation, error) {
	view, kind := g.log.View(), archive.Attestation
	a, events, err := loadAttestation(view, id)
	records := make([][]byte, len(events))
	for i := 0; i < len(events) && err == nil; i++ {
		if view.State().Rules() == group.Open {
			records[i] = chain.Append(nil, events[i])
		} else {
			kind = archive.EncryptedAttestation
			records[i], err = revealed(view, events[i].Ref())
		}
	}
	if err != nil {
		return a, err
	}
	return a, archive.Write(w, kind, func(add func([]byte) error) (err error) {
		for _, record := range records {
			err = errors.Join(err, add(record))
		}
		return err
	})
}

func revealed(view *eventstore.View, ref chain.Ref) ([]byte, error) {
	entry, err := view.Get(ref)
	if err != nil {
		return nil, err
	}
	key, err := view.EventKey(entry)
	return archive.Revealed(entry.Signed(), key), err
}
