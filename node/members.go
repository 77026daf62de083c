package node

import (
	"cmp"
	"context"
	"slices"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/eventstore"
)

// A Member is someone in a group. Names need not be unique; IDs are. In
// an encrypted group it is one device, with its person's name and role.
type Member struct {
	ID   MemberID `json:"id"`
	Name string   `json:"name"`
	Role Role     `json:"role"`
	// Person is the same for all of someone's devices. It is zero in an open group.
	Person ID `json:"person,omitzero"`
}

func memberOf(t *group.Tenure) Member {
	return Member{ID: t.Author, Name: t.Name, Role: t.Role, Person: t.Person}
}

// Members returns the current members: the founder, the admins, then the rest by name. People has each person once.
func (g *Group) Members() (members []Member) {
	for _, t := range g.state().Members() {
		members = append(members, memberOf(t))
	}
	return members
}

// Labels returns what to show people in place of a member's name, where the name
// is not enough: when anyone else in the group has ever had it, or one that looks
// like it. A label is the name and the end of the ID. Former members are included.
func (g *Group) Labels() map[MemberID]string { return g.names.Roster(g.state()).Labels() }

// Byline returns what to show people as an entry's author: the name that it was
// written under and, after a rename, the latest too. Each is told apart as in Labels.
func (g *Group) Byline(e Entry) string {
	if byline := g.names.Roster(g.state()).Byline(e.Author, e.Position); byline != "" {
		return byline
	}
	return e.Author.String()
}

// Addressee is Byline for the To of an entry in a direct conversation. It is empty for any other.
func (g *Group) Addressee(e Entry) string {
	state := g.state()
	if state.People() == nil || state.People().Person(e.To) == nil {
		return ""
	}
	p := state.People().Person(e.To)
	return cmp.Or(g.names.Roster(state).Label(p.Lead().Key), p.Name)
}

func noSuchMember(who string) error {
	return notFound("%q is not a member; see [Group.Members]", who)
}

// actOn writes an act about a current member.
func (g *Group) actOn(ctx context.Context, id MemberID, draft func(*eventstore.View, *group.Tenure) (chain.Draft, error)) error {
	_, err := g.act(ctx, func(v *eventstore.View) (chain.Draft, error) {
		if t := v.State().Member(id); t != nil {
			return draft(v, t)
		}
		return chain.Draft{}, noSuchMember(id.String())
	})
	return err
}

// Promote makes a member an admin. Only the founder can.
func (g *Group) Promote(ctx context.Context, id MemberID) error {
	return g.actOn(ctx, id, func(v *eventstore.View, t *group.Tenure) (chain.Draft, error) {
		return v.State().Promote(g.node.ID(), t)
	})
}

// Demote makes an admin an ordinary member. Only the founder can. What the
// admin did that this node has not seen yet is void.
func (g *Group) Demote(ctx context.Context, id MemberID) error {
	for {
		err := g.actOn(ctx, id, func(v *eventstore.View, t *group.Tenure) (chain.Draft, error) {
			if state := v.State().People(); state != nil {
				return state.Demote(personOf(v, g.node.ID()), state.Person(t.Person), v.Cut)
			}
			return v.State().Demote(g.node.ID(), t, v.Cut(t.ID))
		})
		if t := g.state().Member(id); err != nil || t == nil || t.Role != group.Admin {
			return err
		}
	}
}

// Remove ends a member's stay. What it wrote that this node has seen stays;
// anything else is void, however it is dated. Only the founder can remove an
// admin. Removing someone who has left stops it from forking its old chain.
func (g *Group) Remove(ctx context.Context, id MemberID) error {
	if err := g.writable(ctx, group.Carry); err != nil {
		return err
	}
	if g.Encrypted() {
		return g.removePerson(ctx, id)
	}
	tenures := slices.DeleteFunc(g.state().TenuresOf(id), func(t *group.Tenure) bool { return !t.Admitted || len(t.Cuts) > 0 })
	if slices.ContainsFunc(tenures, (*group.Tenure).Current) {
		tenures = slices.DeleteFunc(tenures, func(t *group.Tenure) bool { return !t.Current() })
	}
	if len(tenures) == 0 {
		return noSuchMember(id.String())
	}
	for _, t := range tenures {
		_, err := g.act(ctx, func(v *eventstore.View) (chain.Draft, error) {
			return v.State().Remove(g.node.ID(), v.State().Tenure(t.ID), v.Cut(t.ID))
		})
		if err != nil {
			return err
		}
	}
	return nil
}
