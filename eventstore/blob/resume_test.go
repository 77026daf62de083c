package blob

import (
	"bytes"
	"math/rand/v2"
	"os"
	"testing"
)

func TestADownloadResumesAfterATornPiece(t *testing.T) {
	ok := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	roomy := func(uint64) error { return nil }
	content := make([]byte, 3*PieceSize+5)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	source, sink := Open(t.TempDir(), roomy), Open(t.TempDir(), roomy)
	ref, release, err := source.Add(bytes.NewReader(content))
	ok(err)
	defer release()
	file, err := source.Open(ref.Hash)
	ok(err)
	defer func() { _ = file.Close() }()
	fetch := func(from, to uint64) *Download {
		d, err := sink.Download(t.Context(), ref)
		ok(err)
		if next, _ := d.Next(); next != from {
			t.Fatalf("it resumes at piece %d, want %d", next, from)
		}
		d.UseTree(file.Tree)
		for n := from; n < to; n++ {
			piece, err := file.Piece(n, nil)
			ok(err)
			ok(d.Put(piece))
		}
		return d
	}

	fetch(0, 2).Close()
	ok(os.Truncate(sink.path(ref.Hash, partial), PieceSize+100))
	d := fetch(1, 4)
	// Windows cannot truncate a file opened with O_APPEND, though Wine can. Go refuses WriteAt on one everywhere.
	_, err = d.file.file.WriteAt(nil, 0)
	ok(err)
	ok(d.Finish())
	d.Close()

	var got bytes.Buffer
	_, err = sink.Copy(&got, ref.Hash)
	ok(err)
	if !bytes.Equal(got.Bytes(), content) {
		t.Fatal("the fetched file differs")
	}
}
