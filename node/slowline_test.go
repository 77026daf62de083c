package node_test

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"sync"
	"testing"
	"time"

	"idrelay/node"
)

func (m *member) sendsNoise(size int) node.File {
	m.w.Helper()
	content := make([]byte, size)
	_, _ = rand.Read(content)
	_, file, err := m.g.PublishFile(m.w.Context(), node.Message{Payload: []byte("noise")}, bytes.NewReader(content))
	m.w.check(err)
	return file
}

// keepsItsLinks returns a check that no link has come or gone meanwhile.
func (m *member) keepsItsLinks() func() {
	links, done, lost := m.links(), make(chan struct{}), make(chan bool, 1)
	go func() {
		for changed := m.g.Changed(); m.links() == links; changed = m.g.Changed() {
			select {
			case <-changed:
			case <-done:
				lost <- false
				return
			}
		}
		lost <- true
	}()
	return func() {
		m.w.Helper()
		if close(done); <-lost {
			m.w.Errorf("%s lost a link", m.name)
		}
	}
}

func TestFilesCrossASlowLineAndChatOvertakesThem(t *testing.T) {
	for _, c := range []struct {
		kbits, fetches int
		bridged        bool
	}{{56, 1, false}, {56, 1, true}, {256, 5, false}, {256, 5, true}, {256, 12, false}} {
		t.Run(fmt.Sprintf("%+v", c), func(t *testing.T) {
			simulate(t, func(w *world) {
				line := w.line("sender", "near", "far")
				sender, fetcher := line[0], line[map[bool]int{false: 1, true: 2}[c.bridged]]
				var files []node.File
				for range c.fetches {
					files = append(files, sender.sendsNoise(300<<10))
				}
				w.converge(time.Minute, line...)
				w.net.Throttle(c.kbits*1000, time.Minute) // a router that queues all that it is given
				defer fetcher.keepsItsLinks()()
				var fetches sync.WaitGroup
				defer fetches.Wait()
				for _, file := range files {
					fetches.Go(func() {
						if got, err := fetcher.g.Fetch(w.Context(), file.Blob.String(), nil); err != nil || got != file {
							w.Errorf("fetched %v: %v", got, err)
						}
					})
				}
				w.pass(20 * time.Second)
				fetcher.gets(5*time.Second, sender.say("between the pieces"))
			})
		})
	}
}

func TestAHistoryCrossesASlowLine(t *testing.T) {
	simulate(t, func(w *world) {
		team := w.team("writer", "away")
		team[1].stop()
		team[0].burst("missed ", 3000)
		w.net.Throttle(56_000, time.Minute)
		team[1].start()
		w.shape(nil, team...)
		defer team[1].keepsItsLinks()()
		w.converge(4*time.Minute, team...)
	})
}

func TestAFetchThatBreaksOffDoesNotBlameTheSender(t *testing.T) {
	simulate(t, func(w *world) {
		team := w.team("sender", "fetcher")
		file := team[0].sendsNoise(300 << 10)
		w.converge(time.Minute, team...)
		w.net.Throttle(56_000, time.Second)
		time.AfterFunc(5*time.Second, team[0].vanish)
		_, err := team[1].g.Fetch(w.Context(), file.Blob.String(), nil)
		w.refused(err, "the transfer broke off", "fetch again")
	})
}
