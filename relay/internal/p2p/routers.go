//go:build !js

package p2p

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"net"
	"net/netip"
	"strings"
	"time"

	natpmp "github.com/jackpal/go-nat-pmp"
	"github.com/libp2p/go-netroute"
)

const routerPatience = 2 * time.Second

var errNoAnswer = errors.New("no router answered")

// A refusal is a router's answer that it will not, or cannot, forward a port.
type refusal struct{ error }

func isRefusal(err error) bool { return errors.As(err, new(refusal)) }

// A router forwards ports. Each of its errors is errNoAnswer or a refusal.
//
// libp2p's own client is no use here: its NAT-PMP finds no gateway on Linux and ignores
// what is granted, and its UPnP forgets a port at the first renewal that fails.
type router interface {
	protocol() string
	outsideIP(ctx context.Context) (netip.Addr, error)
	// forward asks for an outside port, and returns the one granted and for how long.
	forward(ctx context.Context, inside port, wish uint16) (uint16, time.Duration, error)
	release(ctx context.Context, inside port, outside uint16)
}

// An uplink is the machine's way to the internet. It is zero while there is none.
type uplink struct{ gateway, source netip.Addr }

func currentUplink() (u uplink) {
	if table, err := netroute.New(); err == nil {
		// Only looked up in the routing table. No network uses it, so the default route answers.
		_, gateway, source, _ := table.Route(net.IPv4(192, 0, 2, 1))
		u.gateway, _ = netip.AddrFromSlice(gateway.To4())
		u.source, _ = netip.AddrFromSlice(source.To4())
	}
	return u
}

// routers yields those that might forward ports, the quickest to find first.
func (u uplink) routers(ctx context.Context) iter.Seq[router] {
	return func(yield func(router) bool) {
		if u.gateway.IsValid() && !yield(pmpRouter{natpmp.NewClientWithTimeout(u.gateway.AsSlice(), routerPatience)}) {
			return
		}
		for _, r := range findUPnP(ctx, u.gateway) {
			if !yield(r) {
				return
			}
		}
	}
}

// A pmpRouter speaks NAT-PMP, as in RFC 6886.
type pmpRouter struct{ client *natpmp.Client }

func (pmpRouter) protocol() string { return "NAT-PMP" }

func pmpError(err error) error {
	// The library has no type for it.
	if code, refused := strings.CutPrefix(err.Error(), "Non-zero result code "); refused {
		return refusal{fmt.Errorf("the router answered NAT-PMP with error %s", code)}
	}
	return errNoAnswer
}

func (r pmpRouter) outsideIP(context.Context) (netip.Addr, error) {
	answer, err := r.client.GetExternalAddress()
	if err != nil {
		return netip.Addr{}, pmpError(err)
	}
	return netip.AddrFrom4(answer.ExternalIPAddress), nil
}

func (r pmpRouter) forward(_ context.Context, inside port, wish uint16) (uint16, time.Duration, error) {
	answer, err := r.client.AddPortMappingWithDuration(inside.protocol, int(inside.number), int(wish), mappingLife)
	switch {
	case err != nil:
		return 0, 0, pmpError(err)
	case answer.MappedExternalPort == 0 || answer.PortMappingLifetimeInSeconds == 0:
		return 0, 0, refusal{errors.New("the router answered NAT-PMP, but granted nothing")}
	}
	return answer.MappedExternalPort, time.Duration(answer.PortMappingLifetimeInSeconds) * time.Second, nil
}

func (r pmpRouter) release(_ context.Context, inside port, _ uint16) {
	_, _ = r.client.AddPortMapping(inside.protocol, int(inside.number), 0, 0) // failing that, it runs out
}
