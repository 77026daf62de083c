package node_test

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"idrelay/node"
)

var soakTime = flag.Duration("soak", 0, "how long TestSoak runs, on real sockets and the real clock")

// A soak is a bridge and five leaves. Each leaf works for a while, then restarts or is replaced.
type soak struct {
	*testing.T
	ctx    context.Context
	dir    string
	bridge *node.Group
}

type footprint struct{ heapMiB, goroutines, files, tables int }

func measure() footprint {
	runtime.GC()
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	f := footprint{heapMiB: int(memory.HeapAlloc >> 20), goroutines: runtime.NumGoroutine()}
	open, _ := filepath.Glob("/proc/self/fd/*")
	for _, link := range open {
		// Badger keeps each of its tables open, and those grow with the history.
		if target, _ := os.Readlink(link); filepath.Ext(target) == ".sst" {
			f.tables++
		} else {
			f.files++
		}
	}
	return f
}

func TestSoak(t *testing.T) {
	if *soakTime == 0 {
		t.Skip("give -soak 20m")
	}
	ctx, cancel := context.WithTimeout(t.Context(), *soakTime)
	defer cancel()
	s := &soak{T: t, ctx: ctx, dir: t.TempDir()}
	bridge, err := node.Open(node.Config{Home: filepath.Join(s.dir, "bridge"), Listen: []string{"127.0.0.1:0"}})
	check(err)
	defer func() { check(bridge.Close()) }()
	s.bridge, err = bridge.Create(ctx, "soak")
	check(err)
	var leaves sync.WaitGroup
	for i := range 5 {
		leaves.Go(func() { s.runLeaf(i) })
	}
	const samples = 40
	var seen []footprint
	for ticker := time.NewTicker(*soakTime / (samples + 1)); len(seen) < samples; <-ticker.C {
		seen = append(seen, measure())
		t.Logf("%+v; %d events", seen[len(seen)-1], s.bridge.Status().Events)
	}
	leaves.Wait()
	for name, of := range map[string]func(footprint) int{
		"heap MiB": func(f footprint) int { return f.heapMiB }, "goroutines": func(f footprint) int { return f.goroutines }, "open files": func(f footprint) int { return f.files },
	} {
		median := func(quarter int) int {
			part := slices.SortedFunc(slices.Values(seen[quarter*samples/4:][:samples/4]), func(a, b footprint) int { return of(a) - of(b) })
			return of(part[len(part)/2])
		}
		if t.Logf("%s by quarter: %d %d %d %d", name, median(0), median(1), median(2), median(3)); median(3) > median(1)*3/2 {
			t.Errorf("%s does not level off", name)
		}
	}
}

func (s *soak) runLeaf(slot int) {
	for stay := 0; s.ctx.Err() == nil; stay++ {
		home, replaced := filepath.Join(s.dir, fmt.Sprint("leaf", slot)), stay%8 == 7
		n, err := node.Open(node.Config{Home: home, NoListen: true})
		check(err)
		g, err := n.Group("")
		if err != nil {
			var invite node.Invite
			if invite, err = s.bridge.Invite(s.ctx, node.InviteOptions{}); err == nil {
				g, err = n.Join(s.ctx, invite.Ticket, nil)
			}
		}
		if err == nil {
			err = s.work(g, time.Duration(25+7*slot)*time.Second)
		}
		if err == nil && replaced {
			err = s.bridge.Remove(s.ctx, n.ID())
		}
		if check(n.Close()); replaced {
			check(os.RemoveAll(home))
		}
		if err != nil && s.ctx.Err() == nil {
			s.Error(err)
			return
		}
	}
}

// work sends 10 messages, 10 frames and 10 packets a second and a file at each visit, and takes in all that the others send.
func (s *soak) work(g *node.Group, length time.Duration) error {
	ctx, cancel := context.WithTimeout(s.ctx, length)
	var readers sync.WaitGroup
	defer readers.Wait()
	defer cancel()
	readers.Go(func() {
		for entry, err := range g.Read(ctx, node.Query{After: g.Cursor(), Follow: true}) {
			if err != nil {
				return
			}
			for _, file := range entry.Files {
				_, _ = g.Fetch(ctx, file.Blob.String(), nil) // its sender may have gone
			}
		}
	})
	readers.Go(func() {
		for _, err := range g.Watch(ctx, "") {
			if err != nil {
				return
			}
		}
	})
	call, err := g.JoinCall("soak", node.AllTracks)
	if err != nil {
		return err
	}
	defer call.Leave()
	live, err := g.OpenSession(ctx, node.SessionOptions{})
	if err == nil {
		content := fmt.Append(noise(500_000), time.Now())
		_, _, err = g.PublishFile(ctx, node.Message{Expires: time.Now().Add(time.Minute)}, bytes.NewReader(content))
	}
	ticker := time.NewTicker(100 * time.Millisecond)
	defer ticker.Stop()
	for i := 0; err == nil && ctx.Err() == nil; i++ {
		message := node.Message{Payload: noise(256)}
		if i%2 == 0 {
			message.Expires = time.Now().Add(time.Minute)
		}
		if _, err = g.Publish(s.ctx, message); err == nil {
			err = live.Write(message.Payload)
		}
		if <-ticker.C; err == nil {
			err = call.Send(0, message.Payload)
		}
	}
	return err
}
