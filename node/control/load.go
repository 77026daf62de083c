package control

import (
	"fmt"
	"sync"
	"time"

	"idrelay/node/internal/ops"
)

// refusalMemory is how long status warns of a refusal.
const refusalMemory = 10 * time.Minute

// A door keeps commands from using up the files that the process may open, which the store needs too.
type door struct {
	files int
	// connections is above MaxCommands, so that there is always one on which to refuse, or to give the status.
	connections int

	mu        sync.Mutex
	load      ops.Load
	refusedAt time.Time
}

func newDoor(files int) *door {
	connections := max(min(files, 1<<16)*3/8, 8)
	return &door{files: files, connections: connections, load: ops.Load{MaxCommands: connections * 7 / 8, MaxFollowers: connections * 5 / 8}}
}

func (d *door) admit(stay ops.Stay) (leave func(), _ error) {
	if stay == ops.Glance {
		return func() {}, nil
	}
	followers := 0
	if stay == ops.Follower {
		followers = 1
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if full := d.fullLocked(followers > 0); full != "" {
		d.load.Refused, d.refusedAt = d.load.Refused+1, time.Now()
		return nil, fmt.Errorf("too many connections: %s", full)
	}
	d.load.Commands, d.load.Followers = d.load.Commands+1, d.load.Followers+followers
	return func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.load.Commands, d.load.Followers = d.load.Commands-1, d.load.Followers-followers
	}, nil
}

// fullLocked says why there is no room, if there is none.
func (d *door) fullLocked(follower bool) string {
	const format = "the node serves %d %s, the most that its limit of %d open files allows; end some, or raise the limit (ulimit -n, LimitNOFILE) and restart it"
	switch {
	case follower && d.load.Followers >= d.load.MaxFollowers:
		return fmt.Sprintf(format, d.load.Followers, "followers ([LogArgs.Follow], [api.LiveWatch])", d.files)
	case d.load.Commands >= d.load.MaxCommands:
		return fmt.Sprintf(format, d.load.Commands, "commands at once", d.files)
	}
	return ""
}

// report adds how busy the socket is, and a warning if it is full or has lately been.
func (d *door) report(s *Status) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if full := d.fullLocked(true); full != "" {
		s.Warnings = append(s.Warnings, fmt.Sprintf("control connections are at their limit, and %d have been refused: %s", d.load.Refused, full))
	} else if time.Since(d.refusedAt) < refusalMemory {
		s.Warnings = append(s.Warnings, fmt.Sprintf("%d control connections have been refused for the limit of %d open files; there is room again", d.load.Refused, d.files))
	}
	s.Control = d.load
}
