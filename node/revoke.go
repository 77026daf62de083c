package node

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/chain/people"
	"idrelay/chain/words"
	"idrelay/eventstore"
)

// RevokeOptions say how to revoke a device. With none, all that this node has seen of it stays, and the devices that it linked end too.
type RevokeOptions struct {
	// Words are the recovery words. Without them, a node can revoke only the devices that it linked, and theirs.
	Words string
	// Keep holds devices that were linked through the revoked one and are to stay. This node always stays, unless it is the one revoked.
	Keep []MemberID
	// Before holds events of the device's, each by its ID or a prefix of that. They are void, with all that it wrote after them in their groups.
	Before []string
}

// RevokeDevice ends one of this person's devices in all of their encrypted groups. It can read nothing that is written once
// the news has spread. For a device that is revoked already, it moves the point up to which the device's events count.
func (n *Node) RevokeDevice(ctx context.Context, id MemberID, options RevokeOptions) error {
	ctx, cancel := n.bound(ctx)
	defer cancel()
	r := revocation{keep: options.Keep}
	if options.Words != "" {
		w, err := words.Parse(options.Words)
		if err != nil {
			return err
		}
		r.words = &w
	}
	groups := slices.DeleteFunc(n.personalGroups(), func(g *Group) bool { return len(g.staysOf(id)) == 0 })
	if len(groups) == 0 {
		return noSuchDevice(id.String())
	}
	before, err := findEvents(groups, options.Before)
	if err == nil {
		err = r.check(groups, id, before)
	}
	if err != nil {
		return err
	}
	// A group that refuses must not keep a stolen device in the others.
	var failures []error
	for _, g := range groups {
		r.before = before[g]
		if err := r.applyToKey(ctx, g, id); err != nil && len(groups) == 1 {
			return err
		} else if err != nil {
			failures = append(failures, fmt.Errorf("group %q: %w", g.Name(), err))
		}
	}
	return errors.Join(failures...)
}

// staysOf returns the times that a key has been a device of this node's person.
func (g *Group) staysOf(key MemberID) (stays []*people.Device) {
	if self := g.self(g.state()); self != nil {
		stays = slices.DeleteFunc(slices.Clone(self.Person.Devices()), func(d *people.Device) bool { return d.Key != key || !d.Enrolled() })
	}
	return stays
}

// findEvents returns some events by the groups that hold them, counted or not.
func findEvents(groups []*Group, ids []string) (map[*Group][]*chain.Event, error) {
	found := map[*Group][]*chain.Event{}
	for _, id := range ids {
		prefix, err := idPrefix("event", id)
		if err != nil {
			return nil, err
		}
		matches := 0
		for _, g := range groups {
			entry, err := g.log.View().Find(prefix)
			if err != nil && !errors.Is(err, eventstore.ErrNotFound) {
				return nil, err
			}
			// A live channel's message has an ID of its own, and stands or falls with its checkpoint.
			if err == nil && (entry.Parts > 0 || strings.HasPrefix(entry.ID.String(), strings.ToLower(id))) {
				found[g], matches = append(found[g], entry.Signed()), matches+1
			}
		}
		if matches == 0 {
			return nil, notFound("this person's groups have no event %s here; see [Group.Read with All]. One that never came here needs no naming: any revocation from here voids it", id)
		} else if matches > 1 {
			return nil, fmt.Errorf("several groups have an event that begins with %s; give more digits", id)
		}
	}
	return found, nil
}

// A revocation is what the user has asked for, as it applies to one group.
type revocation struct {
	// words is nil if the node is to speak as itself.
	words  *words.Words
	keep   []MemberID
	before []*chain.Event
}

// check catches what the user got wrong, before anything is written.
func (r revocation) check(groups []*Group, id MemberID, before map[*Group][]*chain.Event) error {
	kept := map[MemberID]bool{}
	for _, g := range groups {
		stays := g.staysOf(id)
		person := stays[0].Person
		if r.words != nil && r.words.Signer().Key() != person.RecoveryKey {
			return errOtherWords
		}
		for _, d := range person.Devices() {
			kept[d.Key] = kept[d.Key] || d.Key != id && d.Enrolled() && (!d.Revoked() || slices.ContainsFunc(stays, d.Under))
		}
		for _, e := range before[g] {
			d, err := cuttable(g.state().People(), person.ID, e)
			if err != nil {
				return err
			}
			if d.Key != id && !slices.ContainsFunc(stays, d.Under) {
				return fmt.Errorf("event %s was written by the device %q, not by %q", e.ID.Short(), d.Name, stays[0].Name)
			}
		}
	}
	for _, key := range r.keep {
		if !kept[key] {
			return fmt.Errorf("the device %s cannot be kept: it is the one to revoke, or has ended by another revocation", key)
		}
	}
	return nil
}

// cuttable returns the device that wrote an event, if a person's revocation can void that.
func cuttable(state *people.State, person ID, e *chain.Event) (*people.Device, error) {
	switch d := state.Device(e.Ref().Tenure); {
	case d == nil || d.Person.ID != person:
		return nil, fmt.Errorf("event %s was not written by a device of this person's", e.ID.Short())
	case e.Seq == 0:
		return nil, fmt.Errorf("event %s is the join of the device %q, which cannot be voided; name its next event", e.ID.Short(), d.Name)
	default:
		return d, nil
	}
}

func (r revocation) applyToKey(ctx context.Context, g *Group, key MemberID) error {
	self := g.self(g.state())
	if self == nil {
		return ErrNotMember
	}
	person := self.Person.ID
	switch {
	case g.IsMember():
		if err := g.writable(ctx, group.Carry); err != nil {
			return err
		}
	case self.Person.Left() && len(r.before) == 0:
		return nil
	case r.words == nil:
		return g.allowed(group.Carry)
	}
	for _, d := range g.staysOf(key) {
		if !d.Revoked() || r.changes(d) {
			if err := r.apply(ctx, g, d.ID); err != nil {
				return err
			}
		}
	}
	if r.words != nil {
		if err := g.letBackIn(ctx, *r.words, person); err != nil {
			return err
		}
	}
	g.handOn(ctx)
	return nil
}

// changes reports whether there is anything to say about a device that is revoked already.
func (r revocation) changes(d *people.Device) bool {
	return slices.ContainsFunc(d.Person.Devices(), func(below *people.Device) bool {
		wrote := slices.ContainsFunc(r.before, func(e *chain.Event) bool { return e.Tenure == below.ID })
		return below == d && wrote || below.Under(d) && (wrote || slices.Contains(r.keep, below.Key))
	})
}

func (r revocation) apply(ctx context.Context, g *Group, tenure ID) error {
	draft := func(v *eventstore.View, by *people.Device) (chain.Draft, error) {
		d := v.State().People().Device(tenure)
		var kept []*people.Device
		for _, below := range d.Person.Devices() {
			if below.Enrolled() && below.Under(d) && (slices.Contains(r.keep, below.Key) || below.Key == g.node.ID() && !below.Revoked()) {
				kept = append(kept, below)
			}
		}
		if by != nil && !d.Under(by) {
			return chain.Draft{}, fmt.Errorf("%w: a device can revoke only those that it linked, and theirs; any other takes [RevokeOptions.Words]", ErrNotAllowed)
		}
		return people.Revoke(by, d, kept, r.tips(v, d), nil)
	}
	if r.words != nil {
		person := g.state().People().Device(tenure).Person
		return g.speak(ctx, *r.words, person.ID, func(v *eventstore.View, _ *people.Person) (chain.Draft, error) { return draft(v, nil) })
	}
	_, err := g.act(ctx, func(v *eventstore.View) (chain.Draft, error) {
		if self := v.State().Device(g.node.ID()); self != nil {
			return draft(v, self)
		}
		return chain.Draft{}, ErrNotMember
	})
	return err
}

// tips returns where the events of a revoked device, and of those below it, are to stop counting.
func (r revocation) tips(v *eventstore.View, revoked *people.Device) people.Tips {
	return func(tenure ID) []chain.Ref {
		// A first cut takes in what does not count now, for a thief's cut of it may be about to fall. Any other cut still applies.
		tips := v.Ends(tenure)
		if revoked.Revoked() {
			tips = v.Cut(tenure)
		}
		named := slices.DeleteFunc(slices.Clone(r.before), func(e *chain.Event) bool { return e.Tenure != tenure })
		for _, e := range named {
			tips = slices.Insert(tips, 0, e.PrevRef())
		}
		return slices.DeleteFunc(tips, func(tip chain.Ref) bool {
			return slices.ContainsFunc(named, func(e *chain.Event) bool { return v.Precedes(e.Ref(), tip) })
		})
	}
}

// letBackIn lifts what a thief did with the person's own devices: keys made since shut them out until their words say otherwise.
func (g *Group) letBackIn(ctx context.Context, w words.Words, id ID) error {
	ring, _ := g.log.View().Ring()
	person := ring.State.Person(id)
	if err := g.log.Recover(person.ID, w.WrapKey()); err != nil {
		return err
	}
	barred, err := ring.Barred()
	if err != nil {
		return err
	}
	var keys []chain.Ref
	for _, bar := range barred[person] {
		if bar.Used && bar.Liftable {
			keys = append(keys, bar.Key)
		}
	}
	// A thief can make any number of keys, so half of the statements are kept for revoking and handing over.
	spare := max(people.MaxStatements/2-person.Statements(), 0)
	keys = keys[:min(len(keys), spare*people.MaxNamed)]
	for some := range slices.Chunk(keys, people.MaxNamed) {
		// Only the enrolment of a child of the recovery key has a say, and the first device is always one.
		err := g.speak(ctx, w, person.ID, func(_ *eventstore.View, p *people.Person) (chain.Draft, error) {
			return people.Recover(p, p.ID, some), nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
