//go:build !js

package p2p

import (
	"net/netip"
	"testing"
	"time"
)

func TestALeaseIsRenewedHalfwayAndOutlastsMissedRenewals(t *testing.T) {
	udp, outside := port{"udp", 7420}, netip.MustParseAddrPort("192.0.2.7:40000")
	for life, first := range map[time.Duration]time.Duration{time.Second: mappingSpacing, 30 * time.Second: 15 * time.Second, time.Hour: mappingRenewal} {
		var l leases
		now := time.Unix(1, 0)
		ends := now.Add(life)
		l.settle("NAT-PMP", map[port]lease{udp: {outside, life, ends}}, nil)
		if got := l.wait(now); got != first {
			t.Errorf("a lease of %s is renewed after %s, want %s", life, got, first)
		}
		for now = now.Add(first); now.Before(ends); now = now.Add(l.wait(now)) {
			l.settle("", nil, errNoAnswer)
			if m := l.report(now); m.Outside != outside || m.Fault == "" || m.Left != ends.Sub(now) {
				t.Fatalf("with %s left: %+v", ends.Sub(now), m)
			}
		}
		if m := l.report(now); m.Outside.IsValid() || now.Sub(ends) > mappingSpacing {
			t.Errorf("%s after the end of a lease of %s: %+v", now.Sub(ends), life, m)
		}
		if l.leave(); !l.report(now).Moved {
			t.Error("the move went unreported")
		}
	}
}

func TestTheSearchForARouterSlowsDown(t *testing.T) {
	var l leases
	for _, seconds := range []time.Duration{2, 4, 8, 16, 32, 60, 60} {
		if l.settle("", nil, errNoAnswer); l.wait(time.Time{}) != seconds*time.Second {
			t.Fatalf("waits %s, want %d s", l.wait(time.Time{}), seconds)
		}
	}
}
