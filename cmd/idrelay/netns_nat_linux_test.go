package main

import (
	"encoding/binary"
	"net"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"idrelay/node"
)

// twoHomes is the common small group: ana founds it at home, and a public member lets ben in.
func twoHomes(internet *segment, masqueradeFlags, routerRule string) (ana, ben, bridge *site, routers [2]*namespace) {
	var homes [2]*site
	for i, name := range []string{"ana", "ben"} {
		m, router := internet.home(name, publicIP(2+i), masqueradeFlags)
		router.nft("%s", routerRule)
		homes[i], routers[i] = m.boot(), router
	}
	ana, ben, bridge = homes[0], homes[1], internet.machine("bridge", publicIP(1)).boot()
	bridge.founds(ana)
	bridge.do("member", "promote", "ana")
	ana.poll("it is an admin", func() bool { return ana.status().Groups[0].Role == "admin" })
	ben.do("join", ana.ticket())
	return ana, ben, bridge, routers
}

func homesPunchADirectLink(_ *testing.T, internet *segment) {
	ana, ben, bridge, _ := twoHomes(internet, "", "")
	ana.tells(ben)
	ana.reaches(ben, node.Direct)
	ben.reaches(ana, node.Direct)

	ben.stop()
	ben.start("--listen", ":7421")
	ben.reaches(ana, node.Direct)
	ana.reaches(ben, node.Direct)
	bridge.diagnosed("reachability", true, "can bridge")
	ana.diagnosed("reachability", true, "no public address")

	bridge.stop()
	ana.sharesAllWith(ben, "direct")
}

func bridgeCarriesAllWherePunchingFails(_ *testing.T, internet *segment) {
	ana, ben, _, routers := twoHomes(internet, "fully-random", "")
	for i, router := range routers {
		router.nft("add counter inet test punches; insert rule inet test own ip saddr %s counter name punches", publicIP(3-i))
	}
	ana.poll("both have tried to punch", func() bool { return routers[0].packets("punches") > 0 && routers[1].packets("punches") > 0 })
	ana.sharesAllWith(ben, "forwarder")
	ana.reaches(ben, node.Bridged)
}

func bridgeCarriesAllWithoutUDP(_ *testing.T, internet *segment) {
	ana, ben, _, _ := twoHomes(internet, "", "add rule inet test through meta l4proto udp drop")
	ana.sharesAllWith(ben, "forwarder")
	ana.reaches(ben, node.Bridged)
	ana.diagnosed("ports", true, "UDP seems to be blocked")
}

func announcedAddressIsUsed(_ *testing.T, internet *segment) {
	open, router := internet.home("open", publicIP(1), "")
	router.nft("%s%s", forwardRule("udp", 9000, 7420), forwardRule("tcp", 9000, 7420))
	guest, _ := internet.home("guest", publicIP(2), "")
	open.boot("--announce", publicIP(1)+":9000")
	open.diagnosed("reachability", true, "no member has tested")
	open.founds(guest.boot())
	guest.tells(open.site)
	open.diagnosed("reachability", true, "can bridge")
}

func routerIsAskedForAPort(t *testing.T, internet *segment) {
	host, router := internet.home("host", publicIP(1), "")
	serveNATPMP(t, router, netip.MustParseAddr(publicIP(1)))
	guest, _ := internet.home("guest", publicIP(2), "")
	host.boot("--port-map")
	host.poll("it has the router's address", func() bool {
		return slices.ContainsFunc(host.status().Addrs, func(addr string) bool { return strings.Contains(addr, publicIP(1)+"/udp/") })
	})
	host.founds(guest.boot())
	guest.tells(host.site)
}

// serveNATPMP plays a router as in RFC 6886, which grants another port than the one asked for.
func serveNATPMP(t *testing.T, router *namespace, public netip.Addr) {
	var socket net.PacketConn
	var err error
	router.enter(func() { socket, err = net.ListenPacket("udp", routerIP+":5351") })
	check(t, err)
	done := make(chan struct{})
	t.Cleanup(func() { _ = socket.Close(); <-done })
	go func() {
		defer close(done)
		for request := make([]byte, 12); ; {
			_, from, err := socket.ReadFrom(request)
			if err != nil {
				return
			}
			answer := []byte{0, 128 + request[1], 0, 0, 0, 0, 0, 1}
			if protocol, maps := map[byte]string{1: "udp", 2: "tcp"}[request[1]]; maps {
				const granted = 40000
				binary.BigEndian.PutUint16(request[6:], granted)
				rule := forwardRule(protocol, granted, binary.BigEndian.Uint16(request[4:]))
				if err := router.try(rule, "nft", "-f", "-"); err != nil {
					t.Error(err)
				}
				answer = append(answer, request[4:]...)
			} else {
				answer = append(answer, public.AsSlice()...)
			}
			_, _ = socket.WriteTo(answer, from)
		}
	}()
}

// Both move, or the one that had would simply dial the other.
func membersThatMovedFindEachOther(_ *testing.T, lan *segment) {
	ana, ben := lan.machine("ana", "10.0.1.1"), lan.machine("ben", "10.0.1.2")
	ana.boot("--mdns").founds(ben.boot("--mdns"))
	ana.net.ip("address flush dev eth0; address add 10.0.2.1/24 dev eth0")
	ben.net.ip("address flush dev eth0; address add 10.0.2.2/24 dev eth0")
	ana.tells(ben.site)

	// Nor does it matter if there is no network when a node starts.
	ben.stop()
	ana.net.ip("address flush dev eth0; address add 10.0.3.1/24 dev eth0")
	ben.net.ip("address flush dev eth0; link set eth0 down")
	ben.boot("--mdns")
	ben.net.ip("address add 10.0.3.2/24 dev eth0; link set eth0 up")
	ben.tells(ana.site)
}
