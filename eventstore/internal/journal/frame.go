package journal

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
)

// A frame begins each commit, and is all of it that the outline file holds:
//
//	magic (8) | position in the segment (8) | position in the outline file (8) |
//	outline's size (4) | content's size (4) | content's CRC-32C (4) | outline | CRC-32C of all that (4)
//
// The magic is random and never leaves the node, so no message can pass for a frame when one is searched for.
const (
	frameHead  = 36
	maxOutline = 16 << 20
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Checksum is the CRC-32C.
func Checksum(data []byte) uint32 { return crc32.Checksum(data, castagnoli) }

func seal(data []byte) []byte { return binary.BigEndian.AppendUint32(data, Checksum(data)) }

func sealed(data []byte) bool {
	n := len(data) - crc32.Size
	return Checksum(data[:n]) == binary.BigEndian.Uint32(data[n:])
}

type frame []byte

func (j *Journal) newFrame(at, copyAt Pos, outline, content []byte) frame {
	f := append(make([]byte, 0, frameHead+len(outline)+crc32.Size), j.magic...)
	f = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(f, uint64(at)), uint64(copyAt))
	for _, n := range []uint32{uint32(len(outline)), uint32(len(content)), Checksum(content)} {
		f = binary.BigEndian.AppendUint32(f, n)
	}
	return seal(append(f, outline...))
}

func (f frame) at() Pos             { return Pos(binary.BigEndian.Uint64(f[8:])) }
func (f frame) copyAt() Pos         { return Pos(binary.BigEndian.Uint64(f[16:])) }
func (f frame) outlineSize() uint32 { return binary.BigEndian.Uint32(f[24:]) }
func (f frame) contentSize() int    { return int(binary.BigEndian.Uint32(f[28:])) }
func (f frame) contentSum() uint32  { return binary.BigEndian.Uint32(f[32:]) }
func (f frame) contentAt() Pos      { return f.at() + Pos(len(f)) }
func (f frame) end() Pos            { return f.contentAt() + Pos(f.contentSize()) }
func (f frame) copyEnd() Pos        { return f.copyAt() + Pos(len(f)) }

// frameAt returns the frame that was written at a position, or nil if there is no sound one.
func (w *Window) frameAt(at Pos) (frame, error) {
	head, err := w.Read(at, frameHead)
	if f := frame(head); err != nil || !bytes.HasPrefix(f, w.journal.magic) || f.at() != at && f.copyAt() != at || f.outlineSize() > maxOutline {
		return nil, err
	}
	whole, err := w.Read(at, frameHead+int(frame(head).outlineSize())+crc32.Size)
	if err != nil || !sealed(whole) {
		return nil, err
	}
	return whole, nil
}

// search returns the first sound frame between two positions of one file, or nil.
func (w *Window) search(from, to Pos) (frame, error) {
	for magic := w.journal.magic; from < to; {
		data, err := w.Read(from, windowSize)
		i := bytes.Index(data, magic)
		if err != nil {
			return nil, err
		} else if i < 0 {
			from += Pos(windowSize - len(magic))
		} else if f, err := w.frameAt(from + Pos(i)); f != nil || err != nil {
			return f, err
		} else {
			from += Pos(i + 1)
		}
	}
	return nil, nil
}
