package main

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// certificateOptions are the two flags that put a face behind TLS.
type certificateOptions struct {
	face, cert, key string
}

func (o *certificateOptions) addFlags(flags *pflag.FlagSet, face string) {
	o.face = face
	flags.StringVar(&o.cert, face+"-cert", "", "serve the "+face+" over TLS, with the certificate chain in this PEM `FILE`")
	flags.StringVar(&o.key, face+"-key", "", "the PEM `FILE` with that certificate's key")
}

func (o *certificateOptions) check(address string) error {
	switch {
	case (o.cert == "") != (o.key == ""):
		return fmt.Errorf("--%s-cert and --%[1]s-key go together", o.face)
	case o.cert != "" && address == "":
		return fmt.Errorf("the %s's flags need --%[1]s HOST:PORT", o.face)
	}
	return nil
}

// load returns nil if no certificate was given. It offers no HTTP/2, over which a WebSocket cannot be opened.
func (o *certificateOptions) load() (*tls.Config, error) {
	if o.cert == "" {
		return nil, nil
	}
	pair, err := tls.LoadX509KeyPair(o.cert, o.key)
	if err == nil && pair.Leaf == nil { // as GODEBUG can have it
		pair.Leaf, err = x509.ParseCertificate(pair.Certificate[0])
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use --%s-cert and --%[1]s-key: %w", o.face, err)
	}
	return &tls.Config{Certificates: []tls.Certificate{pair}, NextProtos: []string{"http/1.1"}}, nil
}

// certifiedHost returns a host that a certificate fits, or none: the given one, or else the likeliest to lead to a listener's address.
func certifiedHost(leaf *x509.Certificate, given string, listening net.IP) string {
	hosts := []string{given, listening.String()}
	if listening.IsLoopback() {
		hosts = append(hosts, "localhost")
	}
	machine, _ := os.Hostname()
	machine, _, _ = strings.Cut(machine, ".")
	var guesses, local []string
	for _, name := range leaf.DNSNames {
		if domain, wild := strings.CutPrefix(name, "*."); wild {
			guesses = append(guesses, machine+"."+domain)
		} else if strings.EqualFold(name, "localhost") {
			local = append(local, name)
		} else {
			hosts = append(hosts, name)
		}
	}
	for _, ip := range leaf.IPAddresses {
		if ip.IsLoopback() {
			local = append(local, ip.String())
		} else {
			hosts = append(hosts, ip.String())
		}
	}
	for _, host := range slices.Concat(hosts, guesses, local) {
		if leaf.VerifyHostname(host) == nil {
			return host
		}
	}
	return ""
}
