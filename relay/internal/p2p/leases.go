//go:build !js

package p2p

import (
	"net/netip"
	"time"
)

const (
	// mappingRenewal is the longest wait between requests, since the router may have restarted.
	mappingRenewal = time.Minute
	// mappingLife is what is asked for. It outlasts several renewals that fail.
	mappingLife = 200 * time.Second
	// mappingSpacing is the shortest wait, whatever a router grants.
	mappingSpacing = 500 * time.Millisecond
	firstSearch    = 2 * time.Second
)

type port struct {
	protocol string
	number   uint16
}

// A lease is a router's promise to forward a port.
type lease struct {
	outside netip.AddrPort
	life    time.Duration
	ends    time.Time
}

// leases keeps what has been granted, and says when to ask again. It does no IO.
type leases struct {
	held     map[port]lease
	protocol string
	fault    error
	moved    bool
	failures int
}

// standing returns a port's lease, unless it has run out.
func (l *leases) standing(inside port, now time.Time) (lease, bool) {
	held := l.held[inside]
	return held, now.Before(held.ends)
}

// settle takes the outcome of one round of requests. A port that was not granted keeps its lease.
func (l *leases) settle(protocol string, granted map[port]lease, fault error) {
	if l.held == nil {
		l.held = map[port]lease{}
	}
	for inside, fresh := range granted {
		l.held[inside], l.protocol, l.moved = fresh, protocol, false
	}
	if l.fault = fault; fault == nil {
		l.failures = 0
	} else {
		l.failures++
	}
}

// leave forgets what a router on another network granted.
func (l *leases) leave() { *l = leases{moved: l.moved || len(l.held) > 0} }

// wait returns the time until the next request: half of what is left of the shortest lease (RFC 6886, 3.3).
func (l *leases) wait(now time.Time) time.Duration {
	wait := mappingRenewal
	if l.failures > 0 {
		wait = min(wait, firstSearch<<min(l.failures-1, 8))
	}
	for inside := range l.held {
		if held, ok := l.standing(inside, now); ok {
			wait = min(wait, held.ends.Sub(now)/2)
		}
	}
	return max(wait, mappingSpacing)
}

func (l *leases) report(now time.Time) Mapping {
	m := Mapping{Protocol: l.protocol, Moved: l.moved, Refused: isRefusal(l.fault)}
	if l.fault != nil {
		m.Fault = l.fault.Error()
	}
	for inside := range l.held {
		if held, ok := l.standing(inside, now); ok && (!m.Outside.IsValid() || inside.protocol == "udp") {
			m.Outside, m.Life, m.Left = held.outside, held.life, held.ends.Sub(now)
		}
	}
	return m
}
