package names

import (
	"bytes"
	"encoding/binary"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// The folded forms of so many clusters, of up to so many bytes, are remembered.
const (
	maxClusters    = 4096
	maxClusterSize = 32
)

// A Needle is text to search for, in any letter case and Unicode form. Accents count. It is for one goroutine.
//
// Folding and normalizing whole texts would take most of a search's time, so it does that once for each letter that it meets.
type Needle struct {
	folded, scratch []byte
	letters         [utf8.MaxRune>>8 + 1]*[256]letter
	clusters        map[string]string
}

type letter struct {
	folded string
	// joins says that it may combine with the letter before it.
	joins bool
}

// NewNeedle prepares a search for text.
func NewNeedle(text string) *Needle {
	n := &Needle{clusters: map[string]string{}}
	n.folded = n.appendFolded(nil, []byte(text))
	return n
}

// In reports whether text contains the needle.
func (n *Needle) In(text []byte) bool {
	n.scratch = n.appendFolded(n.scratch[:0], text)
	return bytes.Contains(n.scratch, n.folded)
}

// fold also takes the dot that Turkish İ leaves on its i.
func fold(text string) string {
	return strings.ReplaceAll(norm.NFKC.String(cases.Fold().String(norm.NFKD.String(text))), "i\u0307", "i")
}

func (n *Needle) appendFolded(folded, text []byte) []byte {
	const each = 0x0101010101010101
	for at := 0; at < len(text); {
		// Eight ASCII letters at a time, unless an accent may follow the last. The sums carry into a byte's top bit from A on, and past Z.
		for ; at+8 < len(text); at += 8 {
			eight := binary.LittleEndian.Uint64(text[at:])
			if (eight|uint64(text[at+8]))&(0x80*each) != 0 {
				break
			}
			capitals := (eight + (0x80-'A')*each) &^ (eight + (0x7f-'Z')*each) & (0x80 * each)
			folded = binary.LittleEndian.AppendUint64(folded, eight|capitals>>2)
		}
		if b := text[at]; b < utf8.RuneSelf && (at+1 == len(text) || text[at+1] < utf8.RuneSelf) {
			if b-'A' < 26 {
				b += 'a' - 'A'
			}
			folded, at = append(folded, b), at+1
			continue
		}
		first, size := n.letterAt(text[at:])
		end := at + size
		for end < len(text) {
			next, more := n.letterAt(text[end:])
			if !next.joins {
				break
			}
			end += more
		}
		if end == at+size {
			folded = append(folded, first.folded...)
		} else {
			folded = append(folded, n.cluster(text[at:end])...)
		}
		at = end
	}
	return folded
}

func (n *Needle) letterAt(text []byte) (l *letter, size int) {
	r, size := utf8.DecodeRune(text)
	if n.letters[r>>8] == nil {
		n.letters[r>>8] = new([256]letter)
	}
	if l = &n.letters[r>>8][r&0xff]; l.folded == "" {
		*l = letter{fold(string(r)), !norm.NFKC.PropertiesString(norm.NFKD.String(string(r))).BoundaryBefore()}
	}
	return l, size
}

func (n *Needle) cluster(text []byte) string {
	folded, known := n.clusters[string(text)]
	if !known {
		if folded = fold(string(text)); len(n.clusters) < maxClusters && len(text) <= maxClusterSize {
			n.clusters[string(text)] = folded
		}
	}
	return folded
}
