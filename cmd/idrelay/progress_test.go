package main

import "testing"

func TestProgressReadsWellWithAndWithoutATotal(t *testing.T) {
	events, bytes := progress{}, progress{activity: activity{bytes: true}}
	for got, want := range map[string]string{
		events.describe(250, 1000):   "250 of 1000 (25%)",
		bytes.describe(1<<20, 4<<20): "1.0 MiB of 4.0 MiB (25%)",
		bytes.describe(3<<20, 0):     "3.0 MiB",
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
