package main

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/miekg/dns"
)

// loopbackDNS answers that every name is 127.0.0.1.
func loopbackDNS(t *testing.T) string {
	conn, err := net.ListenPacket("udp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	go func() {
		_ = dns.ActivateAndServe(nil, conn, dns.HandlerFunc(func(w dns.ResponseWriter, query *dns.Msg) {
			reply := new(dns.Msg).SetReply(query)
			if q := query.Question[0]; q.Qtype == dns.TypeA {
				reply.Answer = []dns.RR{&dns.A{Hdr: dns.RR_Header{Name: q.Name, Rrtype: dns.TypeA, Class: dns.ClassINET}, A: net.IPv4(127, 0, 0, 1)}}
			}
			_ = w.WriteMsg(reply)
		}))
	}()
	return conn.LocalAddr().String()
}

// unusedPort is below those that the system hands out, so no other test's port 0 takes it meanwhile.
func unusedPort(t *testing.T, from int) int {
	for port := from + os.Getpid()%1000; port < from+2000; port++ {
		if listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			check(t, listener.Close())
			return port
		}
	}
	t.Fatal("no port is free")
	return 0
}

// fetchSoon returns a page once its server is up, and has a certificate that roots accept for name.
func fetchSoon(t *testing.T, roots *x509.CertPool, name string, port int, path string) []byte {
	t.Helper()
	client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, ServerName: name}, DisableKeepAlives: true}}
	for began := time.Now(); ; <-time.After(50 * time.Millisecond) {
		response, err := client.Get(fmt.Sprint("https://127.0.0.1:", port, path))
		if err == nil {
			defer func() { _ = response.Body.Close() }()
			body, err := io.ReadAll(response.Body)
			check(t, err)
			return body
		} else if time.Since(began) > patience {
			t.Fatal(err)
		}
	}
}

func TestACertificateComesByACME(t *testing.T) {
	if _, err := exec.LookPath("pebble"); err != nil {
		t.Skip("needs pebble")
	}
	t.Parallel()
	dir, authority, management, page := t.TempDir(), unusedPort(t, 20000), unusedPort(t, 22000), unusedPort(t, 24000)
	trusted, err := writeCertificate(dir, "127.0.0.1")
	check(t, err)
	config, _ := json.Marshal(map[string]any{"pebble": map[string]any{
		"listenAddress": fmt.Sprint("127.0.0.1:", authority), "managementListenAddress": fmt.Sprint("127.0.0.1:", management),
		"certificate": "cert.pem", "privateKey": "key.pem", "tlsPort": page, "httpPort": page,
	}})
	check(t, os.WriteFile(filepath.Join(dir, "pebble.json"), config, 0o600))
	pebble := exec.CommandContext(t.Context(), "pebble", "-config", "pebble.json", "-dnsserver", loopbackDNS(t))
	pebble.Dir, pebble.Env = dir, []string{"PEBBLE_VA_NOSLEEP=1"}
	check(t, pebble.Start())
	t.Cleanup(func() { _ = pebble.Wait() })
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(fetchSoon(t, trusted, "127.0.0.1", management, "/roots/0"))
	fetchSoon(t, trusted, "127.0.0.1", authority, "/dir")

	// The second start has no authority, and serves what the first has kept.
	for range 2 {
		p, err := startNode(dir, "bridge", "SSL_CERT_FILE=cert.pem", "--web", fmt.Sprint("127.0.0.1:", page),
			"--web-domain", "Chat.Test", "--web-acme", fmt.Sprint("https://127.0.0.1:", authority, "/dir"))
		check(t, err)
		t.Cleanup(func() {
			if _ = p.stop(syscall.SIGKILL); t.Failed() {
				t.Log(p.stderr)
			}
		})
		if url := fmt.Sprintf(`"web_url":"https://chat.test:%d/"`, page); !strings.Contains(p.stdout.String(), url) {
			t.Errorf("no %s in %s", url, p.stdout)
		}
		if body := fetchSoon(t, roots, "chat.test", page, "/"); !strings.Contains(string(body), "js/member/main.js") {
			t.Errorf("the page is %s", body)
		}
		check(t, p.stop(syscall.SIGTERM))
		_ = pebble.Process.Kill()
	}
}
