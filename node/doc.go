// Package node is the API for apps: a whole idrelay node, embedded.
//
// [Open] starts a node in a directory of its own. [Node.Create] founds a
// [Group], [Group.Invite] makes a ticket, and [Node.Join] uses one. Members then
// [Group.Publish] messages and [Group.Read] them, from a cursor, in causal
// order. A message is on this node's disk when Publish returns, and reaches the
// others whenever there is a path to them, now or later.
//
// # What else a group carries
//
//   - Files: [Group.PublishFile], then [Group.Fetch] and [Group.CopyFile].
//   - Keystrokes, cursors and game input: [Group.OpenSession] and [Group.Watch].
//   - Sound and video: [Group.JoinCall].
//   - An outcome that several members sign: [Group.OpenAttestation] and [Group.Claim].
//   - An app's own protocol between two members: [Group.Handle] and [Group.Dial].
//
// [Group.Members] and [Group.Peers] say who is in the group and how each is
// reached. [Node.Status] has the warnings that an app should show.
//
// # Promises
//
// Everything here is safe for concurrent use. An iterator's error is its last item.
//
// This package, [idrelay/node/edge], [idrelay/node/console] and [idrelay/node/web] are the API for
// apps: a program written against one release keeps working with every later one.
// The module's other packages are the node's parts. What they export stays too.
package node

import (
	"errors"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/eventstore"
	"idrelay/relay"
)

type (
	// An ID names an event, a group, a session or a file. Its text form is hex.
	ID = chain.ID
	// A MemberID is a node's public key. Its text form is the libp2p peer ID.
	MemberID = chain.Key
	// A Role is "founder", "admin" or "member". An encrypted group also has "waiting" and "bridge", which do not read.
	Role = group.Role
)

// MaxPayload is the largest message, in bytes. Send anything larger as a file.
const MaxPayload = chain.MaxPayload

// Errors that callers may want to tell apart, with errors.Is.
var (
	// ErrClosed means that the node has been closed.
	ErrClosed = eventstore.ErrClosed
	// ErrDiskFull means that there is too little room to write. Writing works again once there is more.
	ErrDiskFull = eventstore.ErrDiskFull
	// ErrNotMember means that this node has left the group, was removed, or never joined.
	ErrNotMember = eventstore.ErrNotMember
	// ErrNotAllowed means that this node's role does not permit the act.
	ErrNotAllowed = group.ErrNotAllowed
	// ErrTooLarge means that a message or a frame is over its limit.
	ErrTooLarge = chain.ErrTooLarge
	// ErrRefused means that a member turned a ticket down, such as one that is used up or expired.
	ErrRefused = relay.ErrRefused
	// ErrNotFound means that no group, member, event, file or the like has that name or ID.
	ErrNotFound = errors.New("not found")
)

// A Progress function hears how far a long task has come. Nil is valid.
type Progress func(done, total uint64)

func (p Progress) report(done, total uint64) {
	if p != nil {
		p(done, total)
	}
}
