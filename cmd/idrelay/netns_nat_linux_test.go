package main

import (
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
	ana.founds()
	transport := map[bool]string{true: "/quic-v1/", false: "/tcp/"}[routerRule == ""]
	bridge.do("join", ana.ticket("--dial", bridge.address(transport)))
	ana.poll("its tickets name the bridge", func() bool { return holdsIP(ana.ticketBytes(), publicIP(1)) })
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
	ana.diagnosed("reachability", true, byFamily("no public address", "has a public address"))

	bridge.stop()
	ana.sharesAllWith(ben, "direct")
}

func bridgeCarriesAllWherePunchingFails(_ *testing.T, internet *segment) {
	ana, ben, _, routers := twoHomes(internet, "fully-random", "")
	for i, router := range routers {
		router.nft("add counter inet test punches; insert rule inet test own %s saddr %s meta l4proto != icmpv6 counter name punches", byFamily("ip", "ip6"), publicIP(3-i))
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

// Both move, or the one that had would simply dial the other.
func membersThatMovedFindEachOther(_ *testing.T, lan *segment) {
	ana, ben := lan.machine("ana", lanIP(1, 1)), lan.machine("ben", lanIP(1, 2))
	ana.boot("--mdns").founds(ben.boot("--mdns"))
	ana.net.take(lanIP(2, 1))
	ben.net.take(lanIP(2, 2))
	ana.tells(ben.site)

	// Nor does it matter if there is no network when a node starts.
	ben.stop()
	ana.net.take(lanIP(3, 1))
	ben.net.ip("address flush dev eth0; link set eth0 down")
	ben.boot("--mdns")
	ben.net.take(lanIP(3, 2))
	ben.tells(ana.site)
}
