package edge

import (
	"net/netip"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// A rate is at most so many in any stretch of time.
type rate struct {
	most int
	per  time.Duration
}

// The limits of the Quickring specification.
var (
	connectionPublishes = []rate{{10, time.Second}, {600, time.Hour}}
	accountPublishes    = []rate{{50, time.Second}, {6000, time.Hour}}
	newAddresses        = []rate{{5, time.Minute}}
	// The next of these is abuse.
	wrongGuesses     = []rate{{19, time.Minute}}
	refusedPublishes = []rate{{99, time.Minute}}
)

const (
	connectionSubscriptions = 50
	accountSubscriptions    = 200
	accountPairings         = 3

	// These hold even when the others are lifted.
	mostSubscriptions = 10_000
	mostPairings      = 10_000
	knownAddresses    = 1024
)

// A tally remembers when something recently happened. Unlike a token bucket, it
// serves a burst of the whole allowance and never more than that in any window.
type tally []time.Time

func (t tally) allows(rates []rate, now time.Time) bool { return t.wait(rates, now) == 0 }

// wait returns how long it is until one more is allowed.
func (t tally) wait(rates []rate, now time.Time) (longest time.Duration) {
	for _, r := range rates {
		if len(t) >= r.most {
			longest = max(longest, r.per-now.Sub(t[len(t)-r.most]))
		}
	}
	return longest
}

func (t *tally) add(rates []rate, now time.Time) {
	longest := rates[len(rates)-1]
	for len(*t) > 0 && (len(*t) >= longest.most || now.Sub((*t)[0]) >= longest.per) {
		*t = (*t)[1:]
	}
	*t = append(*t, now)
}

// exceeded counts one more, and reports whether it was one too many.
func (t *tally) exceeded(rates []rate) bool {
	now := time.Now()
	defer t.add(rates, now)
	return !t.allows(rates, now)
}

// An abuseWatch counts wrong tokens and pair session IDs by address.
type abuseWatch struct {
	mu      sync.Mutex
	guesses *simplelru.LRU[netip.Prefix, *tally]
}

func newAbuseWatch() *abuseWatch {
	guesses, _ := simplelru.NewLRU[netip.Prefix, *tally](16384, nil)
	return &abuseWatch{guesses: guesses}
}

func (a *abuseWatch) guessedWrong(address netip.Prefix) (abusive bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	t, ok := a.guesses.Get(address)
	if !ok {
		t = new(tally)
		a.guesses.Add(address, t)
	}
	return t.exceeded(wrongGuesses)
}
