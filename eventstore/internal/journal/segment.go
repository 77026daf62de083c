package journal

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"os"
	"sort"
)

// A segment from which bytes were removed begins with a table of those omissions, so that no position changes:
//
//	the magic, inverted (8) | size of the omissions (4) | for each: bytes kept before it, and its size, as varints | CRC-32C (4)
//
// All else in the file depends on the table, so it is there twice, each padded to whole blocks.
const (
	blockSize = 4 << 10
	tableHead = magicSize + 4
	maxTable  = 4 << 20
)

// A layout says where a segment's bytes are in its file.
type layout struct {
	omissions []omission
	// table is one copy, padded, and worn says that the other is damaged.
	table []byte
	worn  bool
	// guessed says that no table was found, but both of its places may be among what could not be read.
	guessed bool
}

// An omission is bytes that compaction has left out of a segment. They still count in positions.
type omission struct {
	from, to int64
	// removed counts the bytes of this omission and those before it.
	removed int64
}

// physical returns the place in the file of the first byte that is left from an offset on.
func (l *layout) physical(offset int64) int64 {
	place := offset + 2*int64(len(l.table))
	if i := sort.Search(len(l.omissions), func(i int) bool { return l.omissions[i].from >= offset }); i > 0 {
		place += max(l.omissions[i-1].to-offset, 0) - l.omissions[i-1].removed
	}
	return place
}

// size returns the offset at which a file of some size ends.
func (l *layout) size(physical int64) int64 {
	if len(l.omissions) == 0 {
		return physical
	}
	return max(physical-2*int64(len(l.table)), 0) + l.omissions[len(l.omissions)-1].removed
}

// eachKept visits the parts of data, which lies at an offset, that have not been removed.
func (l *layout) eachKept(offset int64, data []byte, visit func(part []byte, offset int64)) {
	from, end := offset, offset+int64(len(data))
	for i := sort.Search(len(l.omissions), func(i int) bool { return l.omissions[i].to > offset }); from < end; i++ {
		to, next := end, end
		if i < len(l.omissions) {
			to, next = min(end, l.omissions[i].from), l.omissions[i].to
		}
		if from < to {
			visit(data[from-offset:to-offset], from)
		}
		from = next
	}
}

func (j *Journal) tableMagic() []byte {
	return binary.BigEndian.AppendUint64(nil, ^binary.BigEndian.Uint64(j.magic))
}

// newLayout takes omissions in order, and joins those that touch.
func (j *Journal) newLayout(omissions []omission) *layout {
	l := new(layout)
	for _, c := range omissions {
		if n := len(l.omissions) - 1; n >= 0 && c.from <= l.omissions[n].to {
			l.omissions[n].to = max(l.omissions[n].to, c.to)
		} else {
			l.omissions = append(l.omissions, c)
		}
	}
	var list []byte
	var before omission
	for i, c := range l.omissions {
		list = binary.AppendUvarint(binary.AppendUvarint(list, uint64(c.from-before.to)), uint64(c.to-c.from))
		l.omissions[i].removed = before.removed + c.to - c.from
		before = l.omissions[i]
	}
	l.table = seal(append(binary.BigEndian.AppendUint32(j.tableMagic(), uint32(len(list))), list...))
	l.table = append(l.table, make([]byte, -len(l.table)&(blockSize-1))...)
	return l
}

// A segment is an open file. The outline file is one that has no omissions.
type segment struct {
	File
	*layout
}

var errUnreadable = errors.New("a part of the journal cannot be read; check the disk")

func (j *Journal) open(n, flag int) (*segment, error) {
	file, err := j.fs.OpenFile(j.path(n), flag)
	if err != nil {
		return nil, err
	}
	s, known := &segment{File: file}, false
	if s.layout, known = j.layouts.Get(n); known {
		return s, nil
	}
	if s.layout = j.readLayout(s, n); !s.guessed {
		j.layouts.Add(n, s.layout)
	} else if flag != os.O_RDONLY {
		return nil, errors.Join(errUnreadable, file.Close())
	}
	return s, nil
}

func (j *Journal) readLayout(s *segment, n int) *layout {
	head, failures := make([]byte, tableHead), 0
	for at := int64(0); n != outlineFile && at <= maxTable; at += blockSize {
		_, err := s.ReadAt(head, at)
		if errors.Is(err, io.EOF) || at == 0 && bytes.HasPrefix(head, j.magic) {
			break
		} else if err != nil {
			failures++
		}
		size := binary.BigEndian.Uint32(head[magicSize:])
		if err != nil || !bytes.HasPrefix(head, j.tableMagic()) || size > maxTable {
			continue
		}
		table := make([]byte, tableHead+size+crc32.Size)
		if !s.salvage(table, at) {
			failures++
		}
		if !sealed(table) {
			continue
		}
		var omissions []omission
		for list, end := bytes.NewReader(table[tableHead:][:size]), int64(0); list.Len() > 0; end = omissions[len(omissions)-1].to {
			kept, _ := binary.ReadUvarint(list)
			removed, _ := binary.ReadUvarint(list)
			omissions = append(omissions, omission{from: end + int64(kept), to: end + int64(kept+removed)})
		}
		l := j.newLayout(omissions)
		both := make([]byte, 2*len(l.table))
		s.salvage(both, 0)
		l.worn = !bytes.Equal(both, bytes.Repeat(l.table, 2))
		return l
	}
	return &layout{guessed: failures > 1}
}

// salvage reads what it can from a place in the file, and leaves the rest of data alone. It reports whether no read failed.
func (s *segment) salvage(data []byte, place int64) (readable bool) {
	for readable = true; len(data) > 0; readable = false {
		n, err := s.ReadAt(data, place)
		if err == nil || errors.Is(err, io.EOF) {
			break
		}
		n = min(len(data), n+int(blockSize-(place+int64(n))%blockSize))
		data, place = data[n:], place+int64(n)
	}
	return readable
}

func (s *segment) readAt(offset int64, data []byte) (readable bool) {
	if len(s.omissions) == 0 {
		return s.salvage(data, offset) && !s.guessed
	}
	kept := make([]byte, s.physical(offset+int64(len(data)))-s.physical(offset))
	readable = s.salvage(kept, s.physical(offset))
	s.eachKept(offset, data, func(part []byte, _ int64) { kept = kept[copy(part, kept):] })
	return readable
}

func (s *segment) writeAt(offset int64, data []byte) (err error) {
	s.eachKept(offset, data, func(part []byte, at int64) {
		if err == nil {
			_, err = s.WriteAt(part, s.physical(at))
		}
	})
	return err
}
