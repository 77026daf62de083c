package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"idrelay/chain"
	"idrelay/chain/keyring"
	"idrelay/chain/people"
	"idrelay/chain/seal"
	"idrelay/chain/words"
	"idrelay/eventstore"
	"idrelay/relay"
)

const (
	// lastShown events of each of devicesShown devices are listed after a recovery.
	lastShown    = 20
	devicesShown = 2 * people.MaxDevices
)

// RecoverOptions say what is to become of a person's other devices. With none, they stay as they are.
type RecoverOptions struct {
	// RevokeOthers ends them all.
	RevokeOthers bool
	// Before holds events, as in RevokeOptions. The device that wrote each is revoked, and that event is void with all that it wrote later.
	Before []string
	// As holds people, each by the ID of their first join or a prefix of that, for groups in which several have the words.
	// Without it the node becomes whoever wrote an event in Before, or else the founder, or else the earliest who is not removed.
	As []string
	// Progress is counted in events, for one group after another.
	Progress Progress
}

// A Recovered is a group that a recovery has reached.
type Recovered struct {
	Group *Group
	// Others are the person's other devices there, and then those of anyone else who has the same words.
	Others []Activity
	// Warning says why the node is not a member there yet, or what else is left to do.
	Warning string
}

// An Activity is what a device did last.
type Activity struct {
	Device Device
	// Last holds up to 20 of its events that count, the oldest first, without those that only pass keys around.
	Last []Entry
	// OtherPerson is nil for a device of the person who was recovered. Otherwise it is what RecoverOptions.As takes.
	OtherPerson *ID
}

// Recover makes this node a device of the person who has some recovery words, in each group of theirs that the member at an
// address holds, with their role and history. Nobody else need be online, and it works even if a thief has removed that member.
// The words are not stored. Call it again, with RecoverOptions.Before, once the result has shown where a thief began.
func (n *Node) Recover(ctx context.Context, address, recoveryWords string, options RecoverOptions) ([]Recovered, error) {
	ctx, cancel := n.bound(ctx)
	defer cancel()
	w, err := words.Parse(recoveryWords)
	if err != nil {
		return nil, err
	}
	defer clear(w[:])
	for _, id := range slices.Concat(options.Before, options.As) {
		if _, err := idPrefix("event", id); err != nil {
			return nil, err
		}
	}
	if err := n.founding.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer n.founding.Release(1)
	held, err := n.host.Recover(ctx, address, w.Signer(), w.Recovery())
	if err != nil {
		return nil, err
	}
	defer held.Close()
	switch {
	case len(held.Groups) == 0 && held.LookAlikes > 0:
		return nil, errors.New("that node offers only a look-alike: a group that copies these words' public key, but was not joined with them. Nothing was stored; try another member")
	case len(held.Groups) == 0:
		return nil, notFound("that node holds no group that was joined with these words; check that they are the right set, and that the address is a member's")
	}
	if err := n.adoptRecovery(w.Recovery(), true); err != nil {
		return nil, err
	}
	return n.recoverEach(ctx, held, &w, options)
}

func (n *Node) recoverEach(ctx context.Context, held *relay.Recovery, w *words.Words, options RecoverOptions) (all []Recovered, err error) {
	var failures []error
	var groups []*Group
	candidates := map[*Group][]*recovery{}
	var pulled []*recovery
	for _, some := range byGroup(held.Groups) {
		found, err := n.pullCandidates(ctx, some, w, options.Progress)
		if err != nil {
			failures = append(failures, fmt.Errorf("group %s: %w", some[0].ID.Short(), err))
			continue
		}
		groups, candidates[found[0].g], pulled = append(groups, found[0].g), found, append(pulled, found...)
	}
	slices.SortFunc(groups, byName)
	before, err := findEvents(groups, slices.DeleteFunc(slices.Clone(options.Before), func(id string) bool {
		return slices.ContainsFunc(pulled, func(r *recovery) bool { return r.takeUnlinked(id) })
	}))
	err = cmp.Or(err, checkNamed(pulled, options.As))
	recoveries := map[*Group]*recovery{}
	for _, g := range groups {
		recoveries[g] = choosePerson(candidates[g], options.As, before[g])
	}
	for g, events := range before {
		for _, e := range events {
			_, failure := cuttable(g.state().People(), recoveries[g].from.Person, e)
			err = cmp.Or(err, failure)
		}
	}
	if err != nil {
		return nil, errors.Join(append(failures, err)...)
	}
	for _, g := range groups {
		if err := recoveries[g].finish(ctx, options.RevokeOthers, before[g]); err != nil {
			failures = append(failures, fmt.Errorf("group %q: %w", g.Name(), err))
		} else {
			all = append(all, recoveries[g].result(held.LookAlikes))
		}
	}
	return all, errors.Join(failures...)
}

// A recovery brings a node into one group.
type recovery struct {
	g     *Group
	from  *relay.Recovering
	words *words.Words
	// self is the node's tenure.
	self ID
	// accused holds devices that are to be revoked for an act that is not linked.
	accused []ID
	// unpulled says why the person's part of the history did not come.
	unpulled error
	// namesakes are the others in the group who have the same words.
	namesakes []*recovery
	delivered bool
}

func (r *recovery) person() *people.Person { return r.g.state().People().Person(r.from.Person) }

func (r *recovery) pull(ctx context.Context, n *Node, progress Progress) error {
	mesh, err := r.from.Pull(ctx, progress)
	if err == nil {
		r.g, err = n.adopted(mesh)
	}
	return err
}

func (r *recovery) finish(ctx context.Context, revokeOthers bool, before []*chain.Event) error {
	g := r.g
	if r.unpulled != nil {
		return r.unpulled
	}
	if t := g.state().Member(g.node.ID()); t != nil && t.Person != r.from.Person {
		return fmt.Errorf("this node is there already, as %q; recover into a new, empty [Config.Home]", t.Name)
	}
	if slices.ContainsFunc(before, func(e *chain.Event) bool { return e.Author == g.node.ID() }) {
		return errors.New("that event is this node's own; to void it, recover into a new, empty [Config.Home]")
	}
	steps := []func(context.Context) error{
		r.enrol,
		func(ctx context.Context) error { return r.revoke(ctx, revokeOthers, before) },
		r.deliver,
		// What the thief had voided counts again now, and may be under keys that shut the person out.
		func(ctx context.Context) error { return r.pull(ctx, g.node, nil) },
		func(ctx context.Context) error { return g.letBackIn(ctx, *r.words, r.from.Person) },
		r.deliver,
	}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return err
		}
	}
	r.from.AwaitLink(ctx, g.mesh)
	g.audits.Ledger.Await(ctx, g.Cursor())
	return nil
}

// enrol makes the node a child of the recovery key, unless it is a device already.
func (r *recovery) enrol(ctx context.Context) (err error) {
	g, p := r.g, r.person()
	for _, d := range p.Devices() {
		// What a removed person's words say counts for nothing until the removal is void, so once is enough.
		if d.Key == g.node.ID() && !d.Revoked() && (d.Enrolled() || p.Removed() && d.Parent() == nil) {
			r.self = d.ID
			return nil
		}
	}
	if r.self, err = r.from.Join(ctx, g.mesh, g.node.Name()); err != nil {
		return err
	}
	return g.speak(ctx, *r.words, p.ID, func(_ *eventstore.View, p *people.Person) (chain.Draft, error) {
		return people.Recover(p, r.self, nil), nil
	})
}

// revoke ends each child of the recovery key, and so all below them, or else only the devices that wrote some events.
func (r *recovery) revoke(ctx context.Context, all bool, before []*chain.Event) error {
	ending := revocation{words: r.words, before: before}
	wrote := func(d *people.Device) bool {
		return slices.ContainsFunc(before, func(e *chain.Event) bool { return e.Tenure == d.ID }) || slices.Contains(r.accused, d.ID) && !d.Revoked()
	}
	// Each cut can change the tree, so it is read anew: a device that the thief had revoked may be back.
	for done := map[ID]bool{r.self: true}; !r.person().Removed(); {
		devices := r.person().Devices()
		i := slices.IndexFunc(devices, func(d *people.Device) bool { return !done[d.ID] && wrote(d) })
		if i < 0 && all {
			i = slices.IndexFunc(devices, func(d *people.Device) bool {
				parent := d.Parent()
				return !done[d.ID] && d.Enrolled() && !d.Revoked() && (parent == nil || parent.ID == r.self)
			})
		}
		if i < 0 {
			break
		}
		done[devices[i].ID] = true
		if err := ending.apply(ctx, r.g, devices[i].ID); err != nil {
			return err
		}
	}
	return nil
}

func (r *recovery) deliver(ctx context.Context) (err error) {
	r.delivered, err = r.from.Deliver(ctx, r.g.mesh, r.self)
	return err
}

// takeUnlinked reports whether an ID begins that of an act which only the member's verdict holds. Any cut made here leaves that out.
func (r *recovery) takeUnlinked(id string) bool {
	i := slices.IndexFunc(r.from.Unlinked, func(ref chain.Ref) bool { return strings.HasPrefix(ref.ID.String(), strings.ToLower(id)) })
	if i < 0 || r.g.log.View().Has(r.from.Unlinked[i]) {
		return false
	}
	r.accused = append(r.accused, r.from.Unlinked[i].Tenure)
	return true
}

// serverSeemsRemoved also heeds a removal that has not reached the member's history.
func (r *recovery) serverSeemsRemoved() bool {
	state := r.g.state()
	return state.Member(r.from.Server()) == nil || slices.ContainsFunc(r.from.Unlinked, func(ref chain.Ref) bool {
		d := state.People().Device(ref.Tenure)
		return d != nil && d.Current()
	})
}

func (r *recovery) result(lookAlikes int) Recovered {
	g, p := r.g, r.person()
	result := Recovered{Group: g, Others: g.activities(p, devicesShown)}
	switch {
	case p.Removed():
		result.Warning = fmt.Sprintf("%q removed this person, and their own words cannot undo that. If a thief did it, this node is back by itself once the removal is void; otherwise ask for a new ticket",
			g.state().People().Remover(p).Name)
	case p.Left():
		result.Warning = "this person has left the group. If a thief did that, recover again with [RecoverOptions.Before] and the thief's first event"
	case !r.delivered:
		result.Warning = "that member has not stored the recovery, so others may not know of it yet; this node keeps offering it. See [Node.Status] there"
	case r.serverSeemsRemoved():
		result.Warning = "the member at that address has been removed. If a thief did that, recover again with [RecoverOptions.RevokeOthers], " +
			"and give [RecoverOptions.Before] the thief's first event if that is listed. Otherwise give [Node.Connect] the address of another member"
	case lookAlikes > 0:
		result.Warning = "that member also offered a look-alike, which copies these words' public key but was not joined with them; it was left out"
	}
	r.addNamesakes(&result)
	return result
}

// activities returns those of a person's devices other than this node, the revoked ones last.
func (g *Group) activities(p *people.Person, most int) (all []Activity) {
	devices := slices.DeleteFunc(slices.Clone(p.Devices()), func(d *people.Device) bool { return d.Key == g.node.ID() || !d.Enrolled() })
	current := slices.DeleteFunc(slices.Clone(devices), (*people.Device).Revoked)
	devices = slices.Concat(current, slices.DeleteFunc(devices, func(d *people.Device) bool { return !d.Revoked() }))
	for _, d := range devices[:min(len(devices), most)] {
		all = append(all, Activity{Device: g.node.deviceOf(d), Last: g.lastEvents(d.ID)})
	}
	return all
}

// lastEvents walks back from the end of each branch that counts, and gives up on a long stretch of keys and shares.
func (g *Group) lastEvents(tenure ID) (entries []Entry) {
	v := g.log.View()
	maker, _ := newEntryMaker(g, v) // an error leaves the channels' names bare
	seen := map[ID]bool{}
	for _, at := range v.Cut(tenure) {
		for steps, shown := 0, 0; at.Seq > 0 && !seen[at.ID] && shown < lastShown && steps < 50*lastShown; steps++ {
			stored, err := v.Get(at)
			if err != nil {
				break
			}
			seen[at.ID], at = true, stored.PrevRef()
			if !stored.Retracted && !slices.Contains([]string{keyring.KindKey, keyring.KindShare, keyring.KindShut, seal.KindRead}, stored.Kind) {
				e, _ := maker.make(stored) // an error costs only its edits
				entries, shown = append(entries, e), shown+1
			}
		}
	}
	slices.SortFunc(entries, func(a, b Entry) int { return cmp.Compare(a.Order, b.Order) })
	return entries[max(len(entries)-lastShown, 0):]
}
