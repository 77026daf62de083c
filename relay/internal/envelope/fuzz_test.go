package envelope

import (
	"bytes"
	"testing"
)

func FuzzOpen(f *testing.F) {
	for _, v := range vectors(f) {
		f.Add([]byte(v.Envelope))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		e, err := Open(data, Digest(data))
		if err != nil {
			return
		}
		again := Pack(e.Events)
		if len(again) != 1 || !bytes.HasPrefix(data, again[0]) || Digest(again[0]) != Digest(data) {
			t.Fatalf("packed again as %x", again)
		}
		forwarded := relayed(t, data, 1)
		if Digest(forwarded) != Digest(data) {
			t.Fatal("forwarding changed the digest")
		}
		if n := e.Trail.Len(); n < maxHops && !open(t, forwarded).Trail.Hops()[n].Verified {
			t.Fatal("the new hop record does not verify")
		}
	})
}
