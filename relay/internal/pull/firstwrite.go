package pull

import "time"

const firstWriteIn = 2 * time.Second

// A Recovery is how far a node that has just started has come in getting its own events back.
type Recovery struct {
	// Synced says that it has synced with a member, and Alone that there is none to sync with.
	Synced, Alone bool
	// Behind says that a peer has events of this node's that it lacks, and Advanced that its log has grown since it last looked.
	Behind, Advanced bool
}

// A FirstWrite holds back a node that has just started. If it was restored from a backup, writing before its
// own later events are back would fork its chain.
type FirstWrite struct{ deadline time.Time }

// HoldFirstWrite returns the hold for a node that started at some time.
func HoldFirstWrite(started time.Time) FirstWrite { return FirstWrite{started.Add(firstWriteIn)} }

// Wait returns how much longer to hold the write if nothing changes, or 0 to let it go.
func (w *FirstWrite) Wait(r Recovery, now time.Time) time.Duration {
	if r.Behind && r.Advanced {
		w.deadline = now.Add(pullGrace + firstWriteIn)
	}
	if !r.Behind && (r.Synced || r.Alone) {
		return 0
	}
	return max(w.deadline.Sub(now), 0)
}
