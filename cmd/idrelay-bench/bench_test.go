package main

import (
	"os"
	"slices"
	"strings"
	"testing"
)

func TestMain(m *testing.M) {
	if role := os.Getenv(childVariable); role != "" {
		runChild(role)
		return
	}
	m.Run()
}

func TestEverySystemDeliversItsLoad(t *testing.T) {
	for name, open := range map[string]system{
		"chained": chained(3), "gossipsub": gossipsub(3), "live": live(bridged), "stream": bareStream, "nats": natsCore,
		"jetstream": jetStream(1, inFlight), "edge": edgeHub(3), "centrifuge": centrifugeHub(3),
	} {
		if err := perform(t.Context(), func(s *stage) { load{size: frameSize, count: 100, window: 16}.throughput(open)(s) }); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestASystemThatRepeatsOrAltersGetsNoFigure(t *testing.T) {
	for want, deliver := range map[string]func(got func([]byte), payload []byte){
		"twice":   func(got func([]byte), payload []byte) { got(payload); got(payload) },
		"altered": func(got func([]byte), payload []byte) { got(payload[1:]) },
	} {
		err := perform(t.Context(), func(s *stage) {
			load{size: frameSize, count: 8, window: 4}.throughput(func(_ *stage, newReceiver func() func([]byte)) func([]byte) {
				got := newReceiver()
				return func(payload []byte) { deliver(got, payload) }
			})(s)
		})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestContestsGiveAFigureForEachRow(t *testing.T) {
	err := perform(t.Context(), func(s *stage) {
		for _, c := range []contest{catchUp(2000), blobTransfer(1 << 20), idleConnections(500), longHistory(10, 100), spread(3, 0, 0), encryptedCatchUp(500), keyChange(3),
			lookups(20, 200), encryptedGrep(50_000)} {
			if results := c.hold(s, 1); len(results) != len(c.rows) || slices.ContainsFunc(results, func(r result) bool { return r.Ours <= 0 || r.Ratio == nil || *r.Ratio <= 0 }) {
				t.Errorf("got %+v", results)
			}
		}
	})
	if err != nil {
		t.Fatal(err)
	}
}
