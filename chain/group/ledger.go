package group

import (
	"bytes"
	"iter"

	"idrelay/chain"
	"idrelay/chain/sorted"
)

// A ledger is where a State keeps its acts and what the rules made of them. It knows no rules.
type ledger struct {
	acts      sorted.Map[chain.ID, *Act]
	byTenure  actIndex
	byMention actIndex
	openings  actIndex // by author

	counted   sorted.Map[chain.ID, bool]
	tenures   sorted.Map[chain.ID, *Tenure]
	members   sorted.Map[chain.Key, *Tenure]
	demotions sorted.Map[chain.ID, []*Act]  // by promotion
	invites   sorted.Map[chain.ID, *Invite] // without their Admissions
	settings  sorted.Map[Setting, []*Act]   // the values not replaced, greatest ID last
	replaced  sorted.Map[chain.ID, bool]    // the values that are
}

func newLedger() ledger {
	return ledger{
		acts: byID[*Act](), byTenure: newActIndex(), byMention: newActIndex(), openings: newActIndex(),
		counted: byID[bool](), tenures: byID[*Tenure](), members: sorted.NewMap[chain.Key, *Tenure](chain.Key.Compare),
		demotions: byID[[]*Act](), invites: byID[*Invite](),
		settings: sorted.NewMap[Setting, []*Act](Setting.compare), replaced: byID[bool](),
	}
}

func byID[V any]() sorted.Map[chain.ID, V] { return sorted.NewMap[chain.ID, V](chain.ID.Compare) }

// successor returns a ledger to make changes in. It shares l's tenures, invites and slices, so those must be replaced, not changed.
func (l *ledger) successor() ledger {
	return ledger{
		acts: l.acts.Successor(), byTenure: l.byTenure.successor(), byMention: l.byMention.successor(), openings: l.openings.successor(),
		counted: l.counted.Successor(), tenures: l.tenures.Successor(), members: l.members.Successor(),
		demotions: l.demotions.Successor(), invites: l.invites.Successor(),
		settings: l.settings.Successor(), replaced: l.replaced.Successor(),
	}
}

// file takes an act in, as one that does not count.
func (l *ledger) file(act *Act) {
	l.acts.Set(act.ref.ID, act)
	l.byTenure.add(act.ref.Tenure, act)
	for _, id := range act.mentions() {
		l.byMention.add(id, act)
	}
	if act.ref.Seq == 0 {
		l.openings.add(chain.ID(act.Event.Author), act)
	}
}

func (l *ledger) count(act *Act) { l.counted.Set(act.ref.ID, true) }

func (l *ledger) act(id chain.ID) *Act { return l.acts.Get(id) }

func (l *ledger) tenureOf(act *Act) *Tenure { return l.tenures.Get(act.ref.Tenure) }

func (l *ledger) demotionsOf(promotion chain.ID) []*Act { return l.demotions.Get(promotion) }

// amendInvite replaces an invite, if it is listed, with a changed copy.
func (l *ledger) amendInvite(id chain.ID, change func(*Invite)) {
	if i := l.invites.Get(id); i != nil {
		i = new(*i)
		change(i)
		l.invites.Set(id, i)
	}
}

// ofKind iterates over those of some acts whose body is a B.
func ofKind[B any](acts iter.Seq[*Act]) iter.Seq2[*Act, B] {
	return func(yield func(*Act, B) bool) {
		for act := range acts {
			if b, ok := act.body.(B); ok && !yield(act, b) {
				return
			}
		}
	}
}

// every iterates over all the acts whose body is a B, in order of ID.
func every[B any](s *State) iter.Seq2[*Act, B] { return ofKind[B](s.acts.Values()) }

// An actIndex lists acts under headings.
type actIndex struct{ entries sorted.Map[listing, *Act] }

type listing struct{ heading, act chain.ID }

func newActIndex() actIndex {
	return actIndex{sorted.NewMap[listing, *Act](func(a, b listing) int {
		if order := bytes.Compare(a.heading[:], b.heading[:]); order != 0 {
			return order
		}
		return bytes.Compare(a.act[:], b.act[:])
	})}
}

func (x actIndex) successor() actIndex { return actIndex{x.entries.Successor()} }

func (x actIndex) add(heading chain.ID, act *Act) { x.entries.Set(listing{heading, act.ref.ID}, act) }

// under iterates over the acts under a heading, in order of ID.
func (x actIndex) under(heading chain.ID) iter.Seq[*Act] {
	return func(yield func(*Act) bool) {
		for at, act := range x.entries.From(listing{heading: heading}) {
			if at.heading != heading || !yield(act) {
				return
			}
		}
	}
}
