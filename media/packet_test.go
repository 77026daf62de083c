package media

import (
	"bytes"
	"errors"
	"testing"
)

func testKey(epoch uint32) *epochKey {
	return (&epochKey{Stay: 1, Epoch: epoch, Secret: [32]byte{byte(epoch)}}).ready()
}

func TestAlteredAndReplayedPacketsAreDropped(t *testing.T) {
	var o opener
	o.addKey(testKey(1))
	sealed := testKey(1).seal(senderID{9}, 3, 7, []byte("audio"))
	for bit := 8 * atSender; bit < 8*len(sealed); bit++ {
		altered := packet(bytes.Clone(sealed))
		if altered[bit/8] ^= 1 << (bit % 8); !altered.wellFormed() {
			continue
		}
		if _, err := o.open(altered); err == nil {
			t.Fatalf("it opens with bit %d changed", bit)
		}
	}
	if payload, err := o.open(sealed); err != nil || string(payload) != "audio" || bytes.Contains(sealed, payload) {
		t.Fatalf("got %q, %v", payload, err)
	}
	o.addKey(testKey(1)) // as after a reconnect
	if _, err := o.open(sealed); !errors.Is(err, errReplayed) {
		t.Fatalf("a replay: %v", err)
	}
	if _, err := o.open(testKey(2).seal(senderID{9}, 3, 8, nil)); !errors.Is(err, errNoKey) {
		t.Fatalf("a later key: %v", err)
	}
}

func TestLossesAreCountedForEachTrack(t *testing.T) {
	var o opener
	o.addKey(testKey(1))
	expect := func(track uint8, seq, lost uint64) {
		t.Helper()
		if _, err := o.open(testKey(1).seal(senderID{}, track, seq, nil)); err != nil || o.lost != lost {
			t.Fatalf("track %d, seq %d: %d lost, %v", track, seq, o.lost, err)
		}
	}
	expect(0, 100, 0)
	expect(1, 5, 0)
	expect(0, 103, 2)
	expect(0, 101, 1)
	expect(0, 99, 1)
	o.pause(1 << 1)
	expect(0, 500, 1)
	expect(1, 7, 2)
}

func TestAFullQueueDropsItsOldest(t *testing.T) {
	q := make(queue[int], 2)
	if q.push(1) || q.push(2) || !q.push(3) || <-q != 2 || <-q != 3 {
		t.Fatal("it kept the wrong ones")
	}
}

func FuzzPacket(f *testing.F) {
	genuine := testKey(1).seal(senderID{9}, 3, 7, []byte("audio"))
	f.Add([]byte(genuine))
	f.Add([]byte(genuine[:headSize]))
	f.Fuzz(func(t *testing.T, data []byte) {
		var o opener
		o.addKey(testKey(1))
		if p := packet(data); p.wellFormed() {
			if _, err := o.open(p); err == nil && !bytes.Equal(p[atSender:], genuine[atSender:]) {
				t.Fatal("a packet was forged")
			}
		}
	})
}
