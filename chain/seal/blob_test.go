package seal

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"
	"testing"
	"testing/iotest"

	"idrelay/chain/vectortest"
)

var blobSecret = Secret{1}

func counting(size int) []byte {
	content := make([]byte, size)
	for i := range content {
		content[i] = byte(i % 251)
	}
	return content
}

// openBlob writes a blob in parts of a size.
func openBlob(s Secret, blob []byte, part int) ([]byte, error) {
	var content bytes.Buffer
	w, err := s.OpenBlob(&content, uint64(len(blob)))
	for bytes := range slices.Chunk(blob, part) {
		if err == nil {
			_, err = w.Write(bytes)
		}
	}
	return content.Bytes(), err
}

func TestABlobIsTheSameHoweverItIsRead(t *testing.T) {
	for _, size := range []int{0, 1, plainPiece - 1, plainPiece, plainPiece + 1, 2 * plainPiece, 2*plainPiece + 1} {
		content := counting(size)
		blob := blobSecret.SealBytes(content)
		if BlobSize(uint64(size)) != uint64(len(blob)) || ContentSize(uint64(len(blob))) != uint64(size) {
			t.Errorf("%d bytes became %d", size, len(blob))
		}
		for _, wrap := range []func(io.Reader) io.Reader{iotest.OneByteReader, iotest.HalfReader, iotest.DataErrReader} {
			if streamed, err := io.ReadAll(blobSecret.SealBlob(wrap(bytes.NewReader(content)))); err != nil || !bytes.Equal(streamed, blob) {
				t.Errorf("%d bytes stream as %d others: %v", size, len(streamed), err)
			}
		}
		for _, part := range []int{7, sealedPiece, 1 << 20} {
			if opened, err := openBlob(blobSecret, blob, part); err != nil || !bytes.Equal(opened, content) {
				t.Errorf("%d bytes open as %d others: %v", size, len(opened), err)
			}
		}
	}
}

func TestContentThatBreaksOffIsNotSealedAsWhole(t *testing.T) {
	for _, failure := range []error{io.ErrUnexpectedEOF, fmt.Errorf("the client went away: %w", io.EOF)} {
		_, err := io.ReadAll(blobSecret.SealBlob(io.MultiReader(bytes.NewReader(counting(100)), iotest.ErrReader(failure))))
		if !errors.Is(err, failure) {
			t.Errorf("got %v, want %v", err, failure)
		}
	}
}

func TestPiecesCannotBeCutOffOrSwapped(t *testing.T) {
	blob := blobSecret.SealBytes(counting(3 * plainPiece))
	piece := func(n int) []byte { return blob[blobHead+n*sealedPiece:][:sealedPiece] }
	for name, pieces := range map[string][]byte{
		"cut off":  slices.Concat(piece(0), piece(1)),
		"swapped":  slices.Concat(piece(1), piece(0), piece(2)),
		"extended": slices.Concat(piece(0), piece(1), piece(2), piece(2)),
	} {
		if _, err := openBlob(blobSecret, slices.Concat(blob[:blobHead], pieces), 1000); !errors.Is(err, ErrShut) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

type blobVector struct {
	Name    string `json:"name"`
	Refusal string `json:"refusal,omitempty"`
	// A long blob is given by its length and its SHA-256.
	Content int            `json:"content"`
	Blob    vectortest.Hex `json:"blob,omitempty"`
	Size    int            `json:"size,omitempty"`
	SHA256  vectortest.Hex `json:"sha256,omitempty"`
}

func blobVectors() []blobVector {
	short := blobSecret.SealBytes(counting(5))
	flipped := func(at int) []byte { return slices.Concat(short[:at], []byte{short[at] ^ 3}, short[at+1:]) }
	vectors := []blobVector{
		{Name: "empty", Blob: blobSecret.SealBytes(nil)},
		{Name: "five bytes", Content: 5, Blob: short},
		{Name: "version 2", Refusal: "does not open", Blob: flipped(0)},
		{Name: "another secret's commitment", Refusal: "does not open", Blob: flipped(1)},
		{Name: "a changed piece", Refusal: "does not open", Blob: flipped(blobHead)},
		{Name: "no piece", Refusal: "does not open", Blob: short[:blobHead]},
	}
	for _, size := range []int{plainPiece, plainPiece + 1} {
		blob := blobSecret.SealBytes(counting(size))
		sum := sha256.Sum256(blob)
		vectors = append(vectors, blobVector{Name: fmt.Sprint(size, " bytes"), Content: size, Size: len(blob), SHA256: sum[:]})
	}
	return vectors
}

func TestBlobVectors(t *testing.T) {
	for _, v := range vectortest.Pinned(t, "sealed-blobs.json", blobVectors()) {
		if v.Blob == nil {
			continue
		}
		if content, err := openBlob(blobSecret, v.Blob, 16); (err != nil) != (v.Refusal != "") || err == nil && !bytes.Equal(content, counting(v.Content)) {
			t.Errorf("%s: %x, %v", v.Name, content, err)
		}
	}
}

func FuzzOpenBlob(f *testing.F) {
	for _, v := range blobVectors() {
		f.Add([]byte(v.Blob), uint8(3))
	}
	f.Fuzz(func(t *testing.T, blob []byte, part uint8) {
		if content, err := openBlob(blobSecret, blob, 1+int(part)); err == nil && !bytes.Equal(blobSecret.SealBytes(content), blob) {
			t.Fatalf("a second blob for %x", content)
		}
		if content, err := openBlob(blobSecret, blobSecret.SealBytes(blob), 1+int(part)); err != nil || !bytes.Equal(content, blob) {
			t.Fatalf("came back as %x: %v", content, err)
		}
	})
}
