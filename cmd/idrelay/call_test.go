package main

import (
	"slices"
	"testing"

	"idrelay/node"
)

func TestACallCarriesRTPUnchanged(t *testing.T) {
	t.Parallel()
	ana, ben, cy := newSite(t, "ana").start(), newSite(t, "ben").start(), newSite(t, "cy").start()
	ana.founds(ben, cy)
	ben.reaches(cy, node.Direct)
	a, b, c := ana.joinCall(""), ben.joinCall(""), cy.joinCall("ana")
	for _, size := range []int{audioPacket, videoPacket, node.MaxPacket} {
		a.speaksTo(b, size)
		a.speaksTo(c, size)
		b.speaksTo(a, size)
	}
	// One that is too large is dropped, and the call goes on.
	_, err := a.socket.WriteTo(make([]byte, node.MaxPacket+1), a.in)
	check(t, err)
	a.speaksTo(b, videoPacket)

	anaID, benID := ana.status().ID, ben.status().ID
	var status node.CallStatus
	cy.poll("both others are in the call", func() bool { status = c.callStatus(); return len(status.Legs) == 2 })
	for _, leg := range status.Legs {
		if status.Mode != "mesh" || leg.Path != "direct" || (leg.Received >= 3) != (leg.Peer == anaID) || leg.Peer == benID && leg.Received > 0 {
			t.Errorf("cy asked for ana alone, and has %+v", status)
		}
	}
	printed := b.do("call", "status", "standup")
	for _, path := range []string{"mode", "forwarder", "legs.0.peer", "legs.0.path", "legs.0.via", "legs.0.sent", "legs.0.received", "legs.0.lost"} {
		if value, err := lookUp(printed, path); err != nil || slices.Contains([]string{"absent", "null"}, typeOf(value)) {
			t.Errorf("no %s in %s", path, printed)
		}
	}

	b.hangUp()
	ana.poll("ben has left", func() bool { return len(a.callStatus().Legs) == 1 })
	a.speaksTo(c, videoPacket)
}
