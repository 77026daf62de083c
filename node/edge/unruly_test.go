package edge_test

import (
	"bytes"
	"crypto/ed25519"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/gobwas/ws"

	"idrelay/node/edge"
	qr "idrelay/node/edge/internal/quickring"
)

func TestAClientThatStopsReadingIsDroppedAndSlowsNobody(t *testing.T) {
	simulate(t, func(w *world) {
		s := w.site(unlimited)
		d := s.account("a")
		stalled, reader := s.dial(usualAddress, nil).agree().greet(d, nil), s.login(d)
		since := stalled.subscribe(d.feed()).ServerTimeMs
		reader.subscribe(d.feed())
		payload := strings.Repeat("x", 64<<10)
		for i := range 70 {
			if reader.publish(d.feed(), payload); i == 60 {
				w.equal("connections below 4 MiB", s.connections(), 2)
			}
			reader.hears(payload)
		}
		w.equal("connections above it", s.connections(), 1)
		w.equal("slow clients", s.drops("edge_slow_client"), 1)
		w.equal("caught up", len(s.login(d).missed(d.feed(), since)), 70)
	})
}

func TestThirtySecondsWithoutProgressDropAClient(t *testing.T) {
	simulate(t, func(w *world) {
		s := w.site()
		d := s.account("a")
		for _, read := range []int{0, 1} {
			c := s.dial(usualAddress, nil).agree().greet(d, nil)
			c.send(&qr.TPing{})
			must(io.ReadFull(c.conn, make([]byte, read)))
		}
		w.pass(29 * time.Second)
		w.equal("connections before", s.connections(), 2)
		w.pass(time.Second)
		w.equal("connections after", s.connections(), 0)
		w.equal("slow clients", s.drops("edge_slow_client"), 2)
	})
}

func TestGarbageEndsOnlyItsOwnConnection(t *testing.T) {
	simulate(t, func(w *world) {
		s := w.site()
		d := s.account("a")
		bystander := s.login(d)
		var huge bytes.Buffer
		w.check(ws.WriteHeader(&huge, ws.Header{Fin: true, OpCode: ws.OpBinary, Masked: true, Length: 1<<20 + 1}))
		half := make([]byte, 600<<10)
		for name, tc := range map[string]struct {
			raw  []byte
			code qr.ErrorCode
		}{
			"text":                  {frame(ws.OpText, true, []byte("hello")), qr.ErrorCode_MALFORMED_ENVELOPE},
			"no protobuf":           {frame(ws.OpBinary, true, []byte{255, 255}), qr.ErrorCode_MALFORMED_ENVELOPE},
			"no WebSocket":          {raw: bytes.Repeat([]byte{0x73}, 64)},
			"only a huge header":    {raw: huge.Bytes()},
			"too much in fragments": {raw: append(frame(ws.OpBinary, false, half), frame(ws.OpContinuation, true, half)...)},
		} {
			c := s.login(d)
			c.write(tc.raw)
			w.equal(name, c.answer().GetRError().GetCode(), tc.code)
			w.equal(name+" closes", c.closed(), true)
		}
		bystander.publish(d.feed(), "")
		w.pass(2 * time.Second)
		w.equal("connections", s.connections(), 1)
	})
}

func TestAStrangerCannotPileUpAnswers(t *testing.T) {
	simulate(t, func(w *world) {
		s := w.site()
		c := s.dial(usualAddress, nil).agree()
		taken, _ := c.conn.Write(bytes.Repeat(frame(ws.OpBinary, true, wrap(1, nil)), 200_000))
		if taken > 64<<10 {
			w.Fatalf("the edge took %d bytes of requests whose answers nobody read", taken)
		}
		w.equal("connections", s.connections(), 0)
	})
}

func TestARequestWhoseBodyNeverComesIsClosed(t *testing.T) {
	simulate(t, func(w *world) {
		conn := w.site().pipe(usualAddress)
		must(io.WriteString(conn, "POST /v1 HTTP/1.1\r\nHost: edge.example\r\nContent-Length: 9\r\n\r\n"))
		w.check(conn.SetReadDeadline(time.Now().Add(time.Minute)))
		_, err := io.ReadAll(conn)
		w.check(err)
	})
}

func TestACrowdOfStrangersShutsNobodyOut(t *testing.T) {
	simulate(t, func(w *world) {
		s := w.site()
		d := s.account("a")
		c, claimant := s.login(d), s.stranger()
		session := c.beginPairing()
		claimant.ok(claim(session, newKey))
		oldest := s.stranger()
		for i := range edge.MaxStrangers {
			s.dial(fmt.Sprint("198.51.100.", i/edge.StrangersPerHost), nil)
		}
		w.equal("one more from a crowded address", upgrade(s.pipe("198.51.100.0"), "/v1", "quickring.v1", nil), ws.StatusError(503))
		w.equal("the oldest made room", oldest.closed(), true)
		s.login(d)
		c.ok(approve(session, ed25519.Sign(d.key, newKey)))
		w.equal("the claimant", claimant.pairResult().Outcome, qr.PairOutcome_OUTCOME_APPROVED)
		w.pass(12 * time.Second)
		w.equal("connections", s.connections(), 3)
	})
}
