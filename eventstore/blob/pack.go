package blob

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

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
	if _, spoiled := s.spoiled.LoadAndDelete(ref.Hash); spoiled && err == nil {
		err = removeIfThere(s.path(ref.Hash, whole)) // it would hide the good copy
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

// entryAt returns the entry that the rest of a pack begins with, going by its size alone, or nil.
func entryAt(pack []byte) []byte {
	if len(pack) >= packedHead {
		if size := int(binary.BigEndian.Uint16(pack[packedHead-2:])); size <= maxPacked && packedHead+size <= len(pack) {
			return pack[:packedHead+size]
		}
	}
	return nil
}

func isSound(entry []byte) bool {
	return entry != nil && blake3.Sum256(entry[packedHead:]) == chain.ID(entry)
}

// portionsOf splits a pack into its sound entries and the damage between them, so that a wrong size costs one entry only.
func portionsOf(pack []byte) iter.Seq2[[]byte, bool] {
	return func(yield func(portion []byte, sound bool) bool) {
		for len(pack) > 0 {
			portion := entryAt(pack)
			sound := isSound(portion)
			if !sound {
				end := 1
				for end < len(pack) && !isSound(entryAt(pack[end:])) {
					end++
				}
				portion = pack[:end]
			}
			if pack = pack[len(portion):]; !yield(portion, sound) {
				return
			}
		}
	}
}

func removeIfThere(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func readPack(path string) ([]byte, error) {
	pack, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.EIO) { // what could be read is kept, and the rest is lost
		return pack, nil
	}
	return pack, err
}

// unpack returns a packed blob, or ErrCorrupt, or ErrMissing.
func (s *Store) unpack(hash chain.ID) ([]byte, error) {
	lock := &s.packs[int(hash[0])%len(s.packs)]
	lock.RLock() // Windows cannot replace a file that is being read
	defer lock.RUnlock()
	pack, err := readPack(s.packOf(hash))
	if err != nil {
		return nil, err
	}
	at := bytes.Index(pack, hash[:])
	if at < 0 {
		return nil, ErrMissing
	}
	if entry := entryAt(pack[at:]); isSound(entry) {
		return entry[packedHead:], nil
	}
	err = ErrMissing // the hash may only be in another blob's content
	for portion, sound := range portionsOf(pack) {
		if its := bytes.HasPrefix(portion, hash[:]); its && sound {
			return portion[packedHead:], nil
		} else if its {
			err = ErrCorrupt
		}
	}
	return nil, err
}

// repack puts an entry, which may be empty, in the place of a hash's, and drops what is damaged. It returns the size of all that it took out.
func (s *Store) repack(hash chain.ID, entry []byte) (dropped uint64, err error) {
	lock, path := &s.packs[int(hash[0])%len(s.packs)], s.packOf(hash)
	lock.Lock()
	defer lock.Unlock()
	pack, err := readPack(path)
	if err != nil {
		return 0, err
	}
	fresh, old := slices.Clone(entry), []byte(nil)
	for portion, sound := range portionsOf(pack) {
		if sound && chain.ID(portion) != hash {
			fresh = append(fresh, portion...)
		} else {
			old = append(old, portion...)
		}
	}
	switch {
	case bytes.Equal(old, entry):
	case len(fresh) == 0:
		err = os.Remove(path)
	default:
		err = durable.WriteFile(path, fresh)
	}
	return uint64(len(old)), err
}

// eachPacked gives a damaged portion a hash that leads to its pack, so that removing that deletes it.
func (s *Store) eachPacked(name string, visit func(chain.ID) error) error {
	digits, invalid := hex.DecodeString(strings.TrimSuffix(name, packEnding) + "0")
	if invalid != nil || len(digits) != 2 {
		return nil //nolint:nilerr // the file is not the store's
	}
	pack, err := readPack(filepath.Join(s.dir, name))
	for portion := range portionsOf(pack) {
		var hash chain.ID
		copy(hash[:], portion)
		if hash[0], hash[1] = digits[0], digits[1]|hash[1]&0xf; err == nil {
			err = visit(hash)
		}
	}
	return err
}
