package when

import (
	"strings"
	"testing"
	"time"
	_ "time/tzdata"
)

func nowIn(t *testing.T, zone string) time.Time {
	t.Helper()
	location, err := time.LoadLocation(zone)
	if err != nil {
		t.Fatal(err)
	}
	return time.Date(2026, 3, 20, 12, 0, 0, 0, location)
}

func TestTimesAsPeopleTypeThem(t *testing.T) {
	const day = 24 * time.Hour
	for _, c := range []struct {
		zone, begin string
		length      time.Duration
		texts       string
	}{
		{"Europe/Berlin", "2026-03-13T23:00:00Z", day, "2026-03-14|2026/3/14|2026.03.14|20260314|14.03.2026|3/14/2026|14 Mar 2026|14-MAR-2026|" +
			"March 14th, 2026|Sat, 14 March 2026|2026\u201303\u201314|\uff12\uff10\uff12\uff16-03-14"},
		{"Europe/Berlin", "2026-03-14T14:00:00Z", time.Second, "2026-03-14 15:00|2026-03-14T15:00:00|2026-03-14\u00a0 15:00|2026-03-14 3pm|" +
			"March 14, 2026 at 3:00\u202fPM|2026-03-14 3 p.m.|2026-03-14T14:00:00Z|2026-03-14 14:00 UTC|2026-03-14 09:00-05:00|" +
			"2026-03-14 19:30 +0530|2026-03-14 16:00 GMT+2|Sat, 14 Mar 2026 14:00:00 GMT"},
		{"Europe/Berlin", "2026-03-14T14:00:00.25Z", time.Millisecond, "2026-03-14T14:00:00.250Z|2026-03-14 15:00:00,2504"},
		{"Europe/Berlin", "2026-03-20T08:30:00Z", time.Second, "9:30|09:30|today 9:30am"},
		{"Europe/Berlin", "2026-03-18T23:00:00Z", day, "Yesterday"},
		{"Europe/Berlin", "2026-03-20T09:30:00Z", time.Millisecond, "90m|1h30m|1h 30m|1.5h|-90m|90m ago|1 hour, 30 minutes ago|90 MINS|5400s"},
		{"Europe/Berlin", "2026-03-06T11:00:00Z", time.Millisecond, "14d|2 weeks ago"},
		{"Europe/Berlin", "2026-03-20T11:00:00Z", time.Millisecond, "now|0s"},
		{"Europe/Berlin", "2026-03-28T23:00:00Z", 23 * time.Hour, "2026-03-29"},
		{"America/Sao_Paulo", "2018-11-04T03:00:00Z", 23 * time.Hour, "2018-11-04"},
	} {
		for text := range strings.SplitSeq(c.texts, "|") {
			begin, end, err := Parse(text, nowIn(t, c.zone))
			if got := begin.UTC().Format(time.RFC3339Nano); err != nil || got != c.begin || end.Sub(begin) != c.length {
				t.Errorf("%q: %s for %v, %v", text, got, end.Sub(begin), err)
			}
		}
	}
}

func TestDoubtfulTimesAreRefusedWithTheCause(t *testing.T) {
	for text, cause := range map[string]string{
		"01/02/2026": "2026-02-01 or 2026-01-02", "01.02.2026 10:00": "could be first", "14/03/26": "four digits", "14 March": "four digits",
		"2026": "bare number", "1773496800": "bare number", "2026-02-30": "no such day", "2026-03-14 25:00": "no time 25:00",
		"3M": "minutes or months", "2 months ago": "count in days", "1y": "count in days", "99999999d": "too long ago",
		"2026-03-14 10:00 CST": "zone CST", "2026-03-29 02:30": "skipped", "2026-10-25 02:30": "+02:00 for the first or +01:00",
		"soon": "such as", "2 fortnights": "such as", "": "such as",
	} {
		if begin, _, err := Parse(text, nowIn(t, "Europe/Berlin")); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q: %v, %v", text, begin, err)
		}
	}
}
