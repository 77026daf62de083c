// Package node is the API for apps: a whole idrelay node, embedded.
//
// [Open] starts a node in a directory of its own. [Node.Create] founds a
// [Group], [Group.Invite] makes a ticket, and [Node.Join] uses one. Members then
// [Group.Publish] messages and [Group.Read] them, from a cursor, in causal
// order. A message is on this node's disk when Publish returns, and reaches the
// others whenever there is a path to them, now or later.
//
// Everything here is safe for concurrent use.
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
	// A Role is "founder", "admin" or "member".
	Role = group.Role
)

// MaxPayload is the largest message, in bytes. Send anything larger as a file.
const MaxPayload = chain.MaxPayload

// Errors that callers may want to tell apart, with errors.Is.
var (
	ErrClosed     = eventstore.ErrClosed
	ErrDiskFull   = eventstore.ErrDiskFull
	ErrNotMember  = eventstore.ErrNotMember
	ErrNotAllowed = group.ErrNotAllowed
	ErrTooLarge   = chain.ErrTooLarge
	ErrRefused    = relay.ErrRefused
	ErrNotFound   = errors.New("not found")
)

// A Progress function hears how far a long task has come. Nil is valid.
type Progress func(done, total uint64)

func (p Progress) report(done, total uint64) {
	if p != nil {
		p(done, total)
	}
}
