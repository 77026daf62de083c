package blob

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"

	"lukechampine.com/blake3"

	"idrelay/chain"
	"idrelay/eventstore/durable"
)

// A file takes a whole block of the disk, which is forty times a lone chat message. So small audit blobs
// share packs, one for the first three digits of a hash. A pack is replaced whole, and holds for each blob
//
//	hash | size (2 bytes) | content
const (
	maxPacked  = 2 << 10
	packedHead = len(chain.ID{}) + 2
	packEnding = ".pack"
	blockSize  = 4 << 10
)

// Footprint returns how much of the disk a blob takes, once Keep or a download has stored it.
func Footprint(size uint64) uint64 {
	if size <= maxPacked {
		return size + uint64(packedHead)
	}
	blocks := func(size uint64) uint64 { return (size + blockSize - 1) / blockSize * blockSize }
	if size > PieceSize {
		return blocks(size) + blocks(uint64(TreeSize(size)))
	}
	return blocks(size)
}

// Keep is Add for an audit blob.
func (s *Store) Keep(content []byte) (ref chain.BlobRef, release func(), err error) {
	if len(content) > maxPacked {
		return s.Add(bytes.NewReader(content))
	}
	ref = chain.BlobRef{Hash: blake3.Sum256(content), Size: uint64(len(content))}
	release = s.hold(ref.Hash)
	if err = s.prepare(); err == nil {
		_, err = s.repack(ref.Hash, appendPacked(nil, ref.Hash, content))
	}
	if err != nil {
		release()
		return ref, nil, err
	}
	return ref, release, nil
}

func (s *Store) packOf(hash chain.ID) string {
	return filepath.Join(s.dir, hash.String()[:3]+packEnding)
}

func appendPacked(pack []byte, hash chain.ID, content []byte) []byte {
	return append(binary.BigEndian.AppendUint16(append(pack, hash[:]...), uint16(len(content))), content...)
}

func blobsIn(pack []byte) iter.Seq2[chain.ID, []byte] {
	return func(yield func(chain.ID, []byte) bool) {
		for len(pack) >= packedHead {
			end := min(packedHead+int(binary.BigEndian.Uint16(pack[packedHead-2:])), len(pack))
			if !yield(chain.ID(pack), pack[packedHead:end]) {
				return
			}
			pack = pack[end:]
		}
	}
}

func readPack(path string) ([]byte, error) {
	pack, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return pack, err
}

// unpack returns a packed blob, unchecked, or ErrMissing.
func (s *Store) unpack(hash chain.ID) ([]byte, error) {
	lock := &s.packs[int(hash[0])%len(s.packs)]
	lock.RLock() // Windows cannot replace a file that is being read
	defer lock.RUnlock()
	pack, err := readPack(s.packOf(hash))
	if err != nil {
		return nil, err
	}
	for other, content := range blobsIn(pack) {
		if other == hash {
			return content, nil
		}
	}
	return nil, ErrMissing
}

// repack puts an entry, which may be empty, in the place of a hash's. It returns the entry that was there.
func (s *Store) repack(hash chain.ID, entry []byte) (old []byte, err error) {
	lock, path := &s.packs[int(hash[0])%len(s.packs)], s.packOf(hash)
	lock.Lock()
	defer lock.Unlock()
	pack, err := readPack(path)
	if err != nil {
		return nil, err
	}
	fresh := slices.Clone(entry)
	for other, content := range blobsIn(pack) {
		if other == hash {
			old = appendPacked(nil, hash, content)
		} else {
			fresh = appendPacked(fresh, other, content)
		}
	}
	switch {
	case bytes.Equal(old, entry):
		return old, nil
	case len(fresh) == 0:
		return old, os.Remove(path)
	}
	return old, durable.WriteFile(path, fresh)
}

func (s *Store) eachPacked(name string, visit func(chain.ID) error) error {
	pack, err := readPack(filepath.Join(s.dir, name))
	for hash := range blobsIn(pack) {
		if err == nil && filepath.Base(s.packOf(hash)) == name {
			err = visit(hash)
		}
	}
	return err
}
