// Package chain defines the signed events that a group's history is made of.
//
// An event is a header, a signature and a payload. The header names the
// payload by hash, the author's previous event, and the latest events of other
// members that the author had seen. So one event vouches for everything behind
// it, and a relay can withhold events but cannot alter or reorder them.
//
// A header has exactly one valid encoding, and every hash and signature has a
// domain of its own. The package does no IO and never reads a clock.
//
// This package is a part of the node. Apps use [idrelay/node].
package chain

import "errors"

// Version is the protocol version that this package reads and writes.
const Version = 1

var (
	// ErrMalformed marks bytes that break the format or one of its limits.
	ErrMalformed = errors.New("malformed")
	// ErrSignature marks a signature that does not verify.
	ErrSignature = errors.New("bad signature")
	// ErrTooLarge marks a payload over MaxPayload.
	ErrTooLarge = errors.New("payload too large")
	// errVersion marks an event from a later protocol version.
	errVersion = errors.New("written by a newer protocol version; upgrade idrelay")
)
