package envelope

import (
	"bytes"
	"slices"
	"testing"

	"idrelay/chain"
)

func FuzzOpen(f *testing.F) {
	for _, v := range append(vectors(f), packedVectors(f)...) {
		f.Add([]byte(v.Envelope))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		e, err := Open(group, data, Name(data))
		if err != nil || e.Partial || slices.ContainsFunc(e.Events, func(e *chain.Event) bool { return e.GroupID() != group }) {
			return
		}
		plain, again := Plain(group, data), Pack(e.Events)
		if len(again) != 1 || !bytes.HasPrefix(plain, Plain(group, again[0])) || Name(plain) != e.digest() {
			t.Fatalf("packed again as %x", again)
		}
		forwarded := relayed(t, data, 1)
		if Name(forwarded) != Name(plain) {
			t.Fatal("forwarding changed the digest")
		}
		if n := e.Trail.Len(); n < maxHops && !open(t, forwarded).Trail.Hops()[n].Verified {
			t.Fatal("the new hop record does not verify")
		}
	})
}
