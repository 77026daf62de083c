// Package when reads times as people type them, and refuses those that could mean two things.
package when

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/xhit/go-str2duration/v2"
	"golang.org/x/text/unicode/norm"
)

var (
	errNoTime = errors.New("a time is a date such as 2026-03-14, a date and time such as \"2026-03-14 09:30\", or a duration ago such as 90m or 2d")

	dashes   = strings.NewReplacer("\u2010", "-", "\u2013", "-", "\u2212", "-")
	amounts  = regexp.MustCompile(`^-?((?:\d+(?:\.\d+)? ?[a-z]+,? ?)+?)(?: ago)?$`)
	amount   = regexp.MustCompile(`([\d.]+) ?([a-z]+)`)
	capitalM = regexp.MustCompile(`\d ?M\b`)
	// clock matches the date, the time of day, am or pm, and the zone.
	clock = regexp.MustCompile(`^(?:(.*?)(?:,? at |,? |t|_))??(\d\d?(?::\d\d){1,2}(?:[.,]\d+)?|\d\d? ?[ap]\.?m\.?)( ?[ap]\.?m\.?)? ?([a-z]*(?:[+-][\d:]+)?)$`)
)

var units = map[string]string{
	"ms": "ms", "s": "s", "sec": "s", "second": "s", "m": "m", "min": "m", "minute": "m",
	"h": "h", "hr": "h", "hour": "h", "d": "d", "day": "d", "w": "w", "week": "w",
}

// Parse returns the span that a text names: a day, a second or a millisecond. The end is not part of it.
// A time that gives no zone is in that of now.
func Parse(text string, now time.Time) (begin, end time.Time, err error) {
	text = dashes.Replace(strings.Join(strings.Fields(norm.NFKC.String(text)), " "))
	if capitalM.MatchString(text) {
		return begin, end, errors.New("a capital M could be minutes or months; write m for minutes, or count in days")
	}
	text = strings.ToLower(text)
	if ago, ok, err := duration(text); ok {
		begin = now.Add(-ago).Truncate(time.Millisecond)
		return begin, begin.Add(time.Millisecond), err
	}
	parts := clock.FindStringSubmatch(text)
	if parts == nil {
		day, err := date(text, now)
		return startOf(day, now.Location()), startOf(day.AddDate(0, 0, 1), now.Location()), err
	}
	day, err := date(cmp.Or(parts[1], "today"), now)
	if err != nil {
		return begin, end, err
	}
	sinceMidnight, err := timeOfDay(parts[2] + parts[3])
	if err != nil {
		return begin, end, err
	}
	begin, err = inZone(day.Add(sinceMidnight), parts[4], now.Location())
	if strings.Contains(parts[2], ":") && strings.ContainsAny(parts[2], ".,") {
		return begin, begin.Add(time.Millisecond), err
	}
	return begin, begin.Add(time.Second), err
}

func duration(text string) (ago time.Duration, ok bool, err error) {
	parts := amounts.FindStringSubmatch(text)
	if parts == nil {
		return 0, text == "now", nil
	}
	var short string
	for _, a := range amount.FindAllStringSubmatch(parts[1], -1) {
		word := strings.TrimSuffix(a[2], "s")
		if word == "mo" || word == "month" || word == "y" || word == "year" {
			return 0, true, errors.New("months and years differ in length; count in days, or give a date")
		}
		unit := cmp.Or(units[a[2]], units[word])
		if unit == "" {
			return 0, false, nil
		}
		short += a[1] + unit
	}
	if ago, err = str2duration.ParseDuration(short); err != nil {
		err = errors.New("that is too long ago; give a date")
	}
	return ago, true, err
}

func timeOfDay(text string) (time.Duration, error) {
	text = strings.NewReplacer(" ", "", ".m.", "m", ".m", "m", "m.", "m").Replace(text)
	t, ok := firstOf(text, "15:04", "15:04:05", "3pm", "3:04pm", "3:04:05pm")
	if !ok {
		return 0, fmt.Errorf("a day has no time %s", text)
	}
	return t.Sub(time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC)).Truncate(time.Millisecond), nil
}

func firstOf(text string, layouts ...string) (time.Time, bool) {
	for _, layout := range layouts {
		if t, err := time.Parse(layout, text); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}

// inZone returns when the clocks of a zone show what wall does in UTC.
func inZone(wall time.Time, zone string, local *time.Location) (time.Time, error) {
	if zone != "" {
		offset := cmp.Or(strings.TrimPrefix(strings.TrimPrefix(zone, "utc"), "gmt"), "z")
		if len(offset) == 2 && offset[1] <= '9' {
			offset = offset[:1] + "0" + offset[1:]
		}
		t, ok := firstOf(strings.ToUpper(offset), "Z07:00", "Z0700", "Z07")
		if !ok {
			return wall, fmt.Errorf("the zone %s is unknown, or could be several; give Z or an offset such as +02:00, or none for local time", strings.ToUpper(zone))
		}
		return wall.Add(-offsetOf(t)), nil
	}
	switch first, last, ok := showing(wall, local); {
	case !ok:
		return wall, errors.New("the clocks here skipped that time; give another, or add an offset such as +02:00")
	case !first.Equal(last):
		return wall, fmt.Errorf("the clocks here showed that time twice; add %s for the first or %s for the second", first.Format("-07:00"), last.Format("-07:00"))
	default:
		return first, nil
	}
}

func offsetOf(t time.Time) time.Duration {
	_, seconds := t.Zone()
	return time.Duration(seconds) * time.Second
}

// showing returns the first and the last moment at which a zone's clocks show wall, if they ever do.
func showing(wall time.Time, zone *time.Location) (first, last time.Time, ok bool) {
	for _, days := range []int{-1, 1} {
		offset := offsetOf(wall.AddDate(0, 0, days).In(zone))
		if t := wall.Add(-offset).In(zone); offsetOf(t) == offset {
			if last = t; !ok {
				first, ok = t, true
			}
		}
	}
	return first, last, ok
}

// startOf allows for zones that skip or repeat a midnight.
func startOf(day time.Time, zone *time.Location) time.Time {
	if first, _, ok := showing(day, zone); ok {
		return first
	}
	return day.Add(-offsetOf(day.AddDate(0, 0, -1).In(zone)))
}
