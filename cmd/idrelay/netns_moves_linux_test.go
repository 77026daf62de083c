package main

import (
	"encoding/binary"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
)

func (s *site) advertises(ip string) bool {
	s.t.Helper()
	return slices.ContainsFunc(s.status().Addrs, func(addr string) bool { return strings.Contains(addr, "/"+ip+"/") })
}

func (s *site) awaitPorts(words string) {
	s.t.Helper()
	s.poll("doctor says: "+words, func() bool { return strings.Contains(s.diagnosis("ports").Detail, words) })
}

func aMoveIsActedOn(rule string) func(*testing.T, *segment) {
	return func(t *testing.T, lan *segment) {
		ana, ben := lan.machine("ana", lanIP(1, 1)), lan.machine("ben", lanIP(1, 2))
		ana.net.nft("table inet test { chain in { type filter hook input priority filter; %s; }; }", rule)
		ana.boot().founds(ben.boot())
		for _, move := range [][2]string{{lanIP(1, 2), lanIP(1, 3)}, {lanIP(1, 3), lanIP(1, 4)}, {lanIP(1, 4), lanIP(1, 2)}} {
			ben.net.take(move[1])
			ben.poll("it has only its new address", func() bool { return ben.advertises(move[1]) && !ben.advertises(move[0]) })
			ana.poll("its tickets have ben's new address", func() bool { return holdsIP(ana.ticketBytes(), move[1]) })
			ana.tells(ben.site)
		}
		if waited := regexp.MustCompile(`link ended.*(timeout|deadline).*`).FindString(ben.logs[0].String()); waited != "" {
			t.Errorf("ben waited for a dead link to fall silent: %s", waited)
		}
	}
}

func upnpIsLookedForAfterAMove(t *testing.T, internet *segment) {
	host, first := internet.home("host", publicIP(1), "")
	absent, second := internet.home("absent", publicIP(2), "")
	absent.net.ip("link delete eth0")
	serveUPnP(t, first, netip.MustParseAddr(publicIP(1)))
	serveUPnP(t, second, netip.MustParseAddr(publicIP(2)))
	host.boot("--port-map").awaitPorts("forwards " + publicIP(1) + ":7420 by UPnP")

	host.net.ip("link set eth0 down; address flush dev eth0")
	host.awaitPorts("has moved")
	first.ip("link set port1 netns %d", second.thread)
	second.ip("link set port1 master sw up")
	host.net.ip("address add %s/24 dev eth0; link set eth0 up; route add default via %s", homeIP, routerIP)
	host.poll("it has only the second router's address", func() bool { return host.advertises(publicIP(2)) && !host.advertises(publicIP(1)) })
	guest := internet.machine("guest", publicIP(3)).boot()
	host.founds(guest)
}

func aShortLeaseIsKeptUp(t *testing.T, internet *segment) {
	host, router := internet.home("host", publicIP(1), "")
	var socket net.PacketConn
	var err error
	router.enter(func() { socket, err = net.ListenPacket("udp4", routerIP+":5351") })
	check(t, err)
	const refused = 2
	var result, seconds, grants, releases atomic.Uint32
	answerPackets(t, socket, func(request []byte) []byte {
		head := []byte{0, 128 + request[1], 0, byte(result.Load()), 0, 0, 0, 1}
		if request[1] == 0 {
			return append(head, netip.MustParseAddr(publicIP(1)).AsSlice()...)
		}
		if binary.BigEndian.Uint32(request[8:]) == 0 {
			releases.Add(1)
		}
		grants.Add(1)
		return binary.BigEndian.AppendUint32(append(head, request[4:8]...), seconds.Load())
	})
	seconds.Store(2)
	host.boot("--port-map")
	host.poll("both ports have been renewed three times", func() bool { return grants.Load() >= 8 })
	seconds.Store(14)
	host.awaitPorts("by NAT-PMP, for 14s")

	result.Store(refused)
	host.awaitPorts("forwards " + publicIP(1) + ":7420 by NAT-PMP, for 14s at a time, but at the latest renewal")
	host.awaitPorts("has lapsed: the router answered NAT-PMP with error 2")
	host.poll("it has dropped the address", func() bool { return !host.advertises(publicIP(1)) })

	result.Store(0)
	host.net.ip("address add 192.168.1.3/24 dev eth0") // any change makes it ask at once
	host.poll("it has the address again", func() bool { return host.advertises(publicIP(1)) })
	if host.stop(); releases.Load() < 2 {
		t.Errorf("it gave back %d of its 2 ports", releases.Load())
	}
}
