package main

import (
	"bytes"
	"errors"
	"slices"

	"idrelay/node"
)

const (
	anyPort = "127.0.0.1:0"
	// mostLinks is what a member keeps once it has dropped its spare ones.
	mostLinks = 16
)

// A member is a node at its real defaults, but for listening only on loopback.
type member struct {
	*node.Node
	group *node.Group
}

func openNode(s *stage, home string, listens bool) *node.Node {
	config := node.Config{Home: home, Name: "bench", NoListen: !listens}
	if listens {
		config.Listen = []string{anyPort}
	}
	n := must(node.Open(config))
	s.close(n)
	return n
}

func found(s *stage) member {
	n := openNode(s, s.dir(), true)
	return member{n, must(n.Create(s.ctx, "bench"))}
}

func (m member) ticket(s *stage, uses int) string {
	return must(m.group.Invite(s.ctx, node.InviteOptions{Uses: uses})).Ticket
}

func (m member) admit(s *stage) member { return join(s, m.ticket(s, 1), false) }

func join(s *stage, ticket string, listens bool) member {
	n := openNode(s, s.dir(), listens)
	return member{n, must(n.Join(s.ctx, ticket, nil))}
}

func (m member) reaches(path node.Path) int {
	return len(slices.DeleteFunc(m.group.Peers(), func(p node.Peer) bool { return p.Path != path }))
}

// team returns members that have linked up as they would by themselves: all with all, in a small group.
func team(s *stage, size int) []member {
	members := []member{found(s)}
	for ticket := members[0].ticket(s, size); len(members) < size; {
		members = append(members, join(s, ticket, true))
	}
	for _, m := range members {
		s.until("links", func() bool {
			links := m.reaches(node.Direct)
			return links <= mostLinks && links+m.reaches(node.Bridged) == size-1 && (size > 8 || len(m.group.Links()) == size*(size-1)/2)
		})
	}
	return members
}

// A pair returns two members, and how they reach each other.
type pair func(*stage) (from, to member)

func direct(s *stage) (from, to member) {
	members := team(s, 2)
	return members[0], members[1]
}

func bridged(s *stage) (from, to member) {
	bridge := found(s)
	from, to = bridge.admit(s), bridge.admit(s)
	s.until("a route", func() bool { return from.reaches(node.Bridged) == 1 && to.reaches(node.Bridged) == 1 })
	return from, to
}

// fill publishes count events, and returns once they are on disk.
func (m member) fill(s *stage, count int) {
	var last node.Pending
	for range count {
		last = must(m.group.Submit(s.ctx, node.Message{Payload: filler}))
	}
	must(last.Wait(s.ctx))
}

var filler = make([]byte, eventSize)

func chained(size int) system {
	return func(s *stage, newReceiver func() func([]byte)) func([]byte) {
		return chainedAmong(team(s, size))(s, newReceiver)
	}
}

func chainedAmong(members []member) system {
	return func(s *stage, newReceiver func() func([]byte)) func([]byte) {
		for _, m := range members[1:] {
			got, from := newReceiver(), m.group.Cursor()
			s.spawn(func() {
				for entry, err := range m.group.Read(s.ctx, node.Query{After: from, Follow: true}) {
					check(err)
					got(entry.Payload)
				}
			})
		}
		// Nobody gets an event before its author has synced it, so the receipt adds nothing.
		return func(payload []byte) {
			must(members[0].group.Submit(s.ctx, node.Message{Payload: bytes.Clone(payload)}))
		}
	}
}

func live(between pair) system {
	return func(s *stage, newReceiver func() func([]byte)) func([]byte) {
		from, to := between(s)
		got, updates := newReceiver(), to.group.Watch(s.ctx, "")
		confirmed := make(chan uint64, 1)
		s.spawn(func() {
			var frames uint64
			for update, err := range updates {
				switch check(err); {
				case update.Type == node.UpdateFrame:
					got(update.Payload)
				case update.Type == node.UpdateGap || update.Type == node.UpdateCheckpoint && !update.Verified:
					check(errors.New("frames were lost, or do not match their checkpoint"))
				case update.Type == node.UpdateCheckpoint:
					frames += update.Count
				case update.Type == node.UpdateClosed:
					confirmed <- frames
				}
			}
		})
		session := must(from.group.OpenSession(s.ctx, node.SessionOptions{}))
		s.finish = func() {
			if written := must(session.Close()).Frames; await(s, confirmed) != written {
				check(errors.New("some frames were never confirmed"))
			}
		}
		return func(payload []byte) { check(session.Write(payload)) }
	}
}

func call(between pair) system {
	return func(s *stage, newReceiver func() func([]byte)) func([]byte) {
		from, to := between(s)
		got, sending, receiving := newReceiver(), must(from.group.JoinCall("bench", node.AllTracks)), must(to.group.JoinCall("bench", node.AllTracks))
		s.spawn(func() {
			for {
				got(must(receiving.Receive(s.ctx)).Payload)
			}
		})
		return func(payload []byte) { check(sending.Send(0, payload)) }
	}
}
