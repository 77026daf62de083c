package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"idrelay/node/control/api"
)

type activity struct {
	doing string
	bytes bool
	// begun is said once an operation that may be silent for long is under way.
	begun string
}

var activities = map[string]activity{
	api.Join.Spec().Name:      {doing: "catching up"},
	api.LiveWatch.Spec().Name: {begun: "Watching. Sessions appear here as they open."},
	api.Fetch.Spec().Name:     {doing: "fetching", bytes: true},
	api.Recover.Spec().Name:   {doing: "catching up"},
	api.Verify.Spec().Name:    {doing: "verifying"},
}

// A progress is a bar on a terminal, and a line each second anywhere else.
type progress struct {
	activity
	bar     *progressbar.ProgressBar
	printed time.Time
}

// show takes a total of 0 as unknown.
func (p *progress) show(done, total uint64) {
	if total == 0 && (!p.bytes || done == 0) {
		return
	}
	if !term.IsTerminal(int(os.Stderr.Fd())) {
		if time.Since(p.printed) >= time.Second {
			p.printed = time.Now()
			notef("%s: %s\n", p.doing, p.describe(done, total))
		}
		return
	}
	if p.bar == nil {
		const spinner = -1
		p.bar = progressbar.NewOptions64(cmp.Or(int64(total), spinner), progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetDescription(p.doing),
			progressbar.OptionShowCount(), progressbar.OptionShowBytes(p.bytes), progressbar.OptionUseIECUnits(true),
			progressbar.OptionThrottle(100*time.Millisecond),
			progressbar.OptionSetSpinnerChangeInterval(0)) // no goroutine that could draw after clear
	}
	if total > 0 {
		p.bar.ChangeMax64(int64(total))
	}
	_ = p.bar.Set64(int64(done))
}

func (p *progress) describe(done, total uint64) string {
	switch {
	case total == 0:
		return humanize.IBytes(done)
	case p.bytes:
		return fmt.Sprintf("%s of %s (%d%%)", humanize.IBytes(done), humanize.IBytes(total), done*100/total)
	}
	return fmt.Sprintf("%d of %d (%d%%)", done, total, done*100/total)
}

func (p *progress) clear() {
	if p.bar != nil {
		_ = p.bar.Clear()
		p.bar = nil
	}
}

// A meter shows the progress of bytes that pass through it, unless they are quick.
type meter struct {
	progress
	done, total uint64
	began       time.Time
}

func newMeter(doing string, total uint64) *meter {
	return &meter{progress: progress{activity: activity{doing: doing, bytes: true}}, total: total, began: time.Now()}
}

func (m *meter) Write(p []byte) (int, error) {
	if m.done += uint64(len(p)); m.total > 0 && m.done >= m.total {
		m.clear()
	} else if time.Since(m.began) > 200*time.Millisecond {
		m.show(m.done, m.total)
	}
	return len(p), nil
}

// A meteredReader clears its meter at the end, which for a pipe cannot be told in advance.
type meteredReader struct {
	source io.Reader
	meter  *meter
}

func (r meteredReader) Read(p []byte) (int, error) {
	n, err := r.source.Read(p)
	if _, _ = r.meter.Write(p[:n]); err != nil {
		r.meter.clear()
	}
	return n, err
}
