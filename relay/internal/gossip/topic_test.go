//go:build !js

package gossip

import (
	"bytes"
	"context"
	"io"
	"net"
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	pb "github.com/libp2p/go-libp2p-pubsub/pb"
	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/peerstore"
	"github.com/libp2p/go-libp2p/p2p/host/peerstore/pstoremem"
	"google.golang.org/protobuf/encoding/protodelim"

	"idrelay/chain"
)

// These tests pin what the router does but does not document.

type bareHost struct {
	host.Host
	store peerstore.Peerstore
}

func (bareHost) ID() peer.ID                      { return "self" }
func (h bareHost) Peerstore() peerstore.Peerstore { return h.store }

// A wiretap is the far end of a link, which keeps all that the router sends there.
type wiretap struct {
	net.Conn
	mu    sync.Mutex
	heard string
}

func (w *wiretap) ReadByte() (byte, error) {
	var b [1]byte
	_, err := io.ReadFull(w.Conn, b[:])
	return b[0], err
}

func (w *wiretap) listen() {
	for rpc := new(pb.RPC); protodelim.UnmarshalFrom(w, rpc) == nil; {
		w.mu.Lock()
		if rpc.Control != nil {
			w.heard += "control;"
		}
		for _, m := range rpc.Publish {
			w.heard += string(m.Data) + ";"
		}
		w.mu.Unlock()
	}
}

func (w *wiretap) send(t *testing.T, rpc *pb.RPC) {
	if _, err := protodelim.MarshalTo(w, rpc); err != nil {
		t.Fatal(err)
	}
	synctest.Wait()
}

// linked returns a topic with links to members whose keys are letters.
func linked(t *testing.T, gate Gate, members string) (*Topic, map[rune]*wiretap) {
	store, err := pstoremem.NewPeerstore()
	if err != nil {
		t.Fatal(err)
	}
	var running sync.WaitGroup
	t.Cleanup(func() {
		running.Wait()
		_ = store.Close()
		time.Sleep(time.Minute) // for the router's own timers
	})
	topic, err := Open(t.Context(), bareHost{store: store}, "topic", gate, func(string) {})
	if err != nil {
		t.Fatal(err)
	}
	taps := map[rune]*wiretap{}
	for _, member := range members {
		near, far := net.Pipe()
		context.AfterFunc(t.Context(), func() { _ = near.Close() })
		taps[member] = &wiretap{Conn: far}
		running.Go(taps[member].listen)
		running.Go(func() { _ = topic.Carry(t.Context(), chain.Key{byte(member)}, near, func() {}) })
		taps[member].send(t, &pb.RPC{Subscriptions: []*pb.RPC_SubOpts{{Subscribe: new(true), Topicid: new("topic")}}})
	}
	return topic, taps
}

func TestEachEnvelopeGoesAsTheGateLeftItAndOnlyToThoseItNamed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		topic, taps := linked(t, func(_ chain.Key, data []byte, _ chain.ID) (forward []byte, to []chain.Key) {
			for _, member := range data {
				to = append(to, chain.Key{member})
			}
			return bytes.ToUpper(data), to
		}, "abcdefgh")
		var burst pb.RPC
		for _, to := range []string{"b", "cd", "z", "ad", "bc"} {
			burst.Publish = append(burst.Publish, &pb.Message{Topic: new("topic"), Data: []byte(to)})
		}
		taps['a'].send(t, &burst)
		time.Sleep(10 * time.Minute) // the router's heartbeats must not make a mesh of those who were left out
		if err := topic.Publish(t.Context(), []byte("own")); err != nil {
			t.Fatal(err)
		}
		synctest.Wait()
		for member, tap := range taps {
			if want := map[rune]string{'b': "B;BC;", 'c': "CD;BC;", 'd': "CD;AD;"}[member] + "own;"; tap.heard != want {
				t.Errorf("%c heard %q, want %q", member, tap.heard, want)
			}
		}
	})
}

func TestTheRouterKeepsNoEnvelopeButTheLatest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		topic, _ := linked(t, nil, "a")
		var sent []weak.Pointer[byte]
		for n := range byte(10) {
			data := bytes.Repeat([]byte{n + 1}, 1000)
			if sent = append(sent, weak.Make(&data[0])); topic.Publish(t.Context(), data) != nil {
				t.Fatal("it was not published")
			}
			synctest.Wait()
		}
		runtime.GC()
		for n, data := range sent[:len(sent)-1] {
			if data.Value() != nil {
				t.Errorf("envelope %d is still held", n)
			}
		}
	})
}
