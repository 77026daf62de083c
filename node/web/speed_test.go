package web

import (
	"flag"
	"fmt"
	"strings"
	"testing"
	"time"
)

var history = flag.Int("history", 0, "time joining and reopening with `N` messages")

// TestSpeed only reports. Each time ends when the last message is on the page.
func TestSpeed(t *testing.T) {
	if *history == 0 {
		t.Skip("needs -history")
	}
	laptop, _ := household(t)
	var lines strings.Builder
	for i := range *history - 1 {
		fmt.Fprintf(&lines, "message %d, which is about as long as one that a person would type\n", i)
	}
	laptop.feed(lines.String(), "send", "--lines")
	laptop.do("send", "--wait", "the last")
	link := laptop.do("invite").text("url")
	timed := func(what string, do func()) {
		began := time.Now()
		do()
		t.Logf("%s: %s", what, time.Since(began).Round(10*time.Millisecond))
	}
	var p *phone
	timed("opening the link", func() { p = scan(t, link); p.Sees("dialog input", "") })
	p.Untap()
	timed("joining", func() { p.Fill("dialog input", "", "ann\r"); p.reads("the last") })
	p.keptOffline()
	for range 3 {
		p.delivers("the last, again")
		p.Visit("about:blank")
		timed("reopening", func() { p.Visit(p.page); p.reads("the last") })
		timed("and then its node starting", func() { p.Lacks(".stale", "") })
	}
}
