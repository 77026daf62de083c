package node

import (
	"fmt"
	"net/netip"
	"strings"
	"time"

	"idrelay/relay"
)

// quicBuffer is what QUIC asks of the system for each direction of a UDP socket.
const quicBuffer = 7 << 20

var carrierNAT = netip.MustParsePrefix("100.64.0.0/10")

func (n *Node) checkPorts(status Status, seen relay.Reachability) Check {
	c := Check{Name: "ports", OK: true}
	listens := status.PrivacyRelay == "" && len(status.Addrs) > 0
	switch {
	case status.PrivacyRelay != "":
		c.add("none is open, as privacy mode requires", "")
	case !listens:
		c.add("none is open: the node only dials out", "")
	case seen.Links > 0 && seen.OverTCP == seen.Links:
		c.add("every link uses TCP, so UDP seems to be blocked", "let UDP through, for direct links and smoother calls")
	default:
		c.add("listening for QUIC and TCP", "")
	}
	if listens && n.config.PortMap {
		c.add(describeMapping(n.host.PortMapping()))
	}
	c.add(describeBuffers(udpBuffer()))
	return c
}

// add appends a finding to those that a check has.
func (c *Check) add(detail, remedy string) {
	c.Detail, c.Remedy = strings.Trim(c.Detail+"; "+detail, "; "), strings.Trim(c.Remedy+"; "+remedy, "; ")
}

func describeMapping(m relay.PortMapping) (detail, remedy string) {
	const byHand = "forward the port there and give [Config.Announce]"
	const turnOn = "turn on UPnP or NAT-PMP in the router, or " + byHand
	switch ip := m.Outside.Addr(); {
	case ip.IsValid():
		detail = fmt.Sprintf("the router forwards %s by %s, for %s at a time", m.Outside, m.Protocol, m.Life)
		if m.Fault != "" {
			return fmt.Sprintf("%s, but at the latest renewal %s, and %s are left", detail, m.Fault, m.Left.Round(time.Second)), "the node keeps asking; if this lasts, restart the router, or " + byHand
		} else if ip.IsPrivate() || carrierNAT.Contains(ip) {
			return detail + ", but that address is behind another NAT", "forward the port in the outer router too, or ask the provider for a public address"
		}
		return detail, ""
	case m.Protocol != "":
		return strings.TrimSuffix(fmt.Sprintf("the port that the router forwarded by %s has lapsed: %s", m.Protocol, m.Fault), ": "), "the node keeps asking; " + turnOn
	case m.Refused:
		return "[Config.PortMap] was refused: " + m.Fault, "let this machine map ports in the router's settings, or " + byHand
	case m.Moved:
		return "the machine has moved, and no router has answered [Config.PortMap] on this network yet", turnOn
	}
	return "no router has answered [Config.PortMap] yet", turnOn
}

// describeBuffers takes the size of a UDP buffer that the system grants, or 0 if that is unknown.
func describeBuffers(granted int) (detail, remedy string) {
	if granted == 0 || granted >= quicBuffer {
		return "", ""
	}
	return fmt.Sprintf("UDP buffers hold only %d of the %d KiB that QUIC asks for, which can slow fast links", granted>>10, quicBuffer>>10), raiseBuffers
}
