package node

import (
	"errors"
	"slices"

	"idrelay/chain/group"
	"idrelay/node/internal/names"
)

// Author is Member for everyone who is or was one. Failing that, it goes by
// the names that they once had. The Role of one who has left is empty.
func (g *Group) Author(who string) (Member, error) {
	state := g.state()
	var stays []*group.Tenure
	known := map[MemberID]bool{}
	for _, t := range slices.Concat(state.Members(), state.Tenures()) {
		if t.Admitted && !isStatement(state, t) && !known[t.Author] {
			known[t.Author], stays = true, append(stays, t)
		}
	}
	authors, err := findDevices(state, leadsFirst(state, stays), g.Labels(), who)
	if err == nil {
		return authors[0], nil
	} else if !errors.Is(err, ErrNotFound) {
		return Member{}, err
	}
	formerly := map[Member]bool{}
	for at, name := range state.Names() {
		m := authorOf(state, state.Tenure(at.Tenure))
		if m.Name = names.Key(name); !formerly[m] {
			formerly[m], authors = true, append(authors, m)
		}
	}
	found, err := findMember(authors, nil, who)
	if errors.Is(err, ErrNotFound) {
		return Member{}, notFound("%q is not a member, and never was; see [Group.Members]", who)
	} else if err == nil {
		found.Name = nameOf(state, found.ID)
	}
	return found, err
}

func authorOf(state *group.State, t *group.Tenure) Member {
	if current := state.Member(t.Author); current != nil {
		return memberOf(current)
	}
	return Member{ID: t.Author, Name: t.Name, Person: t.Person}
}

// nameOf names a member, or one that was.
func nameOf(state *group.State, id MemberID) string {
	if t := state.Member(id); t != nil {
		return t.Name
	}
	if stays := state.TenuresOf(id); len(stays) > 0 {
		return stays[0].Name
	}
	return id.String()
}

func isStatement(state *group.State, t *group.Tenure) bool {
	return state.People() != nil && state.People().Device(t.ID) == nil
}

// personBehind returns the person whose device a key is, or once was. It is zero in an open group.
func personBehind(state *group.State, device MemberID) ID {
	if t := names.Stay(state, device); t != nil {
		return t.Person
	}
	return ID{}
}
