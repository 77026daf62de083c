package session

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"
)

// framed makes records of words, with "|" for the end of a segment.
func framed(words string) (records []byte) {
	for word := range strings.FieldsSeq(words) {
		if word == "|" {
			records = append(records, segmentEnd)
		} else {
			records = appendFrame(records, []byte(word))
		}
	}
	return records
}

func TestReportsOnAStreamThatStraysFromItsCheckpoints(t *testing.T) {
	var salt Salt
	from := func(index, segment uint64) Message {
		return Message{typeStart, Position{Index: index, Segment: segment}, salt[:]}
	}
	sent := func(words string) Message { return Message{kind: typeRecords, body: framed(words)} }
	// The writer signs "a b", "c d" and an empty last segment.
	for name, c := range map[string]struct {
		stream     []Message
		late, lost bool
		want       string
	}{
		"cut off before an empty last segment": {
			stream: []Message{from(0, 0), sent("a b | c")}, lost: true,
			want: "0:a 1:b 2:c ok0 gap3+1 checkpoint1 ok2 clean=true",
		},
		"a gap within a segment": {
			stream: []Message{from(0, 0), sent("a"), from(3, 1), sent("d | |")},
			want:   "0:a gap1+2 3:d checkpoint0 checkpoint1 ok2 clean=true",
		},
		"only a segment's end left the window": {
			stream: []Message{from(0, 0), sent("a b"), from(2, 1), sent("c d | |")},
			want:   "0:a 1:b 2:c 3:d ok0 ok1 ok2 clean=true",
		},
		"a false frame, then a jump over the segment's end": {
			stream: []Message{from(0, 0), sent("a X"), from(2, 1), sent("c d | |")},
			want:   "0:a 1:X 2:c 3:d MISMATCH0 ok1 ok2 clean=false",
		},
		"a false frame, then a gap": {
			stream: []Message{from(0, 0), sent("a X"), from(4, 2), sent("|")},
			want:   "0:a 1:X gap2+2 MISMATCH0 checkpoint1 ok2 clean=false",
		},
		"a segment that never ends": {
			stream: []Message{from(0, 0), sent("a X c")},
			want:   "0:a 1:X 2:c MISMATCH0",
		},
		"false frames pushed out by empty segments": {
			stream: []Message{from(0, 0), sent("a X | c d | |"), {kind: typeRecords, body: bytes.Repeat([]byte{segmentEnd}, MaxUnmatched)}},
			want:   "0:a 1:X 2:c 3:d checkpoint0 checkpoint1 checkpoint2 clean=false",
		},
		"a latecomer placed beyond every checkpoint": {
			stream: []Message{from(0, 9), sent("X")}, late: true,
			want: "0:X clean=false",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := writer(t, Options{Limits: Limits{Frames: 2}})
			w = newWriter(Options{Limits: w.limits}, w.key, salt)
			write(t, w, "a", "b", "c", "d")
			w.Close(Closed, start)
			v := newViewer(w, c.late)
			if c.late {
				v.JoinLate(v.signed, func(uint64) []Checkpoint { return nil })
			}
			for _, m := range c.stream {
				v.Message(m)
			}
			if v.sign(taken(w)); c.lost {
				v.Lost()
			}
			v.expect(t, c.want)
		})
	}
}

func TestAStateMustFollowASegmentThatIsStillToBeChecked(t *testing.T) {
	for segment, want := range map[uint64]error{1: errTampered, 2: nil} {
		r := NewReceiver(id, Header{}, parties, false)
		r.at = Position{Index: 2, Segment: 1}
		state := Message{typeState, Position{Index: 3, Segment: segment}, slices.Concat(make([]byte, len(Salt{})), []byte("state"))}
		if err := r.advance(state, false); !errors.Is(err, want) {
			t.Errorf("before segment %d: got %v, want %v", segment, err, want)
		}
	}
}
