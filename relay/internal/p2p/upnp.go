//go:build !js

package p2p

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/huin/goupnp"
	igd "github.com/huin/goupnp/dcps/internetgateway2"
	"github.com/huin/goupnp/soap"
)

const (
	upnpSearchTime = 6 * time.Second
	maxUPnPRouters = 4
	upnpTries      = 4
)

// Routers differ in which of these they answer to.
var upnpTargets = []string{igd.URN_WANConnectionDevice_1, igd.URN_WANConnectionDevice_2, "urn:schemas-upnp-org:device:InternetGatewayDevice:1"}

// A upnpService is what the versions of WANIPConnection and WANPPPConnection have in common.
type upnpService interface {
	GetExternalIPAddressCtx(context.Context) (string, error)
	AddPortMappingCtx(ctx context.Context, remote string, outside uint16, protocol string, inside uint16, client string, enabled bool, name string, seconds uint32) error
	DeletePortMappingCtx(ctx context.Context, remote string, outside uint16, protocol string) error
}

// A upnpRouter is an internet gateway device.
type upnpRouter struct {
	service upnpService
	ip      netip.Addr
}

// findUPnP searches the local network. The machine's own gateway comes first.
func findUPnP(ctx context.Context, gateway netip.Addr) []upnpRouter {
	ctx, cancel := context.WithTimeout(ctx, upnpSearchTime)
	defer cancel()
	found := make([][]goupnp.MaybeRootDevice, len(upnpTargets))
	var searches sync.WaitGroup
	for i, target := range upnpTargets {
		searches.Go(func() { found[i], _ = goupnp.DiscoverDevicesCtx(ctx, target) }) // it fails while there is no network
	}
	searches.Wait()
	var own, others []upnpRouter
	seen := map[string]bool{}
	for _, device := range slices.Concat(found...) {
		if device.Root == nil || seen[device.Location.String()] {
			continue
		}
		seen[device.Location.String()] = true
		ip, _ := netip.ParseAddr(device.Location.Hostname())
		for _, service := range slices.Concat(
			asServices(igd.NewWANIPConnection2ClientsFromRootDevice(device.Root, device.Location)),
			asServices(igd.NewWANIPConnection1ClientsFromRootDevice(device.Root, device.Location)),
			asServices(igd.NewWANPPPConnection1ClientsFromRootDevice(device.Root, device.Location)),
		) {
			if !ip.IsValid() || ip == gateway {
				own = append(own, upnpRouter{service, gateway})
			} else {
				others = append(others, upnpRouter{service, ip})
			}
		}
	}
	all := slices.Concat(own, others)
	return all[:min(len(all), maxUPnPRouters)]
}

// asServices ignores the error, which says that a device has no service of that kind.
func asServices[S upnpService](clients []S, _ error) (services []upnpService) {
	for _, client := range clients {
		services = append(services, client)
	}
	return services
}

func (upnpRouter) protocol() string { return "UPnP" }

// upnpCode returns the code with which a router refused, or 0.
func upnpCode(err error) int {
	if fault, ok := errors.AsType[*soap.SOAPFaultError](err); ok {
		return fault.Detail.UPnPError.Errorcode
	}
	return 0
}

func upnpError(err error) error {
	if code := upnpCode(err); code != 0 {
		return refusal{fmt.Errorf("the router answered UPnP with error %d", code)}
	}
	return errNoAnswer
}

func (r upnpRouter) outsideIP(ctx context.Context) (netip.Addr, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*routerPatience)
	defer cancel()
	text, err := r.service.GetExternalIPAddressCtx(ctx)
	if err != nil {
		return netip.Addr{}, upnpError(err)
	}
	ip, _ := netip.ParseAddr(strings.TrimSpace(text)) // it is empty while the router is offline
	return ip, nil
}

// forward must itself pick another port if the wish is taken. UPnP does not tell what lifetime it grants.
func (r upnpRouter) forward(ctx context.Context, inside port, wish uint16) (_ uint16, _ time.Duration, err error) {
	ctx, cancel := context.WithTimeout(ctx, 2*routerPatience)
	defer cancel()
	client := sourceFor(r.ip).String()
	add := func(life time.Duration) error {
		return r.service.AddPortMappingCtx(ctx, "", wish, strings.ToUpper(inside.protocol), inside.number, client, true, "idrelay", uint32(life/time.Second))
	}
	for range upnpTries {
		// Not every router that has only permanent leases says so.
		if err = add(mappingLife); upnpCode(err) != 0 {
			err = add(0)
		}
		if err == nil {
			return wish, mappingLife, nil
		} else if upnpCode(err) == 0 {
			break
		}
		wish = 10000 + rand.N[uint16](50000)
	}
	return 0, 0, upnpError(err)
}

func (r upnpRouter) release(ctx context.Context, inside port, outside uint16) {
	_ = r.service.DeletePortMappingCtx(ctx, "", outside, strings.ToUpper(inside.protocol)) // there is nobody to tell
}
