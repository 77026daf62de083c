package line

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"idrelay/relay/internal/wire"
)

// trickle moves 1 KiB a second until it fails.
func trickle(move func([]byte) (int, error)) {
	for err := error(nil); err == nil; time.Sleep(time.Second) {
		_, err = move(make([]byte, 1<<10))
	}
}

func TestDeadlinesFollowProgress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		stream := &Timed{Carrier: near, Line: new(Line), WriteIdle: 3 * time.Second}
		if _, err := stream.Write([]byte{1}); !TimedOut(err) {
			t.Errorf("a write that nobody reads gives %v", err)
		}
		go trickle(far.Read)
		if _, err := stream.Write(make([]byte, 100<<10)); err != nil {
			t.Errorf("a write that is read slowly gives %v", err)
		}
		_ = near.Close()
		time.Sleep(time.Minute)
	})
}

func TestOnlyAPatientStreamWaitsOutACrowdAndNotForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var shared Line
		bulk, source := net.Pipe()
		go trickle(source.Write)
		go func() { _, _ = io.Copy(io.Discard, &Timed{Carrier: bulk, Line: &shared}) }()
		for patient, want := range map[bool]time.Duration{false: 10 * time.Second, true: patience} {
			silent, _ := net.Pipe()
			began := time.Now()
			_, err := (&Timed{Carrier: silent, Line: &shared, ReadIdle: 10 * time.Second, Patient: patient}).Read(make([]byte, 1))
			if !TimedOut(err) || time.Since(began) != want || shared.Quiet(2*time.Second) {
				t.Errorf("patient %v: got %v after %v", patient, err, time.Since(began))
			}
		}
		_ = bulk.Close()
		time.Sleep(time.Minute)
	})
}

func TestCreditFollowsTheRate(t *testing.T) {
	for _, perSecond := range []int{2 << 10, 32 << 10, 10 << 20} {
		r := NewReceiver(nil)
		for range 600 {
			r.take(perSecond/10, r.at.Add(100*time.Millisecond))
		}
		if r.credit < float64(perSecond) || r.credit > float64(leastWindow+2*perSecond) {
			t.Errorf("at %d B/s the sender may be %.0f B ahead", perSecond, r.credit)
		}
	}
}

type duplex struct {
	io.Reader
	io.Writer
}

func TestASenderKeepsEarlyRequestsButOnlySoMany(t *testing.T) {
	var in, out bytes.Buffer
	asker := wire.Framer{Stream: &in}
	_ = asker.WriteMessage([]byte("early"))
	in.Write(binary.BigEndian.AppendUint32(nil, grantMark|10))
	sender := NewSender(duplex{&in, &out})
	if n, err := sender.Write(make([]byte, firstCredit+11)); n != firstCredit+10 || !errors.Is(err, io.EOF) {
		t.Fatalf("wrote %d: %v", n, err)
	}
	if request, err := (&wire.Framer{Stream: sender}).ReadMessage(nil, 5); string(request) != "early" {
		t.Fatalf("read %q: %v", request, err)
	}
	for range maxEarly {
		_ = asker.WriteMessage(nil)
	}
	if _, err := sender.Write([]byte{1}); !errors.Is(err, errUnpaced) {
		t.Fatal(err)
	}
}
