package node_test

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"flag"
	"io"
	mathrand "math/rand/v2"
	"net"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/quic-go/quic-go"

	"idrelay/node"
)

var (
	lineRuns = flag.Uint64("line-runs", 0, "how many runs TestALongLine makes of each row")
	lineLoss = flag.Float64("line-loss", 2, "the `percent` of packets that its line loses, each way")
)

const lineRoundTrip = 100 * time.Millisecond

func (w *world) lengthenLines() {
	w.net.Degrade(lineRoundTrip/2, *lineLoss/100)
	w.net.Throttle(20_000_000, lineRoundTrip)
}

func took(work func()) time.Duration {
	began := time.Now()
	work()
	return time.Since(began)
}

// awaits is within, to the millisecond.
func (m *member) awaits(holds func() bool) {
	for began := time.Now(); !holds(); m.w.pass(time.Millisecond) {
		if time.Since(began) > 10*time.Minute {
			m.w.Fatalf("%s waits in vain\n%s", m.name, m.w.describe())
		}
	}
}

// A founding starts a node and an open or an encrypted group.
type founding func(*world, string, ...func(*node.Config)) *member

const lineBulk = 8 << 20

// rates returns, in Mbit/s, how fast some work brings lineBulk bytes of payload, and all that a host sends meanwhile.
func (w *world) rates(sender netip.Addr, work func()) []float64 {
	before := w.net.Sent(sender)
	seconds := took(work).Seconds()
	return []float64{lineBulk * 8 / 1e6 / seconds, float64(w.net.Sent(sender)-before) * 8 / 1e6 / seconds}
}

// TestALongLine prints the table of docs/performance.md. Its times are simulated, so they leave out the processor and the disk.
func TestALongLine(t *testing.T) {
	if *lineRuns == 0 {
		t.Skip("needs -line-runs")
	}
	open, encrypted := founding((*world).found), founding((*world).foundEncrypted)
	for _, row := range []struct {
		name, unit string
		measure    func(*world) []float64
	}{
		{"ticket", "round trips", open.firstMessage},
		{"ticket-encrypted", "round trips", encrypted.firstMessage},
		{"live-channel", "s", liveBacklog},
		{"new-network", "s", newNetwork},
		{"bare-stream", "Mbit/s", bareStream},
		{"catch-up", "Mbit/s", open.catchUp},
		{"catch-up-encrypted", "Mbit/s", encrypted.catchUp},
		{"file-bridged", "Mbit/s", bridgedFile},
	} {
		t.Run(row.name, func(t *testing.T) {
			columns := make([][]float64, 2)
			for seed := range *lineRuns {
				simulateSeed(t, seed, func(w *world) {
					for i, figure := range row.measure(w) {
						columns[i] = append(columns[i], figure)
					}
				})
			}
			for i, figures := range columns {
				if slices.Sort(figures); len(figures) > 0 {
					t.Logf("%s: %.3g %s%s (%.3g to %.3g)", row.name, figures[len(figures)/2], row.unit, []string{"", " sent"}[i], figures[0], figures[len(figures)-1])
				}
			}
		})
	}
}

func (found founding) firstMessage(w *world) []float64 {
	founder, joiner := found(w, "founder"), w.add("joiner", noListen)
	ticket := founder.ticket(1)
	founder.say("welcome")
	w.lengthenLines()
	return []float64{float64(took(func() {
		joiner.join(ticket).awaits(func() bool { return slices.Contains(joiner.texts(), "welcome") })
	})) / float64(lineRoundTrip)}
}

// absence returns a writer, and a member that has stopped.
func (found founding) absence(w *world) (writer, away *member) {
	writer = found(w, "writer")
	away = w.add("away", noListen).join(writer.ticket(1))
	away.awaits(away.g.MayRead)
	w.converge(time.Minute, writer, away)
	away.stop()
	return writer, away
}

// comesBackFor starts a node, and waits until it can read so many messages.
func (m *member) comesBackFor(count int) {
	m.start()
	ctx, cancel := context.WithTimeout(m.w.Context(), 10*time.Minute)
	defer cancel()
	for _, err := range m.g.Read(ctx, node.Query{Follow: true}) {
		m.w.check(err)
		if count--; count == 0 {
			return
		}
	}
}

func (found founding) catchUp(w *world) []float64 {
	const size = 256
	writer, away := found.absence(w)
	writer.burst(strings.Repeat("x", size-len("32767")), lineBulk/size)
	w.pass(time.Minute)
	w.lengthenLines()
	return w.rates(writer.ip, func() { away.comesBackFor(lineBulk / size) })
}

func liveBacklog(w *world) []float64 {
	const count = 400
	writer, away := founding((*world).found).absence(w)
	writer.goesLive(0)
	writer.burst("missed ", count)
	w.pass(time.Minute)
	w.lengthenLines()
	return []float64{took(func() { away.comesBackFor(count) }).Seconds()}
}

func bridgedFile(w *world) []float64 {
	w.lengthenLines() // first, since QUIC takes a line that grows longer for a full one
	bridge, content := w.found("bridge"), noise(lineBulk)
	sender, receiver := w.add("sender", noListen).join(bridge.ticket(1)), w.add("receiver", noListen).join(bridge.ticket(1))
	w.shape([][2]*member{{sender, bridge}, {bridge, receiver}}, sender, bridge, receiver)
	id := sender.sendFile(content, node.Message{})
	w.converge(time.Minute, sender, bridge, receiver)
	return w.rates(bridge.ip, func() { receiver.fetches(id, content) })
}

// newNetwork moves a member that its system does not tell, as behind a NAT that has been given another address.
func newNetwork(w *world) []float64 {
	w.lengthenLines()
	bridge := w.found("bridge")
	laptop := w.add("laptop", noListen).join(bridge.ticket(1))
	w.pass(time.Minute + mathrand.N(30*time.Second)) // anywhere between two heartbeats
	w.net.Renumber(laptop.ip, netip.MustParseAddr("10.9.9.9"))
	id := bridge.say("are you there?")
	return []float64{took(func() { laptop.awaits(func() bool { return laptop.has(id) }) }).Seconds()}
}

// bareStream is quic-go at its defaults, once it is connected.
func bareStream(w *world) []float64 {
	public, private, _ := ed25519.GenerateKey(nil)
	self := &x509.Certificate{DNSNames: []string{"far"}, NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, self, self, public, private)
	w.check(err)
	self, err = x509.ParseCertificate(der)
	w.check(err)
	config := &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: private}}, RootCAs: x509.NewCertPool(), ServerName: "far", NextProtos: []string{"bare"}}
	config.RootCAs.AddCert(self)

	var ends [2]*quic.Transport
	for i := range ends {
		socket, err := w.net.Host(netip.AddrFrom4([4]byte{10, 1, 0, byte(1 + i)}))(&net.UDPAddr{Port: 1})
		w.check(err)
		ends[i] = &quic.Transport{Conn: socket}
		defer func() { _, _ = ends[i].Close(), socket.Close() }()
	}
	w.lengthenLines()
	listener, err := ends[1].Listen(config, nil)
	w.check(err)
	near, err := ends[0].Dial(w.Context(), listener.Addr(), config, nil)
	w.check(err)
	far, err := listener.Accept(w.Context())
	w.check(err)
	return w.rates(netip.AddrFrom4([4]byte{10, 1, 0, 1}), func() {
		sending, err := near.OpenUniStream()
		w.check(err)
		go func() { _, _ = sending.Write(make([]byte, lineBulk)) }()
		receiving, err := far.AcceptUniStream(w.Context())
		w.check(err)
		_, err = io.CopyN(io.Discard, receiving, lineBulk)
		w.check(err)
	})
}
