package eventstore

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"idrelay/chain"
	"idrelay/eventstore/bell"
	"idrelay/eventstore/internal/link"
)

// Damage is what a log has lost and not got back.
type Damage struct {
	// Events and Bodies count those that cannot be read. Peers' copies go back at the same cursors.
	Events, Bodies uint64
	// Unplaced says that a stretch of the log lost both copies of its outline. Its events get new cursors.
	Unplaced bool
	// Held says that the node's own latest events may be among what is lost, so that writing could fork its chain.
	Held bool
	// Disowned counts the own events that were given up in this run, and Memos says that local memos were lost.
	Disowned uint64
	Memos    bool
}

type damage struct {
	blobs atomic.Bool
	alarm bell.Bell

	mu sync.Mutex
	// runs holds the damaged ones by their tips, and bodies each one's expiry by cursor.
	runs     map[chain.ID]lostRun
	bodies   map[uint64]int64
	voids    []void
	doubt    bool
	insisted bool
	disowned uint64
}

type lostRun struct {
	cursor, first, count, lost uint64
	branch                     int
}

func (d *damage) init() {
	d.alarm, d.runs, d.bodies = bell.New(), map[chain.ID]lostRun{}, map[uint64]int64{}
}

// restart is for a reading of the whole journal, which finds again all that is damaged.
func (d *damage) restart(e *errata) {
	d.mu.Lock()
	defer d.mu.Unlock()
	clear(d.bodies)
	maps.DeleteFunc(d.runs, func(_ chain.ID, r lostRun) bool { return e.disowned[r.cursor] })
	if d.voids, d.doubt = e.voids[len(e.voids)-e.unsalvaged:], e.doubt; d.doubt || len(d.voids) > 0 {
		d.alarm.Ring()
	}
}

func (d *damage) recordRun(r *run) {
	lost := lostRun{cursor: r.Cursor, first: r.First, count: r.Count, branch: r.Branch}
	for _, e := range r.events {
		if e == nil {
			lost.lost++
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if _, known := d.runs[r.Tip]; !known {
		d.alarm.Ring()
	}
	d.runs[r.Tip] = lost
}

// recordBody reports whether a body is newly found damaged.
func (d *damage) recordBody(cursor uint64, expires int64, damaged bool) (news bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if news = damaged && d.bodies[cursor] == 0; news {
		d.bodies[cursor] = expires
		d.alarm.Ring()
	} else if !damaged {
		delete(d.bodies, cursor)
	}
	return news
}

func (d *damage) hasBody(cursor uint64) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.bodies[cursor] != 0
}

func (d *damage) change(edit func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	edit()
}

func (d *damage) any() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return len(d.runs)+len(d.bodies)+len(d.voids) > 0 || d.doubt
}

// holds reports whether the node must not write after a view.
func (d *damage) holds(v *View) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.runs) == 0 || d.doubt || d.insisted {
		return d.doubt
	}
	own := v.ownBranch()
	if own == link.NoBranch {
		return false
	}
	_, lost := d.runs[v.tree.Branch(own).Tip]
	return lost
}

// Damage returns what has been found lost. It is found by reading, by Verify, and by a check of all bytes after a crash and each week.
func (l *Log) Damage() Damage {
	d, now := &l.damage, l.store.options.Now().UnixMilli()
	found := Damage{Held: d.holds(l.View()), Memos: l.memos.lost.Load()}
	d.mu.Lock()
	defer d.mu.Unlock()
	maps.DeleteFunc(d.bodies, func(_ uint64, expires int64) bool { return expires <= now })
	found.Bodies, found.Unplaced, found.Disowned = uint64(len(d.bodies)), len(d.voids) > 0 || d.doubt, d.disowned
	for _, r := range d.runs {
		found.Events += max(r.lost, 1)
	}
	return found
}

// Alarm gets a value when damage to events or bodies is newly found. It is for one goroutine.
func (l *Log) Alarm() <-chan struct{} { return l.damage.alarm }

// SawDamage reports whether damaged bytes have been met, and not replaced.
func (l *Log) SawDamage() bool { return l.SawDamagedEvents() || l.damage.blobs.Load() }

// SawDamagedEvents is SawDamage, leaving blobs aside.
func (l *Log) SawDamagedEvents() bool {
	d := l.Damage()
	return d.Events+d.Bodies > 0 || d.Unplaced
}

// NoteDamage makes SawDamage true, for a damaged blob.
func (l *Log) NoteDamage() { l.damage.blobs.Store(true) }

// Healed withdraws NoteDamage, after a verification that found nothing.
func (l *Log) Healed() { l.damage.blobs.Store(false) }

// Damaged returns the ranges of the damaged runs, in the order of the log.
func (l *Log) Damaged() (ranges []Range) {
	view := l.View()
	l.damage.mu.Lock()
	defer l.damage.mu.Unlock()
	runs := l.damage.runs
	for _, tip := range slices.SortedFunc(maps.Keys(runs), func(a, b chain.ID) int { return cmp.Compare(runs[a].cursor, runs[b].cursor) }) {
		if r := runs[tip]; r.branch < view.tree.BranchCount() {
			ranges = append(ranges, Range{Tip: chain.Ref{Tenure: view.tree.Branch(r.branch).Tenure, Seq: r.first + r.count - 1, ID: tip}, From: r.first})
		}
	}
	return ranges
}
