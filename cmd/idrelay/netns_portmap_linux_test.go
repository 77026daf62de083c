package main

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/xml"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"
)

func routerIsAskedForAPort(serve func(*testing.T, *namespace, netip.Addr)) func(*testing.T, *segment) {
	return func(t *testing.T, internet *segment) {
		host, router := internet.home("host", publicIP(1), "")
		serve(t, router, netip.MustParseAddr(publicIP(1)))
		guest, _ := internet.home("guest", publicIP(2), "")
		host.boot("--port-map")
		host.poll("it has the router's address", func() bool {
			return slices.ContainsFunc(host.status().Addrs, func(addr string) bool { return strings.Contains(addr, publicIP(1)+"/udp/") })
		})
		host.founds(guest.boot())
		guest.tells(host.site)
		host.diagnosed("reachability", true, "can bridge")
	}
}

// answerPackets serves a socket until the test ends.
func answerPackets(t *testing.T, socket net.PacketConn, answer func(request []byte) []byte) {
	done := make(chan struct{})
	t.Cleanup(func() { _ = socket.Close(); <-done })
	go func() {
		defer close(done)
		for request := make([]byte, 1500); ; {
			n, from, err := socket.ReadFrom(request)
			if err != nil {
				return
			}
			if reply := answer(request[:n]); reply != nil {
				_, _ = socket.WriteTo(reply, from)
			}
		}
	}()
}

func (n *namespace) forward(protocol string, outside, inside uint16) {
	if err := n.try(forwardRule(protocol, outside, inside), "nft", "-f", "-"); err != nil {
		n.t.Error(err)
	}
}

// serveNATPMP plays a router as in RFC 6886, which grants another port than the one asked for.
func serveNATPMP(t *testing.T, router *namespace, public netip.Addr) {
	const granted = 40000
	var socket net.PacketConn
	var err error
	router.enter(func() { socket, err = net.ListenPacket("udp4", routerIP+":5351") })
	check(t, err)
	answerPackets(t, socket, func(request []byte) []byte {
		head := []byte{0, 128 + request[1], 0, 0, 0, 0, 0, 1}
		if request[1] == 0 {
			return append(head, public.AsSlice()...)
		}
		router.forward(map[byte]string{1: "udp", 2: "tcp"}[request[1]], granted, binary.BigEndian.Uint16(request[4:]))
		binary.BigEndian.PutUint16(request[6:], granted)
		return append(head, request[4:]...)
	})
}

const (
	upnpService = "urn:schemas-upnp-org:service:WANIPConnection:1"
	upnpDevice  = `<root xmlns="urn:schemas-upnp-org:device-1-0"><device><serviceList><service>
		<serviceType>` + upnpService + `</serviceType><controlURL>/control</controlURL></service></serviceList></device></root>`
	// One answer serves every action, since a client reads only the fields that it expects.
	upnpAnswer = `<Envelope xmlns="http://schemas.xmlsoap.org/soap/envelope/"><Body><Response><NewRSIPAvailable>0</NewRSIPAvailable>
		<NewNATEnabled>1</NewNATEnabled><NewExternalIPAddress>%s</NewExternalIPAddress></Response></Body></Envelope>`
)

// serveUPnP plays an internet gateway device.
func serveUPnP(t *testing.T, router *namespace, public netip.Addr) {
	var searches net.PacketConn
	var listener net.Listener
	var err error
	router.enter(func() {
		var lan *net.Interface
		if lan, err = net.InterfaceByName("sw"); err == nil {
			searches, err = net.ListenMulticastUDP("udp4", lan, &net.UDPAddr{IP: net.IPv4(239, 255, 255, 250), Port: 1900})
		}
		if err == nil {
			listener, err = net.Listen("tcp4", routerIP+":0")
		}
	})
	check(t, err)
	answerPackets(t, searches, func(packet []byte) []byte {
		search, err := http.ReadRequest(bufio.NewReader(bytes.NewReader(packet)))
		if err != nil || !strings.HasSuffix(search.Header.Get("ST"), "WANConnectionDevice:1") {
			return nil
		}
		return fmt.Appendf(nil, "HTTP/1.1 200 OK\r\nST: %s\r\nUSN: uuid:1\r\nLOCATION: http://%s/\r\n\r\n", search.Header.Get("ST"), listener.Addr())
	})
	server := &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var mapping struct {
			Protocol string `xml:"Body>AddPortMapping>NewProtocol"`
			Outside  uint16 `xml:"Body>AddPortMapping>NewExternalPort"`
			Inside   uint16 `xml:"Body>AddPortMapping>NewInternalPort"`
		}
		if xml.NewDecoder(r.Body).Decode(&mapping) != nil {
			fprintf(w, "%s", upnpDevice)
			return
		}
		if mapping.Protocol != "" {
			router.forward(strings.ToLower(mapping.Protocol), mapping.Outside, mapping.Inside)
		}
		fprintf(w, upnpAnswer, public)
	})}
	t.Cleanup(func() { _ = server.Close() })
	go func() { _ = server.Serve(listener) }()
}
