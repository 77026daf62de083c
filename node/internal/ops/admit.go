package ops

// A Stay says how long a call may hold its connection, and so how early it is refused when they run short.
type Stay int

// The stays.
const (
	// Glance is status, which must answer when nothing else does.
	Glance Stay = iota
	// Task ends by itself, or with its input.
	Task
	// Follower goes on until its client leaves.
	Follower
)

func stayOf(op string, follow bool) Stay {
	switch {
	case op == "status" || op == "doctor":
		return Glance
	case follow || op == "live/watch":
		return Follower
	}
	return Task
}
