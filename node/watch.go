package node

import (
	"context"
	"iter"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/eventstore"
	"idrelay/node/internal/marks"
	"idrelay/session"
)

// An Update is one thing that has happened in a live session. It always has the
// first four of its fields; the constants say which others each Type holds.
//
//	Type       one of the constants below
//	Session    ID        the session's header
//	Author     MemberID  its writer
//	AuthorName string    the writer's name now
//	Index      uint64    the frame, or the first of several; they count from 0
//	Count      uint64    how many frames a checkpoint or a gap covers
//	Payload    []byte    the frame or the state
//	Segment    uint64    the checkpoint; they count from 0
//	Root       ID        the Merkle root that the checkpoint signs
//	Salt       [16]byte  the root's first leaf; zero if the writer was never reached
//	Verified   bool      the checkpoint matches what this node got
//	Mismatch   bool      it contradicts that
//	Clean      bool      the writer closed the session, and contradicted nothing
type Update = session.Update

// The types of Update.
const (
	// UpdateFrame holds Index and Payload. It is provisional until its checkpoint.
	UpdateFrame = session.Frame
	// UpdateState holds in Payload the app's state before frame Index.
	UpdateState = session.State
	// UpdateCheckpoint says whether Count frames from Index are Verified as the writer
	// signed them, or are a Mismatch. With neither, some were missed.
	UpdateCheckpoint = session.Confirmation
	// UpdateGap says that Count frames from Index will not come.
	UpdateGap = session.Gap
	// UpdateEquivocation says that the writer has signed a second checkpoint for Segment.
	UpdateEquivocation = session.Equivocation
	// UpdateClosed says that the session has ended, and whether it is Clean.
	UpdateClosed = session.End
)

// Watch follows every live session on a channel. One that opens after the call
// comes from its first frame; one already open comes from its latest state or,
// without states, its latest checkpoint. A watcher that is too slow holds nobody
// up, and gets a gap. An error is the last item.
//
// The channel is an address, as for Message. The watch keeps to what that stood for at
// the call, and ends with ErrNotAllowed when this person is out of a private channel.
func (g *Group) Watch(ctx context.Context, channel string) iter.Seq2[Update, error] {
	room, _, err := g.resolve(channel)
	if err != nil {
		return func(yield func(Update, error) bool) { yield(Update{}, err) }
	}
	run := g.sessions.Watch(room)
	return func(yield func(Update, error) bool) {
		ctx, cancel := g.bound(ctx)
		defer cancel()
		stopped, named := false, updateNamer(g)
		err := run(ctx, func(u Update) {
			if !stopped && !yield(named(u), nil) {
				stopped = true
				cancel()
			}
		})
		if !stopped {
			yield(Update{}, err)
		}
	}
}

// updateNamer remembers the last author, since frames come by the million.
func updateNamer(g *Group) func(Update) Update {
	var last Update
	var asOf *group.State
	return func(u Update) Update {
		if state := g.state(); state != asOf || u.Author != last.Author {
			asOf, last = state, Update{Author: u.Author}
			for _, t := range state.TenuresOf(u.Author) {
				if t.Current() || last.AuthorName == "" {
					last.AuthorName = t.Name
				}
			}
		}
		u.AuthorName = last.AuthorName
		return u
	}
}

// Replay gives an audited session's frames and checkpoints as Watch did, checking
// each blob against its checkpoint and fetching those that this node lacks. What
// has expired, or nobody online has, is a gap. The session is named by its ID,
// or a unique prefix of it. An error is the last item.
func (g *Group) Replay(ctx context.Context, id string) iter.Seq2[Update, error] {
	return func(yield func(Update, error) bool) {
		stopped, named := false, updateNamer(g)
		err := g.replay(ctx, id, func(u Update) bool {
			stopped = stopped || !yield(named(u), nil)
			return !stopped
		})
		if err != nil && !stopped {
			yield(Update{}, err)
		}
	}
}

func (g *Group) replay(ctx context.Context, id string, tell func(Update) bool) error {
	ctx, cancel := g.bound(ctx)
	defer cancel()
	opened, err := g.auditedSession(id, "frames")
	if err != nil {
		return err
	}
	fetcher := g.mesh.NewFetcher(ctx)
	defer fetcher.Close()
	return g.sessions.Replay(ctx, opened, func(checkpoint *chain.Event) { g.audits.Fetch(fetcher, checkpoint) }, tell)
}

// auditedSession returns a session's header, or says that it did not keep what is wanted.
func (g *Group) auditedSession(id, wanted string) (eventstore.Entry, error) {
	opened, err := findMarked(g.log.View(), marks.Session, "session", id)
	if err != nil {
		return opened, err
	}
	if header, err := session.ParseHeader(opened.Event); err != nil || !header.Audited {
		return opened, notFound("session %s kept no %s, only checkpoints; open one with [SessionOptions.Audit]", opened.ID.Short(), wanted)
	}
	return opened, nil
}
