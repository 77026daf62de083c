package main

import (
	"bytes"
	"encoding/base32"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"idrelay/node"
)

// Whatever does not go to the relay's port strays, name lookups and multicast
// too. Only the call's RTP, from and to 127.0.0.1, and the kernel's own IPv6 housekeeping are let off.
const privacyRules = `table inet test {
	counter relayed {}
	counter strays {}
	chain leaving {
		type filter hook output priority filter;
		%s daddr %s th dport 7420 counter name relayed accept
		ip daddr 127.0.0.1 udp dport != { 53, 7420 } accept
		%[1]s daddr %[2]s meta l4proto { icmp, icmpv6 } accept
		icmpv6 type { nd-neighbor-solicit, nd-neighbor-advert, nd-router-solicit, mld2-listener-report } accept
		counter name strays
	}
}`

func privateMemberTalksOnlyToItsRelay(transport string) func(*testing.T, *segment) {
	return func(t *testing.T, internet *segment) {
		relayIP, temptingIP, privateIP := publicIP(1), publicIP(2), publicIP(3)
		relay, other, private := internet.machine("relay", relayIP), internet.machine("other", temptingIP), internet.machine("private", privateIP)
		private.net.ip("route add default via %s", temptingIP) // so that a stray to anywhere is counted
		private.net.nft(privacyRules, byFamily("ip", "ip6"), relayIP)

		other.boot("--mdns", "--announce", net.JoinHostPort(temptingIP, "9000"), "--announce", "bait.invalid:7420").founds(relay.boot("--serve-privacy-relay"))
		private.boot("--privacy-relay", relay.address(transport), "--mdns", "--port-map")
		private.do("join", other.ticket())
		other.sharesAllWith(private.site, "hairpin")
		private.reaches(other.site, node.Bridged)

		other.do("member", "promote", "private")
		private.poll("it is an admin", func() bool { return private.status().Groups[0].Role == "admin" })
		private.exits(exitFailure, "invite", "--dial", other.address(transport))
		if ticket := private.ticketBytes(); !holdsIP(ticket, relayIP) || holdsIP(ticket, temptingIP) || holdsIP(ticket, privateIP) {
			t.Errorf("its ticket does not name just the relay: %x", ticket)
		}

		// Even the relay's own word that it is elsewhere too changes nothing.
		relay.stop()
		relay.boot("--serve-privacy-relay", "--announce", net.JoinHostPort(temptingIP, "7420"), "--announce", "bait.invalid:7420")
		other.tells(private.site)

		// The system's error for a broken TCP connection names both its ends.
		if transport == "/tcp/" {
			private.net.nft("add chain inet test cut { type filter hook input priority filter; meta l4proto tcp reject with tcp reset; }")
			relay.do("send", "into the void")
			relay.reaches(private.site, node.Offline)
			private.net.nft("delete chain inet test cut")
			private.hears("into the void")
		}

		// With the relay down it is offline, also after a restart without the flag.
		relay.stop()
		private.reaches(other.site, node.Offline)
		private.stop()
		private.boot("--mdns")
		private.do("send", "while it was down")
		private.poll("it warns", func() bool { return strings.Contains(strings.Join(private.status().Warnings, ""), "offline") })
		private.diagnosed("reachability", false, "does not answer")
		relay.boot("--serve-privacy-relay")
		other.hears("while it was down")

		if relayed, strays := private.net.packets("relayed"), private.net.packets("strays"); relayed == 0 || strays > 0 {
			t.Errorf("%d packets went to the relay, and %d elsewhere", relayed, strays)
		}
		for _, m := range []machine{other, relay} {
			if places := m.placesHolding(privateIP); len(places) > 0 {
				t.Errorf("%s has the address in %v", m.name, places)
			}
		}

		// The counter and the search do find what is there.
		private.stop()
		private.boot("--privacy-relay", "off")
		private.poll("it dials the others again", func() bool { return private.net.packets("strays") > 0 })
		if len(private.placesHolding(temptingIP)) == 0 {
			t.Error("the private member has no address of the other")
		}
	}
}

func (s *site) ticketBytes() []byte {
	ticket, err := base32.StdEncoding.WithPadding(base32.NoPadding).DecodeString(strings.ToUpper(strings.TrimPrefix(s.ticket(), "idr1")))
	check(s.t, err)
	return ticket
}

// address returns the first of a node's multiaddrs that has some text in it.
func (s *site) address(transport string) string {
	addrs := s.status().Addrs
	return addrs[slices.IndexFunc(addrs, func(addr string) bool { return strings.Contains(addr, transport) })]
}

// holdsIP looks for an address as text, and as the start of a binary multiaddr.
func holdsIP(content []byte, ip string) bool {
	return bytes.Contains(content, []byte(ip)) || bytes.Contains(content, append([]byte(byFamily("\x04", "\x29")), netip.MustParseAddr(ip).AsSlice()...))
}

// placesHolding stops the node, and searches all that it has kept or shown.
func (s *site) placesHolding(ip string) (places []string) {
	contents := map[string][]byte{"its status": []byte(s.do("status") + s.do("log", "--all"))}
	s.stop()
	for _, log := range s.logs {
		contents["its log"] = append(contents["its log"], log.String()...)
	}
	check(s.t, filepath.WalkDir(filepath.Join(s.dir, s.name), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			contents[path], err = os.ReadFile(path)
		}
		return err
	}))
	for place, content := range contents {
		if holdsIP(content, ip) {
			places = append(places, place)
		}
	}
	return places
}
