// Package sketch finds how two large sets of IDs differ, in bytes that follow
// the difference and not the sets. It has no IO.
//
// A sketch is an invertible Bloom lookup table. Each ID is reduced to a mark,
// which is XORed into one cell in each of four rows. Adding a second set to the
// same table cancels what the two share. A cell that is left with one mark gives
// that mark away; taking it out of its other cells uncovers more, until none is
// left. That fails if the table has too few cells, and the asker tries a wider one.
package sketch

import (
	"encoding/binary"
	"fmt"
	"slices"

	"idrelay/chain"
)

const (
	saltSize = 8
	rows     = 4
	markSize = 8
	cellSize = markSize + 4

	// A width is the cells in a row. The first is enough for about 20 differences.
	firstWidth = 8
	mostWidth  = 8192
	// refSize is about what a ref takes in a list.
	refSize = 72

	domainMark chain.Domain = "sketch"
	// checkFactor is odd and mixes well, so that the checks of several marks do not add up to the check of their sum.
	checkFactor = 0x9e3779b97f4a7c15
)

// A Salt keeps an author from making two events with the same mark. Each sketch should have a random one.
type Salt = [saltSize]byte

// A Sketch is a salt and then the cells, row by row.
type Sketch []byte

func size(width int) int { return saltSize + rows*width*cellSize }

// Widths returns the widths to try in turn for a set of some size. Past the last, a list of the whole set costs little more.
func Widths(refs int) (widths []int) {
	for width := firstWidth; width <= mostWidth && 2*size(width) < refs*refSize; width *= 4 {
		widths = append(widths, width)
	}
	return widths
}

// Of returns the sketch of some events.
func Of(salt Salt, width int, refs []chain.Ref) Sketch {
	s := make(Sketch, size(width))
	copy(s, salt[:])
	for _, ref := range refs {
		s.toggle(s.mark(ref))
	}
	return s
}

// Absent returns those of refs that the sketched set lacks. It is not ok if the sets differ by too much to tell.
func (s Sketch) Absent(refs []chain.Ref) (absent []chain.Ref, ok bool, err error) {
	if width := s.width(); width < 1 || width > mostWidth || len(s) != size(width) {
		return nil, false, fmt.Errorf("%w: a sketch of %d bytes", chain.ErrMalformed, len(s))
	}
	both, marks := slices.Clone(s), make([]uint64, len(refs))
	for i, ref := range refs {
		marks[i] = s.mark(ref)
		both.toggle(marks[i])
	}
	differing, ok := both.peel()
	for i, ref := range refs {
		if ok && differing[marks[i]] {
			absent = append(absent, ref)
		}
	}
	return absent, ok, nil
}

// peel takes the marks out of a sketch, and reports whether that emptied it.
func (s Sketch) peel() (marks map[uint64]bool, emptied bool) {
	marks = map[uint64]bool{}
	cells := rows * s.width()
	unseen := make([]int, cells)
	for i := range unseen {
		unseen[i] = i
	}
	// Each true mark empties a cell for good, so a made-up sketch cannot keep this going.
	for taken := 0; len(unseen) > 0 && taken < cells; unseen = unseen[1:] {
		cell := s.cell(unseen[0])
		mark := binary.BigEndian.Uint64(cell)
		if places := s.places(mark); mark != 0 && binary.BigEndian.Uint32(cell[markSize:]) == check(mark) && slices.Contains(places[:], unseen[0]) {
			s.toggle(mark)
			marks[mark], unseen, taken = true, append(unseen, places[:]...), taken+1
		}
	}
	return marks, !slices.ContainsFunc(s[saltSize:], func(b byte) bool { return b != 0 })
}

func (s Sketch) width() int { return (len(s) - saltSize) / (rows * cellSize) }

func (s Sketch) cell(i int) []byte { return s[saltSize+i*cellSize:][:cellSize] }

func (s Sketch) mark(ref chain.Ref) uint64 {
	sum := domainMark.Hash(s[:saltSize], ref.ID[:])
	return binary.BigEndian.Uint64(sum[:])
}

func check(mark uint64) uint32 { return uint32(mark * checkFactor >> 32) }

// places returns a mark's cell in each row, which 16 of its bits choose.
func (s Sketch) places(mark uint64) (cells [rows]int) {
	width := s.width()
	for row := range cells {
		cells[row] = row*width + int(uint16(mark>>(48-16*row)))%width
	}
	return cells
}

func (s Sketch) toggle(mark uint64) {
	for _, i := range s.places(mark) {
		cell := s.cell(i)
		binary.BigEndian.PutUint64(cell, binary.BigEndian.Uint64(cell)^mark)
		binary.BigEndian.PutUint32(cell[markSize:], binary.BigEndian.Uint32(cell[markSize:])^check(mark))
	}
}
