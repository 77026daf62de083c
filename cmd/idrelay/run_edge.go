package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net/url"

	"github.com/spf13/pflag"

	"idrelay/node"
	"idrelay/node/edge"
)

type edgeOptions struct {
	address, url, limits, addressHeader string
	certificate                         certificateOptions
	checkSignatures                     bool

	tls *tls.Config
}

func (o *edgeOptions) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.address, "edge", "", "serve Quickring clients at `HOST:PORT`, under /v1")
	flags.StringVar(&o.url, "edge-url", "", "the `URL` at which clients reach the edge, where it differs")
	o.certificate.addFlags(flags, "edge")
	flags.StringVar(&o.limits, "edge-limits", "spec", "the Quickring rate limits: `spec|off`")
	flags.BoolVar(&o.checkSignatures, "edge-check-signatures", false, "refuse a hello whose device signature is wrong; otherwise that is only counted")
	flags.StringVar(&o.addressHeader, "edge-trust-header", "", "behind a reverse proxy, the `HEADER` that holds the client's address, such as X-Forwarded-For")
}

func (o *edgeOptions) check() error {
	parsed, err := url.Parse(o.url)
	switch {
	case o.limits != "spec" && o.limits != "off":
		return fmt.Errorf("--edge-limits is spec or off, not %q", o.limits)
	case o.address == "" && (o.url+o.addressHeader != "" || o.checkSignatures):
		return errors.New("the edge's flags need --edge HOST:PORT")
	case o.url != "" && (err != nil || parsed.Host == "" || parsed.Scheme != "ws" && parsed.Scheme != "wss"):
		return fmt.Errorf("--edge-url must be like wss://example.org/v1, not %q", o.url)
	case o.url != "" && (parsed.Path == "" || parsed.Path == "/"):
		o.url = parsed.JoinPath(edge.Path).String()
	}
	return o.certificate.check(o.address)
}

func (o *edgeOptions) open(ctx context.Context) (_ *face, err error) {
	scheme := "ws://"
	if o.tls, err = o.certificate.load(); err != nil {
		return nil, err
	} else if o.tls != nil {
		scheme = "wss://"
	}
	f, err := openFace(ctx, "edge", o.address)
	if f != nil && o.url == "" {
		o.url = scheme + f.hostPort() + edge.Path
	}
	return f, err
}

// start returns no hub if there is no edge to serve.
func (o *edgeOptions) start(n *node.Node, f *face, group string, logger *slog.Logger) (hub *edge.Hub, stop func(), err error) {
	if f == nil {
		return nil, func() {}, nil
	}
	hub, err = edge.New(n, edge.Options{
		URL: o.url, Group: group, Unlimited: o.limits == "off", AddressHeader: o.addressHeader, Logger: logger,
		CheckSignatures: o.checkSignatures, Version: shortVersion(),
	})
	if err != nil {
		return nil, nil, fmt.Errorf("the edge serves one group, and %w", err)
	}
	stopServing := f.serve(hub, o.tls, logger)
	return hub, func() { stopServing(); hub.Close() }, nil
}

// warnings says what is wrong with the edge, if there is one.
func (o *edgeOptions) warnings(hub *edge.Hub, groups int) (all []string) {
	if hub == nil {
		return nil
	}
	_, drops := hub.Stats()
	if lost := drops["edge_ephemeral_overflow"]; lost > 0 {
		all = append(all, fmt.Sprintf("%s did not reach another host, whose line could not keep up", count(lost, "ephemeral message")))
	}
	if drops["edge_value_not_stored"] > 0 {
		all = append(all, "the edge could not store a last value from another host, and keeps trying; free some disk, or have clients clear slots")
	}
	if drops["edge_address_unknown"] > 0 {
		all = append(all, fmt.Sprintf("%s came to the edge with no address in the header %s, and shared the proxy's limits; have the proxy set it, or correct --edge-trust-header",
			count(drops["edge_address_unknown"], "connection"), o.addressHeader))
	}
	if groups > 0 && hub.Group() == nil {
		all = append(all, "the edge has no group to serve; restart with --group and one that this node is a member of")
	}
	if err := hub.CheckChoice(); err != nil {
		all = append(all, "the edge will not start again by itself: "+err.Error())
	}
	return all
}
