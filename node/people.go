package node

import (
	"context"
	"slices"

	"idrelay/chain"
	"idrelay/chain/people"
	"idrelay/eventstore"
)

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
