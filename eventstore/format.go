package eventstore

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"

	"idrelay/eventstore/durable"
)

// FormatVersion is the version of the on-disk layout that this package writes.
const FormatVersion = 1

const formatLine = "idrelay store format %d\n"

// checkFormat runs before Badger opens, so a store from a later version is
// left exactly as it was.
func checkFormat(dir string) error {
	path := filepath.Join(dir, "FORMAT")
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return durable.WriteFile(path, fmt.Appendf(nil, formatLine, FormatVersion))
	}
	if err != nil {
		return err
	}
	var version int
	if _, err := fmt.Sscanf(string(text), formatLine, &version); err != nil {
		return fmt.Errorf("%w: %s does not name a format", ErrDamaged, path)
	}
	if version != FormatVersion {
		return fmt.Errorf("the store in %s has format %d, from a newer idrelay than this one (format %d); upgrade idrelay",
			dir, version, FormatVersion)
	}
	return nil
}

// Every key but a group's own is: group number (4 bytes), table, then as noted.
// Numbers are big-endian, so keys sort as they do. The log sorts first in its
// group: the keys of recent commits then span none of the older runs, which
// Badger would otherwise write again at each compaction.
const (
	tableGroups    = 'g' // group ID → group number
	tableLog       = 'L' // last cursor → run
	tableActs      = 'a' // cursor → actRecord
	tableBranches  = 'b' // branch → branch
	tableLapsed    = 'e' // expiry, last cursor → nothing; a run whose payloads were let go by the clock
	tableMarks     = 'k' // Mark.Key → cursor
	tableMissing   = 'm' // cursor → missingPayload
	tablePositions = 'p' // branch, last seq → span
	tableLocal     = 'u' // the node's own notes
	tableSlots     = 'x' // last cursor → slots of a run's expiring payloads
)

func (l *Log) key(table byte, numbers ...uint64) []byte {
	key := append(binary.BigEndian.AppendUint32(make([]byte, 0, 5+8*len(numbers)), l.number), table)
	for _, n := range numbers {
		key = binary.BigEndian.AppendUint64(key, n)
	}
	return key
}

func number(n uint64) []byte { return binary.BigEndian.AppendUint64(nil, n) }

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// seal appends a checksum. Badger has its own, but a failure there loses a
// whole table, and one here loses one value.
func seal(value []byte) []byte {
	return binary.BigEndian.AppendUint32(value, crc32.Checksum(value, castagnoli))
}

func unseal(value []byte) ([]byte, error) {
	n := len(value) - crc32.Size
	if n < 0 || crc32.Checksum(value[:n], castagnoli) != binary.BigEndian.Uint32(value[n:]) {
		return nil, ErrDamaged
	}
	return value[:n], nil
}

func cursorOf(key []byte) uint64 { return binary.BigEndian.Uint64(key) }
