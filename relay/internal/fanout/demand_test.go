package fanout

import (
	"testing"
	"time"

	"idrelay/chain"
)

func TestDemandRisesWithMissesAndDecaysWithout(t *testing.T) {
	const miss, look = true, false
	var d Demand
	for _, step := range []struct {
		second int64
		miss   bool
		copies int
		why    string
	}{
		{0, look, 1, "at first"},
		{0, miss, 2, "a miss"},
		{1, miss, 2, "of an event sent before the neighbours heard"},
		{29, look, 2, "within the term"},
		{30, look, 1, "after it"},
		{31, miss, 2, "the relay still withholds"},
		{90, look, 2, "so the term has doubled"},
		{91, look, 1, "and ends"},
		{200, miss, 2, "long after"},
		{230, look, 1, "the term is the first again"},
		{300, miss, 2, "a miss"},
		{303, miss, 3, "two copies were not enough"},
		{306, miss, 4, "nor three"},
		{309, miss, 4, "there are no more"},
		{339, look, 3, "they go one at a time"},
		{369, look, 2, "they go one at a time"},
		{399, look, 1, "they go one at a time"},
	} {
		now := time.Unix(step.second, 0)
		before := d.Copies(now)
		if risen := step.miss && d.missed(now, 2*time.Second); d.Copies(now) != step.copies || risen != (step.copies > before) {
			t.Fatalf("at %d s, %s: %d copies, risen %t", step.second, step.why, d.Copies(now), risen)
		}
	}
	now := time.Unix(1000, 0)
	for range 20 {
		d.missed(now, 0)
		now = now.Add(d.term)
	}
	if d.term != longestTerm || d.Copies(now) != 1 {
		t.Fatalf("a term of %v", d.term)
	}
}

func TestOnlyAPullOfWhatATreeShouldHaveBroughtRaisesTheDemand(t *testing.T) {
	now := time.Unix(1000, 0)
	for name, c := range map[string]struct {
		self, author, changed byte
		risen                 bool
	}{
		"behind a relay":           {'b', '@', 0, true},
		"whose links have changed": {'b', '@', 'a', true},
		"next to the origin":       {'a', '@', 0, true},
		"past the hop cap":         {'c', '@', 0, false},
		"cut off from the origin":  {'x', '@', 0, false},
		"an origin with no note":   {'b', '?', 0, false},
		"its own events":           {'b', 'b', 0, false},
		"an origin just back":      {'b', '@', '@', false},
		"a puller just back":       {'b', '@', 'b', false},
	} {
		notes := claims("@a ab bc xy")
		if c.changed != 0 {
			notes[key(c.changed)].Heard = now
		}
		p := Pull{Self: key(c.self), Authors: []chain.Key{key(c.author)}, Began: now, MaxHops: 1, Members: 5}
		if risen := new(Demand).Pulled(Draw(notes), notes, p, now.Add(time.Minute)); risen != c.risen {
			t.Errorf("%s: risen %t", name, risen)
		}
	}
}
