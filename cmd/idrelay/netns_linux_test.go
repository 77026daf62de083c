package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
)

var (
	overIPv6    = flag.Bool("ipv6", false, "build TestNetworks' networks with IPv6 alone")
	lostPercent = flag.Int("loss", 0, "the `percent` of packets that each cable in TestNetworks loses")
)

// TestNetworks runs real nodes on real kernel networks. Each scenario builds
// its own, with no way out. They mostly wait, so all run at once, whatever -parallel says.
func TestNetworks(t *testing.T) {
	probe := newNamespace(t)
	if err := probe.try("link add name sw type bridge\nlink add name eth0 type veth peer name eth1", "ip", "-batch", "-"); err != nil {
		t.Skip(err)
	}
	if err := probe.try(fmt.Sprintf(routerRules, ""), "nft", "-f", "-"); err != nil {
		t.Skip(err)
	}
	var all sync.WaitGroup
	defer all.Wait()
	scenarios := map[string]func(*testing.T, *segment){
		"HolePunching":   homesPunchADirectLink,
		"RandomPorts":    bridgeCarriesAllWherePunchingFails,
		"BlindBridge":    homesShareAllThroughABlindBridge,
		"UDPBlocked":     bridgeCarriesAllWithoutUDP,
		"MoveOverQUIC":   aMoveIsActedOn("meta l4proto tcp drop"),
		"MoveOverTCP":    aMoveIsActedOn("meta l4proto udp drop"),
		"MDNS":           membersThatMovedFindEachOther,
		"PrivacyOverUDP": privateMemberTalksOnlyToItsRelay("/quic-v1/"),
		"PrivacyOverTCP": privateMemberTalksOnlyToItsRelay("/tcp/"),
	}
	if !*overIPv6 { // which has no ports to forward
		maps.Copy(scenarios, map[string]func(*testing.T, *segment){
			"Announce":       announcedAddressIsUsed,
			"NAT-PMP":        routerIsAskedForAPort(serveNATPMP),
			"UPnP":           routerIsAskedForAPort(serveUPnP),
			"ShortLease":     aShortLeaseIsKeptUp,
			"UPnPAfterAMove": upnpIsLookedForAfterAMove,
		})
	}
	for name, scenario := range scenarios {
		all.Go(func() { t.Run(name, func(t *testing.T) { scenario(t, newSegment(newNamespace(t))) }) })
	}
}

// byFamily picks the form for the networks' version of IP.
func byFamily(four, six string) string {
	if *overIPv6 {
		return six
	}
	return four
}

// A namespace is a network stack that one thread holds. It has no name to clash
// or be left behind: the kernel removes it with that thread and its processes.
type namespace struct {
	t      *testing.T
	thread int
	work   chan func()
}

func newNamespace(t *testing.T) *namespace {
	n, made := &namespace{t: t, work: make(chan func())}, make(chan error)
	go func() {
		runtime.LockOSThread() // for good, so that the thread ends with the goroutine
		n.thread = syscall.Gettid()
		made <- syscall.Unshare(syscall.CLONE_NEWNET)
		for f := range n.work {
			f()
		}
	}()
	t.Cleanup(func() { close(n.work) })
	if err := <-made; err != nil {
		t.Skip("cannot make a network namespace: ", err)
	}
	if err := n.try("", "ip", "link", "set", "lo", "up"); err != nil {
		t.Skip(err)
	}
	if *overIPv6 {
		n.set("ipv6/conf/default/accept_dad", "0") // so that an address works at once
	}
	return n
}

func (n *namespace) set(parameter, value string) {
	n.t.Helper()
	check(n.t, n.try(value, "tee", "/proc/sys/net/"+parameter))
}

// take gives eth0 one address in place of those that it has.
func (n *namespace) take(address string) {
	n.t.Helper()
	n.ip("address flush dev eth0 scope global; address add %s/%s dev eth0; link set eth0 up", address, byFamily("24", "64"))
}

func (n *namespace) enter(f func()) {
	done := make(chan struct{})
	n.work <- func() { defer close(done); f() }
	<-done
}

func (n *namespace) output(input string, args ...string) (out []byte, err error) {
	command := exec.Command(args[0], args[1:]...)
	command.Stdin = strings.NewReader(input)
	if n.enter(func() { out, err = command.CombinedOutput() }); err != nil {
		err = fmt.Errorf("%s: %w: %s", command, err, out)
	}
	return out, err
}

func (n *namespace) try(input string, args ...string) error {
	_, err := n.output(input, args...)
	return err
}

// ip takes commands that are separated by semicolons.
func (n *namespace) ip(format string, args ...any) {
	n.t.Helper()
	check(n.t, n.try(strings.ReplaceAll(fmt.Sprintf(format, args...), "; ", "\n"), "ip", "-batch", "-"))
}

func (n *namespace) nft(format string, args ...any) {
	n.t.Helper()
	check(n.t, n.try(fmt.Sprintf(format, args...), "nft", "-f", "-"))
}

// packets reads a named counter of the table "test".
func (n *namespace) packets(counter string) int {
	n.t.Helper()
	out, err := n.output("", "nft", "--json", "list", "counter", "inet", "test", counter)
	check(n.t, err)
	var listed struct {
		Nftables []struct{ Counter struct{ Packets int } }
	}
	check(n.t, json.Unmarshal(out, &listed))
	return listed.Nftables[len(listed.Nftables)-1].Counter.Packets
}

// A segment is an Ethernet switch.
type segment struct {
	*namespace
	plugged []*namespace
	// routes lead to the homes whose addresses are public.
	routes []string
}

func newSegment(n *namespace) *segment {
	n.ip("link add name sw type bridge mcast_snooping 0; link set sw up")
	return &segment{namespace: n}
}

// plug connects a new namespace by its eth0.
func (s *segment) plug(address string) *namespace {
	n := newNamespace(s.t)
	s.ip("link add name port%d type veth peer name eth0 netns %d; link set port%[1]d master sw up", len(s.plugged)+1, n.thread)
	n.ip("link set eth0 addrgenmode %s", byFamily("none", "eui64"))
	if n.take(address); *lostPercent > 0 {
		n.nft("table inet cable { chain in { type filter hook prerouting priority raw; iifname eth0 numgen random mod 100 < %d drop; }; }", *lostPercent)
	}
	s.plugged = append(s.plugged, n)
	for _, route := range s.routes {
		n.ip("%s", route)
	}
	return n
}

// publicIP is in a block that belongs to no host. The older blocks for documentation
// will not do, since libp2p knows that they are not public.
func publicIP(host int) string { return fmt.Sprintf(byFamily("192.0.0.%d", "3fff::%d"), 100+host) }

func lanIP(network, host int) string {
	return fmt.Sprintf(byFamily("10.0.%d.%d", "fd00:%d::%d"), network, host)
}

// A machine is a site with a network stack of its own.
type machine struct {
	*site
	net *namespace
}

func (s *segment) machine(name, address string) machine {
	m := machine{newSite(s.t, name), s.plug(address)}
	m.enter = m.net.enter
	return m
}

// boot starts the node on all interfaces.
func (m machine) boot(options ...string) *site {
	m.t.Helper()
	return m.start(append([]string{"--listen", ":7420"}, options...)...)
}

// As in a home router, only replies and forwarded ports come in.
const routerRules = `table inet test {
	counter refused {}
	chain forwarded { type nat hook prerouting priority dstnat; }
	chain outward { type nat hook postrouting priority srcnat; oifname eth0 masquerade %s; }
	chain own { type filter hook input priority filter; icmpv6 type { nd-neighbor-solicit, nd-neighbor-advert } accept; iifname eth0 counter name refused drop; }
	chain through { type filter hook forward priority filter; iifname eth0 ct state new ct status ! dnat drop; }
}`

// Every home has the same addresses inside, as real ones do.
const routerIP, homeIP = "192.168.1.1", "192.168.1.2"

// home returns a machine behind a NAT of its own. With IPv6 it has a public address behind a firewall instead, unless flags are given.
func (s *segment) home(name, address, masqueradeFlags string) (m machine, router *namespace) {
	router = s.plug(address)
	router.nft(routerRules, masqueradeFlags)
	gateway, inside := byFamily(routerIP, "fd00::1"), byFamily(homeIP, "fd00::2")
	if *overIPv6 && masqueradeFlags == "" {
		prefix := fmt.Sprintf("3fff:%d::", len(s.plugged))
		gateway, inside = prefix+"1", prefix+"2"
		router.nft("flush chain inet test outward")
		s.routes = append(s.routes, fmt.Sprintf("route add %s/64 via %s", prefix, address))
		for _, other := range s.plugged[:len(s.plugged)-1] {
			other.ip("%s", s.routes[len(s.routes)-1])
		}
	}
	m = newSegment(router).machine(name, inside)
	router.ip("address add %s/%s dev sw", gateway, byFamily("24", "64"))
	router.set(byFamily("ipv4/ip_forward", "ipv6/conf/all/forwarding"), "1")
	m.net.ip("route add default via %s", gateway)
	return m, router
}

func forwardRule(protocol string, outside, inside uint16) string {
	return fmt.Sprintf("add rule inet test forwarded iifname eth0 %s dport %d dnat ip to %s:%d\n", protocol, outside, homeIP, inside)
}
