package media

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"slices"
	"strings"
	"time"

	"idrelay/chain"
)

const (
	offerPrefix = "call/"

	domainRoom chain.Domain = "call-room"
)

// A venue is where a call is held. Reach notes and forwarders know it by its room, which in an open group is the
// call's name. In an encrypted group the room is a salted hash, and only the call's circle can open what the offer holds:
//
//	time (8) | random (16) | size (1) | name | zeros, to 64 bytes of name
//
// Whoever begins a call picks the salt. If several do at once, all move to the least, which is the earliest.
type venue struct {
	name Name
	salt [24]byte
}

func newVenue(name Name, encrypted bool) venue {
	v := venue{name: name}
	if encrypted {
		binary.BigEndian.PutUint64(v.salt[:], uint64(time.Now().UnixMilli()))
		rand.Read(v.salt[8:])
	}
	return v
}

func (v venue) hidden() bool { return v.salt != venue{}.salt }

func (v venue) room() string {
	if !v.hidden() {
		return v.name.Text
	}
	var circle []byte // or whoever knows a private call's salt could put a public one in its room
	if c := v.name.Circle; c != (chain.Circle{}) {
		circle = slices.Concat(c[0][:], c[1][:])
	}
	sum := domainRoom.Hash(v.salt[:], circle, []byte(v.name.Text))
	return hex.EncodeToString(sum[:16])
}

func (v venue) encode() []byte {
	return slices.Concat(v.salt[:], []byte{byte(len(v.name.Text))}, []byte(v.name.Text), make([]byte, maxName-len(v.name.Text)))
}

func parseVenue(c chain.Circle, content []byte) (v venue, ok bool) {
	if len(content) != len(v.salt)+1+maxName || content[len(v.salt)] > maxName {
		return v, false
	}
	rest := content[copy(v.salt[:], content):]
	v.name = Name{c, string(rest[1:][:rest[0]])}
	return v, v.hidden() && checkName(v.name.Text) == nil && bytes.Equal(v.encode(), content)
}

// A gathering is those who are in a call, in order, and the venue that they are all to use.
type gathering struct {
	venue
	members []chain.Key
}

// gatherings returns the group's calls, by name. Anyone can make an offer, but one who may not have the keys is
// in no call, and takes nobody's place. shut says that some reader's offer did not open, and may yet.
func (s *Switch) gatherings() (all map[Name]gathering, shut bool) {
	all = map[Name]gathering{}
	encrypted := s.mesh.encrypted()
	s.mesh.EachOffer(offerPrefix, func(member chain.Key, offer string, value []byte) {
		if !s.mesh.may(member, serviceKeys.needs) {
			return
		}
		room := strings.TrimPrefix(offer, offerPrefix)
		v, ok := venue{name: Name{Text: room}}, checkName(room) == nil
		if encrypted {
			circle, content, err := s.mesh.reveal(member, value)
			v, ok = parseVenue(circle, content)
			shut = shut || err != nil
		}
		if !ok || v.room() != room {
			return
		}
		// Someone who has been put out of a circle still has its old keys.
		if needs := v.name.needs(); needs != serviceKeys.needs && (!s.mesh.may(member, needs) || !s.mesh.may(s.self, needs)) {
			return
		}
		g, known := all[v.name]
		if !known || bytes.Compare(v.salt[:], g.salt[:]) < 0 {
			g.venue = v
		}
		if at, found := slices.BinarySearchFunc(g.members, member, chain.Key.Compare); !found {
			g.members = slices.Insert(g.members, at, member)
		}
		all[v.name] = g
	})
	return all, shut
}

// offerOf returns what this node's reach note is to say beside a venue's room.
func (s *Switch) offerOf(ctx context.Context, v venue) ([]byte, error) {
	if !v.hidden() {
		return []byte{1}, nil
	}
	return s.mesh.conceal(ctx, v.name.Circle, v.encode())
}

// enterLocked puts a call in a venue, and takes it out of the one that it was in.
func (s *Switch) enterLocked(c *Call, v venue, offer []byte) (*room, error) {
	r, err := s.roomLocked(v.room())
	if err != nil {
		return nil, err
	}
	s.vacateLocked(c)
	withdraw, err := s.mesh.OfferWith(offerPrefix+r.name, offer)
	if err != nil {
		s.rewireLocked(r)
		return nil, errors.New("this node is in too many calls; leave one first")
	}
	r.call, c.venue, c.withdraw = c, v, withdraw
	return r, nil
}

func (s *Switch) vacateLocked(c *Call) {
	if r := c.room; c.withdraw != nil {
		c.withdraw()
		r.call, r.own, c.withdraw = nil, nil, nil
		s.rewireLocked(r)
	}
}

// move follows the others to a venue. After a failure the call is either where it was, or over.
func (c *Call) move(v venue) {
	offer, err := c.sw.offerOf(c.ctx, v)
	if err != nil {
		return
	}
	c.sw.mu.Lock()
	r, err := c.sw.enterLocked(c, v, offer)
	c.sw.mu.Unlock()
	if err == nil {
		c.mu.Lock()
		c.room = r
		c.mu.Unlock()
	} else if c.withdraw == nil {
		c.cancel()
	}
}
