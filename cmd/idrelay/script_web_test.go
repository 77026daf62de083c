package main

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

func certificateFor(hosts ...string) *x509.Certificate {
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour)}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	return template
}

// writeCertificate leaves cert.pem and key.pem for some hosts in dir, and returns a pool that trusts them.
func writeCertificate(dir string, hosts ...string) (*x509.CertPool, error) {
	public, private, _ := ed25519.GenerateKey(nil)
	template := certificateFor(hosts...)
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	key, failure := x509.MarshalPKCS8PrivateKey(private)
	encoded, pool := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), x509.NewCertPool()
	pool.AppendCertsFromPEM(encoded)
	return pool, errors.Join(err, failure, os.WriteFile(filepath.Join(dir, "cert.pem"), encoded, 0o600),
		os.WriteFile(filepath.Join(dir, "key.pem"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
}

func cmdCertify(ts *testscript.TestScript, hosts []string) {
	must(writeCertificate(ts.MkAbs("."), hosts...))(ts)
}

// cmdBrowse takes every host for 127.0.0.1, so that no name is looked up.
func cmdBrowse(ts *testscript.TestScript, args []string) {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(ts.ReadFile("cert.pem")))
	request := must(http.NewRequestWithContext(context.Background(), http.MethodGet, args[0], nil))(ts)
	transport := &http.Transport{
		TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true,
		DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, net.JoinHostPort("127.0.0.1", request.URL.Port()))
		},
	}
	response, err := transport.RoundTrip(request)
	ts.Check(err)
	ts.Check(response.Body.Close())
	_, _ = fmt.Fprintln(ts.Stdout(), response.Status)
}
