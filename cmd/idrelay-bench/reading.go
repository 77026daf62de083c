package main

import (
	"fmt"
	"os"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"idrelay/node"
)

// count reads what a query picks, and fails unless that is as many as expected.
func (m member) count(s *stage, q node.Query, want int) {
	got := 0
	for _, err := range m.group.Read(s.ctx, q) {
		check(err)
		got++
	}
	if got != want {
		check(fmt.Errorf("%+v gave %d entries, not %d", q, got, want))
	}
}

// lookups compares reading a little of a long history with reading as much of a short one.
func lookups(few, many int) contest {
	const repeats = 101
	against := fmt.Sprintf("%d events, not %d", few, many)
	rows := []row{{"read-last-20", "ms", against, true, 0}, {"read-rare-channel", "ms", against, true, 0}, {"read-by-id", "ms", against, true, 0}}
	reader := func(shared *stage, history int) side {
		m := found(shared)
		m.fill(shared, history/2)
		rare := must(m.group.Publish(shared.ctx, node.Message{Channel: "rare", Payload: filler}))
		m.fill(shared, history/2)
		median := func(read func()) float64 {
			var ms []float64
			for range repeats {
				began := time.Now()
				read()
				ms = append(ms, time.Since(began).Seconds()*1000)
			}
			return percentile(ms, 50)
		}
		return func(s *stage) []float64 {
			return []float64{
				median(func() { m.count(s, node.Query{Last: 20}, 20) }),
				median(func() { m.count(s, node.Query{Channel: "rare"}, 1) }),
				median(func() { must(m.group.Find(rare.ID.String()[:12])) }),
			}
		}
	}
	return contest{rows: rows, sides: func(shared *stage) (ours, peer side) { return reader(shared, many), reader(shared, few) }}
}

// encryptedGrep is the CPU that it takes to find the one message that has a word. The aim is 3 s for a million.
func encryptedGrep(history int) contest {
	const line = "Who is bringing what on Saturday? I can do the bread and a salad, but not before seven. "
	searcher := func(shared *stage, m member) side {
		text := []byte(line + line + line)[:eventSize]
		for range history - 1 {
			must(m.group.Submit(shared.ctx, node.Message{Payload: text}))
		}
		must(m.group.Publish(shared.ctx, node.Message{Payload: []byte("Then I will bring the Lemonade.")}))
		self := child{process: must(process.NewProcess(int32(os.Getpid())))}
		return func(s *stage) []float64 {
			before := self.cpuSeconds()
			m.count(s, node.Query{Grep: "lemonade"}, 1)
			return []float64{self.cpuSeconds() - before}
		}
	}
	rows := []row{{"encrypted-grep", "s of CPU", openGroup, true, 0}}
	return contest{rows: rows, limit: 3 * float64(history) / 1e6, sides: func(shared *stage) (ours, peer side) {
		return searcher(shared, foundEncrypted(shared)), searcher(shared, found(shared))
	}}
}
