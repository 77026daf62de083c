package blob

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"testing"

	"lukechampine.com/blake3"

	"idrelay/chain"
)

func TestSmallBlobsShareAPackAndGoOneByOne(t *testing.T) {
	s := Open(t.TempDir(), func(uint64) error { return nil })
	var contents [][]byte
	var hashes []chain.ID
	for i := 0; len(contents) < 3; i++ {
		content := fmt.Append(nil, "message ", i)
		if hash := blake3.Sum256(content); hash[0] == 0 && hash[1] < 16 {
			_, release, err := s.Keep(content)
			if err != nil {
				t.Fatal(err)
			}
			release()
			contents, hashes = append(contents, content), append(hashes, hash)
		}
	}
	removed, freed, err := s.RemoveUnless(hashes[0], func() (bool, error) { return false, nil })
	if !removed || freed != Footprint(uint64(len(contents[0]))) || err != nil {
		t.Fatalf("removed %v, freed %d: %v", removed, freed, err)
	}
	pack, _ := os.ReadFile(s.packOf(hashes[0]))
	left := 0
	_ = s.Each(func(chain.ID) error { left++; return nil })
	if files, _ := os.ReadDir(s.dir); len(files) != 1 || left != 2 || bytes.Contains(pack, contents[0]) || s.Has(hashes[0]) {
		t.Fatalf("%d blobs are left, in %d files", left, len(files))
	}

	if err := os.WriteFile(s.packOf(hashes[1]), bytes.Replace(pack, contents[1], bytes.ToUpper(contents[1]), 1), 0o600); err != nil {
		t.Fatal(err)
	}
	var sound bytes.Buffer
	_, damage := s.Copy(io.Discard, hashes[1])
	if _, err := s.Copy(&sound, hashes[2]); err != nil || !bytes.Equal(sound.Bytes(), contents[2]) || !errors.Is(damage, ErrCorrupt) {
		t.Fatalf("the damaged one gives %v, and its neighbour %v", damage, err)
	}
}
