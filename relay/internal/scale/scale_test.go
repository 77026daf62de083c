package scale

import (
	"testing"
	"time"
)

func TestWaitsGrowWithTheGroupUpToALimit(t *testing.T) {
	const ms = time.Millisecond
	type rules struct {
		links              int
		note, rest, digest time.Duration
	}
	for n, want := range map[Others]rules{
		7: {8, 50 * ms, 0, 300 * ms}, 16: {8, 150 * ms, 40 * ms, 300 * ms}, 49: {6, 350 * ms, 120 * ms, 350 * ms},
		199: {6, 1250 * ms, 480 * ms, 1250 * ms}, 9999: {6, 1650 * ms, 640 * ms, 1650 * ms},
	} {
		if got := (rules{n.SoughtLinks(), n.NoteSpacing(), n.Rest(), n.DigestWait()}); got != want {
			t.Errorf("with %d others: %v, want %v", n, got, want)
		}
	}
}
