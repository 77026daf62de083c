package console

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"idrelay/node"
	"idrelay/node/control/api"
	"idrelay/node/internal/ops"
)

const (
	// spacing is the least time between two rounds of news, however busy the group.
	spacing = 80 * time.Millisecond
	// glance is how often to look at what announces no change: storage, warnings and calls.
	glance = time.Second
)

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

// A teller sends each topic only when it has changed.
type teller struct {
	emit func(any) error
	told map[string][]byte
	err  error
}

func (t *teller) tell(topic string, value any) {
	line, err := json.Marshal(map[string]any{topic: value})
	if err == nil && !bytes.Equal(line, t.told[topic]) {
		t.told[topic] = line
		err = t.emit(json.RawMessage(line))
	}
	if err != nil {
		t.err = err
	}
}

// follow tells a page the state of the node and of the chosen group, for as long
// as it listens. It sends states, never a backlog, so a slow page costs nothing.
func (h *Handler) follow(c *ops.Call, _ api.None, emit func(any) error) error {
	t := &teller{emit: emit, told: map[string][]byte{}}
	board := newBoard(c)
	defer func() { board.close() }()
	var g *node.Group
	var looked time.Time
	for t.err == nil && c.Err() == nil {
		var changed, appended <-chan struct{}
		behind := false
		if time.Since(looked) >= glance {
			looked = time.Now()
			// The page sees from the status that its group is gone. It may be forgotten, and joined again.
			if latest, _ := c.Node.Group(c.GroupName); c.GroupName != "" && latest != g {
				board.close()
				g, board = latest, newBoard(c)
			}
			status := c.Node.Status()
			status.Peers = nil
			c.RewordAll(status.Warnings)
			t.tell("status", status)
		}
		if g != nil {
			changed, appended = g.Changed(), g.Appended()
			peers := orNone(g.Peers())
			c.RewordPeers(peers)
			t.tell("mesh", mesh{orNone(g.Members()), peers, orNone(g.Links()), orNone(g.Invites()), g.Labels(), orNone(c.People(g))})
			t.tell("calls", callsOf(g))
			x := h.indexOf(g)
			behind = x.advance(c, g)
			channels := x.list(g)
			if !g.Encrypted() || g.MayRead() { // a watch that has been refused is not tried again
				board.watch(g, channels)
			}
			t.tell("history", map[string]any{"channels": channels, "complete": !behind})
		}
		for _, s := range board.changes() {
			if err := emit(map[string]liveSession{"session": s}); err != nil {
				return err
			}
		}
		if behind {
			continue
		}
		rested := time.After(spacing)
		select {
		case <-changed:
		case <-appended:
		case <-board.changed:
		case <-time.After(glance - time.Since(looked)):
		case <-c.Done():
		}
		select {
		case <-rested:
		case <-c.Done():
		}
	}
	return t.err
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

// orNone spares the page a null.
func orNone[T any](list []T) []T { return append([]T{}, list...) }
