package ops

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"idrelay/chain/group"
	"idrelay/node"
)

type none struct{}

// A GroupInfo names a group.
type GroupInfo struct {
	ID   node.ID `json:"id"`
	Name string  `json:"name"`
}

func infoOf(g *node.Group) GroupInfo { return GroupInfo{g.ID(), g.Name()} }

// New returns every operation on a node.
func New(n *node.Node) *Mux {
	m := &Mux{node: n, ops: map[string]func(*Call, json.RawMessage) error{}}
	Handle(m, "status", func(c *Call, _ none) error { return c.Emit(Status(n, c.GroupName)) })
	Handle(m, "connect", connect)
	Handle(m, "doctor", func(c *Call, _ none) error { return EmitAll(c, n.Doctor()) })
	m.groupOps()
	m.memberOps()
	m.messageOps()
	m.storeOps()
	m.liveOps()
	m.fileOps()
	m.attestOps()
	m.callOps()
	return m
}

func (m *Mux) groupOps() {
	Handle(m, "group/create", func(c *Call, r struct{ Name string }) error {
		g, err := c.Node.Create(c, r.Name)
		if err != nil {
			return err
		}
		return c.Emit(infoOf(g))
	})
	Handle(m, "group/list", func(c *Call, _ none) error {
		var infos []GroupInfo
		for _, g := range c.Node.Groups() {
			infos = append(infos, infoOf(g))
		}
		return EmitAll(c, infos)
	})
	inGroup(m, "group/leave", leave)
	Handle(m, "group/forget", func(c *Call, r struct{ Name string }) error {
		forgotten, err := c.Node.Forget(c, r.Name)
		return answer(c, forgotten, err)
	})
	inGroup(m, "group/settings", func(c *Call, g *node.Group, _ none) error { return c.Emit(g.Settings()) })
	inGroup(m, "group/set", func(c *Call, g *node.Group, r struct {
		Key   node.Setting
		Value uint64
	},
	) error {
		err := g.Set(c, r.Key, r.Value)
		return answer(c, g.Settings(), err)
	})
	inGroup(m, "channel/list", func(c *Call, g *node.Group, _ none) error { return EmitAll(c, g.Channels()) })
	inGroup(m, "channel/set", func(c *Call, g *node.Group, channel node.Channel) error {
		err := g.SetChannel(c, channel)
		return answer(c, g.Channel(cmp.Or(channel.Name, node.DefaultChannel)), err)
	})
	Handle(m, "join", func(c *Call, r struct{ Ticket string }) error {
		g, err := c.Node.Join(c, r.Ticket, c.Progress)
		if err != nil {
			return err
		}
		return c.Emit(infoOf(g))
	})
}

type inviteRequest struct {
	Uses       int
	LifetimeMs int64 `json:"lifetime_ms"`
	Dial       string
}

type whoRequest struct{ Who string }

func (m *Mux) memberOps() {
	inGroup(m, "invite", func(c *Call, g *node.Group, r inviteRequest) error {
		invite, err := g.Invite(c, node.InviteOptions{Uses: r.Uses, Lifetime: time.Duration(r.LifetimeMs) * time.Millisecond, Dial: r.Dial})
		return answer(c, invite, err)
	})
	inGroup(m, "invite/list", func(c *Call, g *node.Group, _ none) error { return EmitAll(c, g.Invites()) })
	inGroup(m, "invite/close", func(c *Call, g *node.Group, r struct{ ID string }) error {
		invite, err := g.CloseInvite(c, r.ID)
		return answer(c, invite, err)
	})
	inGroup(m, "member/list", func(c *Call, g *node.Group, _ none) error { return EmitAll(c, g.Members()) })
	inGroup(m, "member/remove", func(c *Call, g *node.Group, r whoRequest) error {
		member, err := g.Member(r.Who)
		// Someone who has left can be removed too, by its whole ID.
		if err == nil || member.ID.UnmarshalText([]byte(r.Who)) == nil {
			err = g.Remove(c, member.ID)
		}
		return answer(c, member, err)
	})
	inGroup(m, "ping", ping)
	inGroup(m, "member/promote", changeRole((*node.Group).Promote))
	inGroup(m, "member/demote", changeRole((*node.Group).Demote))
}

func changeRole(change func(*node.Group, context.Context, node.MemberID) error) func(*Call, *node.Group, whoRequest) error {
	return func(c *Call, g *node.Group, r whoRequest) error {
		member, err := g.Member(r.Who)
		if err == nil {
			err = change(g, c, member.ID)
		}
		if err == nil {
			member, err = g.Member(member.ID.String())
		}
		return answer(c, member, err)
	}
}

// A Pong is the result of a ping.
type Pong struct {
	RTTMs float64         `json:"rtt_ms"`
	Path  node.Path       `json:"path"`
	Via   []node.MemberID `json:"via"`
}

func ping(c *Call, g *node.Group, r whoRequest) error {
	member, err := g.Member(r.Who)
	if err != nil {
		return err
	}
	pong, err := g.Ping(c, member.ID)
	if err != nil {
		return fmt.Errorf("cannot reach %q: %w; see `idrelay status`", member.Name, err)
	}
	return c.Emit(Pong{float64(pong.RoundTrip.Microseconds()) / 1000, pong.Path, append([]node.MemberID{}, pong.Via...)})
}

// Status returns a node's. If a group is named, the peers are that group's, with their paths there.
func Status(n *node.Node, groupName string) node.Status {
	s := n.Status()
	if groupName == "" {
		return s
	}
	if g, err := n.Group(groupName); err != nil {
		s.Warnings = append(s.Warnings, err.Error())
	} else {
		s.Peers = append([]node.Peer{}, g.Peers()...)
		slices.SortStableFunc(s.Peers, func(a, b node.Peer) int { return cmp.Compare(a.Name, b.Name) })
	}
	return s
}

// A Connection is the result of connecting to a member.
type Connection struct {
	ID     node.MemberID `json:"id"`
	Groups []GroupInfo   `json:"groups"`
}

func connect(c *Call, r struct{ Address string }) error {
	c.ignoreInput()
	member, groups, err := c.Node.Connect(c, r.Address, c.Progress)
	result := Connection{ID: member}
	for _, g := range groups {
		result.Groups = append(result.Groups, infoOf(g))
	}
	return answer(c, result, err)
}

// A Departure is the result of leaving a group.
type Departure struct {
	GroupInfo
	// Warning says what the group has lost by it, if anything.
	Warning string `json:"warning,omitempty"`
}

func leave(c *Call, g *node.Group, _ none) error {
	role := g.Status().Role
	if err := g.Leave(c); err != nil {
		return err
	}
	result, rest := Departure{GroupInfo: infoOf(g)}, g.Members()
	switch {
	case len(rest) == 0:
		result.Warning = "this node was the last member, so the group has ended"
	case role != group.Member && rest[0].Role == group.Member:
		result.Warning = "the group now has no founder and no admin, for good: its members can talk, but nobody can invite, remove or change settings"
	case role == group.Founder:
		result.Warning = "the group now has no founder, for good: its admins go on, but nobody can appoint or remove an admin"
	}
	return c.Emit(result)
}
