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
	var authors []Member
	known := map[MemberID]bool{}
	for _, t := range slices.Concat(state.Members(), state.Tenures()) {
		if t.Admitted && !known[t.Author] {
			known[t.Author], authors = true, append(authors, authorOf(state, t))
		}
	}
	found, err := findMember(authors, g.Labels(), who)
	if !errors.Is(err, ErrNotFound) {
		return found, err
	}
	formerly := map[Member]bool{}
	authors = nil
	for at, name := range state.Names() {
		m := authorOf(state, state.Tenure(at.Tenure))
		if m.Name = names.Key(name); !formerly[m] {
			formerly[m], authors = true, append(authors, m)
		}
	}
	if found, err = findMember(authors, nil, who); errors.Is(err, ErrNotFound) {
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
	return Member{ID: t.Author, Name: t.Name}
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
