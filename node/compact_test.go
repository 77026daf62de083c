package node_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"idrelay/node"
)

func TestABlobThatCannotBeDeletedDoesNotKeepTheOthers(t *testing.T) {
	simulate(t, func(w *world) {
		m := w.found("a")
		const each = 8
		for i := range 2 * each {
			_, file, err := m.g.PublishFile(w.Context(), node.Message{Expires: time.Now().Add(time.Second)}, strings.NewReader(strings.Repeat("x", i+1)))
			if w.check(err); i%2 == 0 {
				path := m.blobPath(file.Blob)
				w.check(os.Remove(path))
				w.check(os.MkdirAll(filepath.Join(path, "in the way"), 0o700))
			}
		}
		w.pass(2 * time.Second)
		if c, err := m.Compact(w.Context()); err == nil || c.BlobsRemoved != each {
			w.Fatalf("%d blobs went: %v", c.BlobsRemoved, err)
		}
	})
}
