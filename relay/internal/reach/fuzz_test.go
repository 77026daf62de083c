package reach

import (
	"bytes"
	"testing"
)

func FuzzParse(f *testing.F) {
	for _, v := range vectors() {
		f.Add([]byte(v.Note))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		n, err := Parse(data)
		if err != nil {
			return
		}
		// A note may hold later fields, so it is passed on as it came.
		if !bytes.Equal(n.Bytes(), data) {
			t.Fatalf("passed on as %x", n.Bytes())
		}
		for _, neighbour := range n.Neighbours {
			if !n.Claims(neighbour) {
				t.Fatalf("%s is listed but not claimed", neighbour)
			}
		}
		own := signed(*n)
		again, err := Parse(own)
		if err != nil {
			if len(own) <= maxNote {
				t.Fatal(err)
			}
			return
		}
		if again.Verify(groupID) != nil || !bytes.Equal(signed(*again), own) {
			t.Fatalf("%x does not survive decoding and encoding", own)
		}
	})
}
