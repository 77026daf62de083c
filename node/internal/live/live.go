// Package live runs a group's live sessions on a node: writing and serving them, watching and
// replaying them, and sending the messages of live channels as their frames.
//
// Package session has the rules, and no IO. This package gives it its goroutines, its clock, its streams
// and the log. Frames go by streams, from the writer to each watcher. Only a session's header and its
// checkpoints are events, and each of those is written by [Sessions.write].
//
// A session is in one room, and all of it is for that room's readers: its events are sealed for the room's
// circle, and a stream carries nothing more once either end has left that.
package live

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/chain/seal"
	"idrelay/eventstore"
	"idrelay/eventstore/bell"
	"idrelay/node/internal/rooms"
	"idrelay/session"
)

const service = "session"

// needs is what a node must be allowed, to write or watch a room's sessions and at both ends of their streams.
func needs(room rooms.Room) group.Capability { return group.ReadIn(room.Circle) }

// A Log is what sessions need of a group's log.
type Log interface {
	View() *eventstore.View
	Tail() *eventstore.Reader
	WriteAfter(ctx context.Context, earlier *eventstore.Pending, d chain.Draft, e eventstore.Extension) (*eventstore.Pending, error)
}

// A Mesh connects this node with the other members.
type Mesh interface {
	// Serve has handler take each stream to a service. The stream is closed when it returns.
	Serve(service string, needs group.Capability, handler func(peer chain.Key, s Stream) error)
	Dial(ctx context.Context, member chain.Key, service string, needs group.Capability) (Stream, error)
	// Changed returns a channel that is closed when routes, or what this node is allowed, next change.
	Changed() <-chan struct{}
}

// A Stream is private to its two ends, whatever bridges it crosses.
type Stream interface {
	session.Stream
	// SetIdleTimeout limits how long a read or a write may make no progress, and SetWriteTimeout only a write.
	SetIdleTimeout(time.Duration)
	SetWriteTimeout(time.Duration)
	// Require has a stream that is being served last only while both ends have one more capability.
	Require(group.Capability) error
	// Distrust has later streams avoid this one's bridges, where they can.
	Distrust()
	Close() error
}

// Audits stores the frames of audited sessions.
type Audits interface {
	// Keep holds a blob against compaction until release. In an encrypted group, key opens it.
	Keep(content []byte) (ref chain.BlobRef, key seal.Secret, release func(), err error)
	// Frames returns those that a checkpoint sealed, if its blob is here.
	Frames(e eventstore.Entry, c *session.Checkpoint) (session.Salt, [][]byte, error)
	// State does the same for a last checkpoint that holds a state.
	State(e eventstore.Entry, last *session.Checkpoint) (session.StateBlob, error)

	// The rest keep the latest state of each session that this node has open, against a crash.
	SaveState(id chain.ID, state session.StateBlob) error
	SavedState(id chain.ID) session.StateBlob
	SavedSessions() []chain.ID
	DropState(id chain.ID)
}

// A Config is what a group's sessions work with.
type Config struct {
	Self   chain.Key
	Log    Log
	Mesh   Mesh
	Audits Audits
	// Allowed says why this node lacks a capability, if it does. Writable also waits until the log may be written.
	Allowed  func(group.Capability) error
	Writable func(context.Context, group.Capability) error
	// KeepMs returns how long a room's audit blobs are kept, or 0 if it does not say.
	KeepMs func(rooms.Room) int64
	// Spawn runs a task that the owner will wait for, unless the sessions' context has ended.
	Spawn   func(task func()) (started bool)
	Now     func() time.Time
	Dropped func(reason string)
}

// Sessions is a node's part in one group's live sessions.
type Sessions struct {
	Config
	ctx      context.Context
	channels channels
	// opening is held from before a header is published until its session can be served.
	opening *semaphore.Weighted
	// orphaned rings when a session has failed before its last checkpoint.
	orphaned bell.Bell

	mu sync.Mutex
	// byID holds the sessions that this node writes, and those just closed.
	byID map[chain.ID]*Session
}

// New serves watchers from now on. When ctx ends, so does each session that is still open.
func New(ctx context.Context, config Config) *Sessions {
	all := &Sessions{Config: config, ctx: ctx, opening: semaphore.NewWeighted(1), orphaned: bell.New(), byID: map[chain.ID]*Session{}}
	all.channels = channels{lock: semaphore.NewWeighted(1), open: map[topic]*Session{}}
	all.Mesh.Serve(service, group.Read, all.serve)
	return all
}

// A draft is a header or a checkpoint that is still to be signed.
type draft struct {
	kind     string
	room     rooms.Room
	blobs    []chain.BlobRef
	blobKeys [][32]byte
	// after, if set, is a write that this one follows, and fails with. payload is given that write's ID, once it has one.
	after   *eventstore.Pending
	payload func(after chain.ID) any
	// messages is how many of a live channel's it stands for.
	messages uint64
}

// write queues a draft for the log.
func (all *Sessions) write(ctx context.Context, d draft) (*eventstore.Pending, error) {
	event := chain.Draft{Kind: d.kind, Circle: d.room.Circle, Channel: d.room.Name, Blobs: d.blobs, BlobKeys: d.blobKeys}
	encode := func(after chain.ID) []byte { return chain.Encode(d.payload(after)) }
	if d.after == nil {
		event.Payload, encode = encode(chain.ID{}), nil
	}
	return all.Log.WriteAfter(ctx, d.after, event, eventstore.Extension{Payload: encode, Parts: d.messages})
}
