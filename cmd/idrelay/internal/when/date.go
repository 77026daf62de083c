package when

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
)

const month = `(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*`

var (
	weekday    = regexp.MustCompile(`^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? `)
	ordinal    = regexp.MustCompile(`(\d)(st|nd|rd|th)\b`)
	separators = regexp.MustCompile(`[ ,./-]+`)

	yearFirst = regexp.MustCompile(`^\d{4} \d\d? \d\d?$`)
	yearLast  = regexp.MustCompile(`^\d\d? \d\d? \d{4}$`)
	shortYear = regexp.MustCompile(`^(\d\d? (\d\d?|` + month + `)|` + month + ` \d\d?)( \d\d)?$`)
	number    = regexp.MustCompile(`^\d+$`)
)

// date returns the midnight in UTC that begins a date.
func date(text string, now time.Time) (time.Time, error) {
	text = ordinal.ReplaceAllString(weekday.ReplaceAllString(text, ""), "$1")
	text = strings.Replace(strings.TrimSpace(separators.ReplaceAllString(text, " ")), "sept ", "sep ", 1)
	today := time.Date(now.Year(), now.Month(), now.Day(), 0, 0, 0, 0, time.UTC)
	day, ok := firstOf(text, "2006 1 2", "20060102", "2 Jan 2006", "2 January 2006", "Jan 2 2006", "January 2 2006", "2006 Jan 2")
	dayFirst, asDayFirst := firstOf(text, "2 1 2006")
	monthFirst, asMonthFirst := firstOf(text, "1 2 2006")
	switch {
	case text == "today":
		return today, nil
	case text == "yesterday":
		return today.AddDate(0, 0, -1), nil
	case ok:
		return day, nil
	case asDayFirst && asMonthFirst && !dayFirst.Equal(monthFirst):
		return day, fmt.Errorf("it is ambiguous, since the day or the month could be first; write %s or %s", dayFirst.Format(time.DateOnly), monthFirst.Format(time.DateOnly))
	case asDayFirst:
		return dayFirst, nil
	case asMonthFirst:
		return monthFirst, nil
	case yearFirst.MatchString(text) || yearLast.MatchString(text):
		return day, errors.New("the calendar has no such day")
	case shortYear.MatchString(text):
		return day, errors.New("it is ambiguous without a year of four digits; write it as 2026-03-14")
	case number.MatchString(text):
		return day, errors.New("a bare number is ambiguous; give a duration a unit, as in 90m, or write a date as 2026-03-14")
	}
	return day, errNoTime
}
