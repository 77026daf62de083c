package main

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gobwas/ws"
	"github.com/gobwas/ws/wsutil"
)

// writeCertificate leaves cert.pem and key.pem for 127.0.0.1 in dir, and returns a pool that trusts them.
func writeCertificate(t *testing.T, dir string) *x509.CertPool {
	public, private, err := ed25519.GenerateKey(nil)
	check(t, err)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	check(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	check(t, err)
	encoded := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})
	check(t, os.WriteFile(filepath.Join(dir, "cert.pem"), encoded, 0o600))
	check(t, os.WriteFile(filepath.Join(dir, "key.pem"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM(encoded)
	return pool
}

func TestEdgeServesTLS(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	// A browser offers HTTP/2 too, over which there is no upgrade.
	config := &tls.Config{RootCAs: writeCertificate(t, dir), NextProtos: []string{"h2", "http/1.1"}}
	p := keep(t)(startNode(dir, "hub", "--edge", "127.0.0.1:0", "--edge-cert", "cert.pem", "--edge-key", "key.pem"))
	var s status
	check(t, json.Unmarshal([]byte(p.stdout.String()), &s))
	if !strings.HasPrefix(s.EdgeURL, "wss://127.0.0.1:") {
		t.Fatalf("the edge is at %q", s.EdgeURL)
	}
	dialer := ws.Dialer{Protocols: []string{"quickring.v1"}, TLSConfig: config}
	if _, _, _, err := dialer.Dial(t.Context(), strings.Replace(s.EdgeURL, "wss", "ws", 1)); err == nil {
		t.Error("it serves without TLS too")
	}
	conn, _, _, err := dialer.Dial(t.Context(), s.EdgeURL)
	check(t, err)
	defer func() { _ = conn.Close() }()
	check(t, wsutil.WriteClientBinary(conn, []byte("\x08\x01\x52\x0e\x0a\x0cquickring.v1"))) // TVersion on tag 1
	answer, err := wsutil.ReadServerBinary(conn)
	if check(t, err); !strings.HasPrefix(string(answer), "\x08\x01\x5a") {
		t.Fatalf("%q is no RVersion", answer)
	}
}
