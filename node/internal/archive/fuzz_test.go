package archive

import (
	"bytes"
	"testing"

	"idrelay/chain"
)

func FuzzRead(f *testing.F) {
	for _, v := range exportVectors(f) {
		f.Add([]byte(v.File))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		events, err := read(bytes.NewReader(file))
		if _, n, verifyErr := verify(file); verifyErr == nil && (err != nil || n != uint64(len(events))) {
			t.Fatalf("verified %d events, but read %d: %v", n, len(events), err)
		}
		for _, e := range events {
			if !bytes.Contains(file, chain.Append(nil, e)) {
				t.Fatalf("event %s is not in the file as it encodes", e.ID)
			}
		}
	})
}

// FuzzFrame gets past the checksum, which stops nearly all changes to a file.
func FuzzFrame(f *testing.F) {
	f.Add(chain.Append(nil, history(f)[:4]...))
	f.Fuzz(func(t *testing.T, records []byte) {
		var file bytes.Buffer
		if err := Write(&file, Group, func(add func([]byte) error) error { return add(records) }); err != nil {
			t.Fatal(err)
		}
		if events, err := read(bytes.NewReader(file.Bytes())); err == nil && !bytes.Equal(chain.Append(nil, events...), records) {
			t.Fatalf("encoded again as %x", chain.Append(nil, events...))
		}
		if _, n, err := verify(file.Bytes()); err == nil && n == 0 {
			t.Fatal("a history with no genesis")
		}
	})
}
