package main

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"time"

	"idrelay/node"
)

func diskUse(count int) contest {
	l := load{size: eventSize, count: count, window: eventWindow}
	perEvent := func(dir string) []float64 {
		var bytes int64
		check(filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				bytes += must(entry.Info()).Size()
			}
			return err
		}))
		return []float64{float64(bytes) / float64(count)}
	}
	return between(func(s *stage) []float64 {
		m := found(s)
		m.fill(s, count)
		check(m.Close())
		return perEvent(m.Home())
	}, func(s *stage) []float64 {
		servers := startCluster(s, 1)
		l.count = count / 10 // it takes the same for each, and syncs each by itself
		l.start(s, jetStreamOn(servers, inFlight)).pour(l)
		return []float64{10 * perEvent(servers[0].StoreDir())[0]}
	}, row{"disk-bytes", "B/event", "JetStream", true, 1.4})
}

// spread times one event at a time through a whole group, and counts the copies that each member is sent.
func spread(size int, deliveryTarget, copiesTarget float64) contest {
	name, l := fmt.Sprint("group-", size), load{size: eventSize, count: 20}
	measure := func(s *stage, open system, copies func() int64) []float64 {
		f := l.start(s, open)
		time.Sleep(2 * time.Second) // for gossipsub's mesh to settle, and the last probes to pass
		before, pause := copies(), time.Duration(size)*time.Millisecond
		ms := f.drip(l.count, pause)
		time.Sleep(pause)
		return []float64{percentile(ms, 50), float64(copies()-before) / float64(l.count*(size-1))}
	}
	rows := []row{{name + "-delivery", "ms", "stock gossipsub", true, deliveryTarget}, {name + "-copies", "copies", "stock gossipsub", true, copiesTarget}}
	return between(func(s *stage) []float64 {
		members := team(s, size)
		return measure(s, chainedAmong(members), func() (copies int64) {
			for _, m := range members[1:] {
				copies += int64(m.group.Status().Events + m.Drops()["gossip_duplicate"])
			}
			return copies + int64(members[0].Drops()["gossip_duplicate"])
		})
	}, func(s *stage) []float64 {
		w := newSwarm(s, size)
		return measure(s, w.open, w.copies.Load)
	}, rows...)
}

// longHistory compares a node that has many events with one that has few.
func longHistory(few, many int) contest {
	against := fmt.Sprintf("%d events, not %d", few, many)
	rows := []row{
		{"resync-bytes", "B", against, true, 0}, {"resync-time", "ms", against, true, 0},
		{"start-time", "ms", against, true, 0}, {"start-memory", "MiB", against, true, 0},
	}
	return contest{rows: rows, sides: func(shared *stage) (ours, peer side) { return returning(shared, many), returning(shared, few) }}
}

// returning measures a member that comes back to find ten new events, from opening its node until it has them.
func returning(shared *stage, history int) side {
	const missing = 10
	founder := found(shared)
	founder.fill(shared, history)
	absent := founder.admit(shared)
	check(absent.Close())
	return func(s *stage) []float64 {
		founder.fill(s, missing)
		var opened, synced time.Duration
		var n *node.Node
		bytes := loopbackBytes(func() {
			began := time.Now()
			n = openNode(s, absent.Home(), false)
			opened = time.Since(began)
			g, want := must(n.Group("")), founder.group.Status().Digest
			for appended := g.Appended(); g.Status().Digest != want; appended = g.Appended() {
				await(s, appended)
			}
			synced = time.Since(began) - opened
		})
		check(n.Close())
		alone := startChild(s, "home:"+absent.Home())
		return []float64{bytes, synced.Seconds() * 1000, opened.Seconds() * 1000, alone.residentMiB()}
	}
}
