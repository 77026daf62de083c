package page

import (
	"maps"
	"slices"
	"time"

	"idrelay/node"
	"idrelay/node/control/api"
	"idrelay/node/internal/ops"
	"idrelay/node/internal/signedin"
)

// A self is the node, and the person whose device it is.
type self struct {
	node.Status
	WordsUnsaved bool               `json:"words_unsaved"`
	Devices      []node.Device      `json:"devices"`
	Browsers     []signedin.Browser `json:"browsers"`
	// Caught counts the times that a peer was cut off for invalid data.
	Caught uint64 `json:"caught"`
}

// A mesh is who is in a group, and how they are connected.
type mesh struct {
	Members []node.Member            `json:"members"`
	Peers   []node.Peer              `json:"peers"`
	Links   [][2]node.MemberID       `json:"links"`
	Invites []node.Invite            `json:"invites"`
	Labels  map[node.MemberID]string `json:"labels"`
	// People has each person once, where Members has each device.
	People []node.Person `json:"people"`
}

// A call has a status if this node is in it.
type call struct {
	ops.CallInfo
	Status *node.CallStatus `json:"status,omitempty"`
}

// follow tells a page the state of the node, of all its groups' conversations and of the chosen group, for as long as it listens.
func (p *page) follow(c *ops.Call, _ api.None, emit func(any) error) error {
	t, arrivals := newTeller(emit), arrivals{}
	var board *board
	defer func() { board.close() }()
	var looked time.Time
	for t.err == nil && c.Err() == nil {
		began, changes := time.Now(), [3]<-chan struct{}{p.lists.marked()}
		// The page sees from the status that its group is gone. It may be forgotten, and joined again.
		g, _ := c.Node.Group(c.GroupName)
		if c.GroupName == "" {
			g = nil
		}
		if began.Sub(looked) >= glance {
			looked = began
			t.tell("status", p.self(c))
		}
		if board == nil || board.group != g {
			board.close()
			board = newBoard(c, g)
		}
		if g != nil {
			changes[1], changes[2] = g.Appended(), board.changed
			t.tell("mesh", meshOf(c, g))
			t.tell("calls", callsOf(g))
			t.tell("conversations", p.lists.of(c, g).conversations)
			t.tell("cursor", g.Cursor())
			for _, s := range board.advance() {
				t.tell("session", s)
			}
		}
		unread, groups := map[node.ID]int{}, c.Node.Groups()
		for _, each := range groups {
			unread[each.ID()] = p.lists.of(c, each).unread
		}
		t.tell("unread", unread)
		for _, a := range arrivals.since(c, groups) {
			t.tell("arrival", a)
		}
		pace(c, began, changes)
	}
	return t.err
}

func (p *page) self(c *ops.Call) self {
	devices, _ := c.Node.Devices() // only the people of an encrypted group have any
	s := self{c.Node.Status(), c.Node.WordsUnsaved(), orNone(devices), []signedin.Browser{}, 0}
	if p.Browsers != nil {
		s.Browsers = p.Browsers()
	}
	s.Peers = nil
	if s.Caught = c.Node.Drops()["invalid_data"]; s.Caught > 0 {
		s.Warnings = append(s.Warnings, "a peer has sent forged or altered data, which was refused; tell whoever runs the group's bridges")
	}
	c.RewordAll(s.Warnings)
	return s
}

// meshOf leaves out a node that has been told that it is out, but never got the event that says so.
func meshOf(c *ops.Call, g *node.Group) mesh {
	m := mesh{orNone(g.Members()), orNone(g.Peers()), orNone(g.Links()), orNone(g.Invites()), g.Labels(), orNone(c.People(g))}
	c.RewordPeers(m.Peers)
	if !g.IsMember() {
		m.Members = slices.DeleteFunc(m.Members, func(other node.Member) bool { return other.ID == c.Node.ID() })
		m.People = slices.DeleteFunc(m.People, func(p node.Person) bool { return p.ID == c.Node.ID() && len(p.Devices) < 2 })
		m.Invites = m.Invites[:0]
	}
	return m
}

func callsOf(g *node.Group) []call {
	calls, participants := []call{}, g.Calls()
	for _, name := range slices.Sorted(maps.Keys(participants)) {
		c := call{CallInfo: ops.CallInfo{Name: name, Participants: participants[name]}}
		if own, err := g.Call(name); err == nil {
			c.Status = new(own.Status())
		}
		calls = append(calls, c)
	}
	return calls
}
