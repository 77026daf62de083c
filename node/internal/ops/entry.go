package ops

import (
	"idrelay/chain"
	"idrelay/node"
	"idrelay/session"
)

// EntryOf returns an entry as the log operation gives it.
func EntryOf(g *node.Group, e node.Entry) Entry { return new(authorNames).entry(g, e) }

// IsMessage reports whether an entry is an app's, and not the protocol's own.
func IsMessage(e node.Entry) bool { return !chain.Reserved(e.Kind) }

// OpensSession reports whether an entry is the header of a live session.
func OpensSession(e node.Entry) bool { return e.Kind == session.KindHeader }

// IgnoreInput reads the request to its end, after which the server notices a client that goes away.
func (c *Call) IgnoreInput() { c.ignoreInput() }
