package main

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spf13/pflag"
	"golang.org/x/crypto/acme"
	"golang.org/x/crypto/acme/autocert"
	"golang.org/x/net/idna"
)

const (
	// Authorities allow about five failures an hour.
	issueRetry = 15 * time.Minute
	// renewalLate is well after renewal should have happened, for certificates of 45 days or more.
	renewalLate = 10 * 24 * time.Hour
)

type acmeOptions struct{ domain, directory string }

func (o *acmeOptions) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.domain, "web-domain", "", "get and renew a certificate for this `NAME` by ACME, agreeing to the authority's terms; its port 443 must lead to --web")
	flags.StringVar(&o.directory, "web-acme", autocert.DefaultACMEDirectory, "the directory `URL` of the authority that --web-domain asks")
}

func (o *acmeOptions) check() error {
	name, err := idna.Lookup.ToASCII(strings.TrimSuffix(strings.TrimPrefix(trim(o.domain), "https://"), "/"))
	if name = strings.TrimSuffix(name, "."); o.domain != "" && (err != nil || !strings.Contains(name, ".") || net.ParseIP(name) != nil) {
		return fmt.Errorf("--web-domain must be a DNS name such as chat.example.org, not %q", o.domain)
	}
	o.domain = name
	return nil
}

// An issuer has one domain's certificate. Only it asks the authority, so no visitor can use up the attempts that are allowed.
type issuer struct {
	manager *autocert.Manager
	domain  string
	held    atomic.Pointer[tls.Certificate]
	fault   atomic.Pointer[error]
}

// issuer keeps each authority's files apart, so that a trial's certificate is not served for a real one.
func (o acmeOptions) issuer(home string) *issuer {
	return &issuer{domain: o.domain, manager: &autocert.Manager{
		Prompt: autocert.AcceptTOS, HostPolicy: autocert.HostWhitelist(o.domain), Client: &acme.Client{DirectoryURL: o.directory},
		Cache: autocert.DirCache(filepath.Join(home, "certificates", fmt.Sprintf("%.8x", sha256.Sum256([]byte(o.directory))))),
	}}
}

func (i *issuer) config() *tls.Config {
	return &tls.Config{NextProtos: []string{"http/1.1", acme.ALPNProto}, GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		if len(hello.SupportedProtos) == 1 && hello.SupportedProtos[0] == acme.ALPNProto {
			return i.manager.GetCertificate(hello)
		}
		return i.held.Load(), nil
	}}
}

// start gets the certificate, and then takes up each that the manager has renewed.
func (i *issuer) start(logger *slog.Logger) (stop func()) {
	ctx, stop := context.WithCancel(context.Background())
	go func() { // not waited for, since the manager cannot be interrupted
		for ctx.Err() == nil {
			certificate, err := i.manager.GetCertificate(&tls.ClientHelloInfo{ServerName: i.domain, CipherSuites: []uint16{tls.TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256}})
			if i.fault.Store(&err); err == nil {
				i.held.Store(certificate)
			} else {
				logger.Warn("could not get the page's certificate", "domain", i.domain, "error", err)
			}
			select {
			case <-time.After(issueRetry):
			case <-ctx.Done():
			}
		}
	}()
	return stop
}

func (i *issuer) warnings() []string {
	if i == nil {
		return nil
	}
	const remedy = "check that the name leads to this machine, and its port 443 to --web"
	switch held, fault := i.held.Load(), i.fault.Load(); {
	case fault != nil && *fault != nil:
		return []string{fmt.Sprintf("there is no certificate for %s (%.300q), and the next try is within 15 minutes; %s", i.domain, *fault, remedy)}
	case held == nil:
		return []string{fmt.Sprintf("the certificate for %s has been asked for, and the page works once it has come", i.domain)}
	case time.Until(held.Leaf.NotAfter) < min(renewalLate, held.Leaf.NotAfter.Sub(held.Leaf.NotBefore)/4):
		return []string{fmt.Sprintf("the certificate for %s ends on %s, and has not been renewed; %s", i.domain, held.Leaf.NotAfter.Format(time.DateOnly), remedy)}
	}
	return nil
}
