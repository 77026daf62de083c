package main

import (
	"encoding/binary"
	"errors"
	"net"
	"testing"
	"time"
)

func TestAContinuousCallHidesASendersRestart(t *testing.T) {
	t.Parallel()
	ana, ben := newSite(t, "ana").start(), newSite(t, "ben").start()
	ana.founds(ben)
	player, err := net.ListenPacket("udp", "127.0.0.1:0")
	check(t, err)
	defer func() { _ = player.Close() }()
	ben.exits(2, "call", "join", "standup", "--rtp-in", "127.0.0.1:0", "--rtp-continuous")
	keep(t)(ben.spawn("call", "join", "standup", "--rtp-out", player.LocalAddr().String(), "--rtp-continuous"))
	a := ana.joinCall("")
	// speak plays one run of an encoder until a packet of it is heard, and returns that packet's numbers.
	speak := func(run byte, seq uint16) (uint16, byte) {
		heard := make([]byte, 13)
		a.poll("ben hears it", func() bool {
			seq++
			_, err := a.socket.WriteTo([]byte{0x80, 111, byte(seq >> 8), byte(seq), 0, 0, 0, 0, 0, 0, 0, run, run}, a.in)
			check(t, errors.Join(err, player.SetReadDeadline(time.Now().Add(100*time.Millisecond))))
			for err == nil && heard[12] != run {
				_, _, err = player.ReadFrom(heard)
			}
			return err == nil
		})
		return binary.BigEndian.Uint16(heard[2:]), heard[11]
	}
	before, source := speak(1, 5000)
	if after, sourceAfter := speak(2, 100); after <= before || sourceAfter != source {
		t.Fatalf("packet %d of source %d followed packet %d of source %d", after, sourceAfter, before, source)
	}
}
