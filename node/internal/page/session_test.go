package page

import (
	"strings"
	"testing"
	"unicode/utf8"

	"idrelay/node"
)

func TestASessionKeepsOnlyItsEnd(t *testing.T) {
	var s liveSession
	payload := []byte(strings.Repeat("€", 1000))
	for i := range uint64(10_050) {
		s.apply(node.Update{Type: node.UpdateFrame, Index: i, Payload: payload})
		if i%100 == 99 {
			s.apply(node.Update{Type: node.UpdateCheckpoint, Index: i - 99, Count: 100, Verified: true})
		}
	}
	if len(s.Frames) != keptFrames || len(s.Checkpoints) != keptCheckpoints || s.Received != 10_050 || s.Confirmed != 10_000 {
		t.Fatalf("%d frames and %d checkpoints kept, %d of %d confirmed", len(s.Frames), len(s.Checkpoints), s.Confirmed, s.Received)
	}
	for _, f := range s.Frames {
		if (f.Standing == confirmed) != (f.Index < 10_000) || len(f.Text) > previewBytes+len("…") || !utf8.ValidString(f.Text) {
			t.Fatalf("got %+v", f)
		}
	}
}

func TestOnlyAMatchingCheckpointConfirms(t *testing.T) {
	for want, mismatch := range map[standing]bool{mismatched: true, unchecked: false} {
		var s liveSession
		s.apply(node.Update{Type: node.UpdateFrame})
		s.apply(node.Update{Type: node.UpdateCheckpoint, Count: 1, Mismatch: mismatch})
		if s.Frames[0].Standing != want || s.Confirmed != 0 || s.Contradicted != mismatch {
			t.Errorf("want %s, got %+v", want, s)
		}
	}
}
