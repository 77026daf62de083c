package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"idrelay/node"
	"idrelay/node/web"
	"idrelay/relay"
)

type webOptions struct {
	address, url, addressHeader string
	certificate                 certificateOptions
	acme                        acmeOptions
}

func (o *webOptions) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.address, "web", "", "serve the page that makes a browser a member at `HOST:PORT`; port 0 picks one and keeps to it")
	flags.StringVar(&o.url, "web-url", "", "the `URL` at which browsers reach that page, where it differs")
	o.certificate.addFlags(flags, "web")
	flags.Lookup("web-cert").Usage = "serve that page over TLS, with the certificate chain in this PEM `FILE`"
	o.acme.addFlags(flags)
	flags.StringVar(&o.addressHeader, "web-trust-header", "", "behind a reverse proxy, the `HEADER` that holds the browser's address, such as X-Forwarded-For")
}

func (o *webOptions) check() error {
	o.url = strings.TrimSpace(o.url)
	switch {
	case o.address == "" && o.url+o.addressHeader+o.acme.domain+o.certificate.cert != "":
		return errors.New("the page's flags need --web HOST:PORT")
	case o.acme.domain != "" && o.certificate.cert != "":
		return errors.New("--web-domain gets a certificate, and --web-cert gives one; use one of them")
	case o.url != "" && relay.CheckPage(o.url) != nil:
		return fmt.Errorf("--web-url must be like https://chat.example.org/, in ASCII and with no ? or #, not %q", o.url)
	}
	return errors.Join(o.certificate.check(o.address), o.acme.check())
}

// A webFace is the page's port and its URL.
type webFace struct {
	keptFace
	url           string
	tls           *tls.Config
	addressHeader string
	issuer        *issuer
}

// open takes the page's port. A browser keeps its keys under the URL's origin, so a picked port is remembered.
func (o webOptions) open(ctx context.Context, home string) (f webFace, err error) {
	f.url, f.addressHeader = o.url, o.addressHeader
	if f.tls, err = o.certificate.load(); err != nil {
		return f, err
	}
	if f.keptFace, err = openKeptFace(ctx, "web", o.address, home); f.face == nil {
		return f, err
	}
	scheme, usual, host := "http", 80, f.host
	switch {
	case o.acme.domain != "":
		f.issuer = o.acme.issuer(home)
		scheme, usual, host, f.tls = "https", 443, o.acme.domain, f.issuer.config()
	case f.tls != nil:
		scheme, usual, host = "https", 443, certifiedHost(f.tls.Certificates[0].Leaf, host, f.addr().IP)
	case f.addr().IP.IsUnspecified():
		host = networkAddress()
	}
	if f.url != "" {
		return f, nil
	} else if host == "" {
		f.close()
		return f, errors.New("cannot use --web-cert: it names no host; make one that has a subject alternative name")
	}
	f.url = scheme + "://" + strings.TrimSuffix(net.JoinHostPort(host, strconv.Itoa(f.addr().Port)), ":"+strconv.Itoa(usual)) + "/"
	return f, nil
}

// networkAddress is for a URL that a phone opens, which would seldom find this machine by its name.
func networkAddress() string {
	addrs, _ := net.InterfaceAddrs()
	for _, addr := range addrs {
		if network, ok := addr.(*net.IPNet); ok && network.IP.To4() != nil && network.IP.IsGlobalUnicast() {
			return network.IP.String()
		}
	}
	return "localhost"
}

// start serves the page, if there is one to serve.
func (f webFace) start(n *node.Node, logger *slog.Logger) (warnings func() []string, stop func()) {
	if f.face == nil {
		return func() []string { return nil }, func() {}
	}
	f.remember(logger)
	handler := web.New(n, web.Options{AddressHeader: f.addressHeader})
	stop = f.serve(handler, f.tls, logger)
	if f.issuer != nil {
		stopServing, stopIssuer := stop, f.issuer.start(logger)
		stop = func() { stopIssuer(); stopServing() }
	}
	return func() (all []string) {
		if strings.HasPrefix(f.url, "http:") && !f.addr().IP.IsLoopback() {
			all = append(all, "the page is served without TLS, so anyone on the way can change its code, and it will not open offline; give --web-domain, --web-cert, or a proxy's --web-url")
		}
		if refused := handler.Refused(); refused > 0 {
			all = append(all, fmt.Sprintf("--web has refused %s since the node started, because too many were open; have a second member serve the page", count(refused, "connection")))
		}
		return append(all, f.issuer.warnings()...)
	}, stop
}
