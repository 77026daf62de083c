package session

import (
	"crypto/ecdh"
	"crypto/sha256"
	"testing"
	"testing/synctest"
	"time"

	"idrelay/chain"
	"idrelay/chain/vectortest"
)

type largeVector struct {
	Name     string            `json:"name"`
	Greeting vectortest.Hex    `json:"greeting"`
	Messages []abridgedMessage `json:"messages"`
}

// An abridgedMessage leaves out the middle of a long body, which its MAC pins.
type abridgedMessage struct {
	Size   int            `json:"size"`
	Begins vectortest.Hex `json:"begins"`
	MAC    vectortest.Hex `json:"mac"`
}

func TestLargeFrameVectors(t *testing.T) {
	made := []largeVector{{Name: "a watcher that asks for large frames"}, {Name: "one that does not"}}
	for i := range made {
		synctest.Test(t, func(t *testing.T) {
			w := newWriter(Options{Limits: Limits{256, 2 * time.Second}, MaxFrame: MaxLargeFrame}, x25519(filled(0xa1)), vectorSalt)
			write(t, w, "one", leastLarge, "two")
			w.Close(Closed, start)
			r := NewReceiver(id, w.Header(), Parties{member(1), member(2)}, false)
			r.large, r.newKey = i == 0, func() (*ecdh.PrivateKey, error) { return x25519(filled(0xb2)), nil }
			near, far := pipe()
			far.meddle = func(m []byte) [][]byte {
				end := len(m) - sha256.Size
				made[i].Messages = append(made[i].Messages, abridgedMessage{len(m), m[:min(end, 40)], m[end:]})
				return [][]byte{m}
			}
			go func() {
				greeting := must(ReadGreeting(far))
				made[i].Greeting = chain.Encode(greeting)
				_ = w.Serve(far, greeting, r.parties, nil)
			}()
			must(0, r.Receive(near, func() {}, func(Message) {}))
		})
	}
	vectortest.Pinned(t, "large-frames.json", made)
}
