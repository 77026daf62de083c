package node

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/chain/people"
	"idrelay/eventstore"
	"idrelay/node/internal/waits"
)

// A Person is someone in a group, with all their devices. Its ID is one of those. In an open group each member is a person, with no Devices.
type Person struct {
	Member
	Devices []NamedDevice `json:"devices,omitempty"`
	// Waits says what keeps the person from reading all that is meant for them, and what ends that.
	Waits string `json:"waits,omitempty"`
}

// A NamedDevice is one of a person's current devices.
type NamedDevice struct {
	ID   MemberID `json:"id"`
	Name string   `json:"name"`
}

// People is Members with one item for each person. An ordinary member who
// needs an approval to read some messages has the role "waiting" here.
func (g *Group) People() (all []Person) {
	view := g.log.View()
	state, now := view.State(), g.node.config.Now()
	for _, t := range state.Members() {
		if state.People() == nil {
			all = append(all, Person{Member: memberOf(t)})
		} else if p := state.People().Person(t.Person); p.Lead().ID == t.ID {
			all = append(all, listed(p, g.waits.Of(view, p, now)))
		}
	}
	return all
}

// Person is Member, for the whole person.
func (g *Group) Person(who string) (Person, error) {
	m, err := g.Member(who)
	if view := g.log.View(); err == nil && personOf(view, m.ID) != nil {
		p := personOf(view, m.ID)
		return listed(p, g.waits.Of(view, p, g.node.config.Now())), nil
	}
	return Person{Member: m}, err
}

func listed(p *people.Person, wait *waits.Wait) Person {
	lead := p.Lead()
	person := Person{Member: Member{ID: lead.Key, Name: p.Name, Role: Role(p.Role), Person: p.ID}}
	for _, d := range frontload(p.CurrentDevices(), func(d *people.Device) bool { return d == lead }) {
		person.Devices = append(person.Devices, NamedDevice{d.Key, d.Name})
	}
	if wait != nil {
		if person.Waits = wait.String(); p.Role == people.Member {
			person.Role = group.Waiting
		}
	}
	return person
}

// countPeople is len(People()).
func countPeople(state *group.State) (n int) {
	if state.People() == nil {
		return state.Size()
	}
	for _, p := range state.People().People() {
		if p.Lead().Current() {
			n++
		}
	}
	return n
}

// Approve makes a reader of someone who waits, and gives them the keys to the whole history, also those that were
// made to shut them out. Only the founder and admins can. For someone who does not wait it does nothing.
func (g *Group) Approve(ctx context.Context, device MemberID) error {
	if !g.Encrypted() {
		return errors.New("in an open group whoever has joined reads at once, so there is nobody to approve")
	}
	// One approval can name only so many keys, and which keys shut someone out shows only once they are a reader.
	for last := []byte(nil); ; {
		e, err := g.act(ctx, func(v *eventstore.View) (chain.Draft, error) { return draftApproval(g, v, device) })
		switch {
		case errors.Is(err, errNothingDue):
			return g.steward.Share(ctx)
		case err != nil:
			return err
		case bytes.Equal(last, e.Payload()):
			return errors.New("the approval had no effect; see [Node.Status]")
		}
		last = e.Payload()
	}
}

func draftApproval(g *Group, v *eventstore.View, device MemberID) (chain.Draft, error) {
	p := personOf(v, device)
	if p == nil {
		return chain.Draft{}, noSuchMember(device.String())
	}
	keys, err := g.waits.Keys(v, p)
	if err != nil {
		return chain.Draft{}, err
	}
	d, err := v.State().People().Approve(personOf(v, g.node.ID()), p, keys)
	if err == nil && p.Welcomed && len(keys) == 0 {
		err = errNothingDue
	}
	return d, err
}

// personOf returns nil unless the key is a current device in an encrypted group.
func personOf(v *eventstore.View, device MemberID) *people.Person {
	if d := v.State().Device(device); d != nil {
		return d.Person
	}
	return nil
}

// removePerson takes any device that the person has ever had. Of a key that was several people's, it removes those who are current, if any is.
func (g *Group) removePerson(ctx context.Context, device MemberID) error {
	state := g.state()
	var found []*people.Person
	for _, t := range state.TenuresOf(device) {
		if p := state.People().Person(t.Person); t.Admitted && t.Role != "" && !p.Removed() && !slices.Contains(found, p) {
			found = append(found, p)
		}
	}
	if slices.ContainsFunc(found, (*people.Person).Current) {
		found = slices.DeleteFunc(found, func(p *people.Person) bool { return !p.Current() })
	}
	if len(found) == 0 {
		return noSuchMember(device.String())
	}
	for _, p := range found {
		_, err := g.act(ctx, func(v *eventstore.View) (chain.Draft, error) {
			return v.State().People().Remove(personOf(v, g.node.ID()), v.State().People().Person(p.ID), v.Cut)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
