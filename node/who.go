package node

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"idrelay/chain/group"
	"idrelay/node/internal/names"
)

// shortestPersonPrefix keeps a name such as "abe" from matching a person's ID, which is hex.
const shortestPersonPrefix = 8

// Member finds a current member by its ID, a unique prefix of that, its label, or
// its name in any Unicode form. The error for an ambiguous who lists the matches.
// In an encrypted group it returns the first of MembersNamed.
func (g *Group) Member(who string) (Member, error) {
	found, err := g.MembersNamed(who)
	if err != nil {
		return Member{}, err
	}
	return found[0], nil
}

// MembersNamed is Member for one who may have several devices. A person's name, label or ID gives them all, with
// those that this node can reach first. A device's ID gives that device, and so does its name if no person has that.
func (g *Group) MembersNamed(who string) ([]Member, error) {
	state := g.state()
	found, err := findDevices(state, leadsFirst(state, state.Members()), g.Labels(), who)
	if len(found) > 1 {
		routes := g.mesh.Routes()
		found = frontload(found, func(m Member) bool { _, routed := routes[m.ID]; return routed })
	}
	return found, err
}

// frontload moves some items to the front, and keeps the order otherwise.
func frontload[T any](items []T, first func(T) bool) []T {
	var front, back []T
	for _, item := range items {
		if first(item) {
			front = append(front, item)
		} else {
			back = append(back, item)
		}
	}
	return append(front, back...)
}

func leadsFirst(state *group.State, tenures []*group.Tenure) []*group.Tenure {
	return frontload(tenures, func(t *group.Tenure) bool {
		return state.People() == nil || state.People().Person(t.Person).Lead().ID == t.ID
	})
}

// findDevices goes by the devices' own names only if no person matches.
func findDevices(state *group.State, among []*group.Tenure, labels map[MemberID]string, who string) ([]Member, error) {
	members := make([]Member, len(among))
	for i, t := range among {
		members[i] = authorOf(state, t)
	}
	found, err := findMembers(members, labels, who)
	if state.People() == nil || !errors.Is(err, ErrNotFound) {
		return found, err
	}
	devices := make([]Member, len(among))
	for i, t := range among {
		// The name of an only device is merely the one that its person had at first.
		if d := state.People().Device(t.ID); len(d.Person.Devices()) > 1 {
			devices[i] = Member{ID: t.Author, Name: d.Name}
		}
	}
	device, err := findMember(slices.DeleteFunc(slices.Clone(devices), func(m Member) bool { return m == Member{} }), nil, who)
	if err != nil {
		return nil, err
	}
	return []Member{members[slices.Index(devices, device)]}, nil
}

func findMember(members []Member, labels map[MemberID]string, who string) (Member, error) {
	found, err := findMembers(members, labels, who)
	if err != nil {
		return Member{}, err
	}
	return found[0], nil
}

// findMembers returns several only if they are one person's.
func findMembers(members []Member, labels map[MemberID]string, who string) ([]Member, error) {
	who = names.Key(who)
	byID := func(m Member) bool {
		return strings.HasPrefix(m.ID.String(), who) ||
			!m.Person.IsZero() && len(who) >= shortestPersonPrefix && strings.HasPrefix(m.Person.String(), strings.ToLower(who))
	}
	for _, matching := range []func(Member) bool{
		func(m Member) bool { return m.ID.String() == who },
		func(m Member) bool { return !m.Person.IsZero() && m.Person.String() == who },
		func(m Member) bool { return names.Key(labels[m.ID]) == who },
		func(m Member) bool { return names.Key(m.Name) == who || byID(m) },
		func(m Member) bool { return strings.EqualFold(names.Key(m.Name), who) || byID(m) },
	} {
		matches := slices.DeleteFunc(slices.Clone(members), func(m Member) bool { return who == "" || !matching(m) })
		if len(matches) > 1 && slices.ContainsFunc(matches, func(m Member) bool { return m.Person.IsZero() || m.Person != matches[0].Person }) {
			if slices.ContainsFunc(matches, func(m Member) bool { return m.ID != matches[0].ID }) || matches[0].ID.String() != who {
				return nil, fmt.Errorf("%q is ambiguous; use one of these IDs:%s", who, list(matches, func(m Member) string {
					return fmt.Sprintf("%s %q", m.ID, m.Name)
				}))
			}
		}
		if len(matches) > 0 {
			return matches, nil
		}
	}
	return nil, noSuchMember(who)
}
