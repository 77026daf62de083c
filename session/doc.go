// Package session carries live input at the speed of a bare stream, and keeps
// it accountable afterwards.
//
// A session begins with one signed [Header]. Its frames are never signed or
// stored: a [Writer] sends them to each watcher under a MAC whose key only
// those two hold, and a [Receiver] checks that. Every so often the writer seals
// the frames so far with a [Checkpoint], an ordinary durable event that holds
// their Merkle root. A [Tracker] hands frames on at once, as provisional, and
// confirms or exposes them when the checkpoint comes.
//
// Nothing here reads a clock or opens a connection: time and streams are given.
//
// This package is a part of the node. Apps use [idrelay/node].
package session

import "errors"

const (
	// MaxFrame is the largest frame, in bytes, unless a session allows more.
	MaxFrame = 64 << 10
	// MaxState is the largest app state, which with its MAC must fit one message.
	MaxState = 16<<20 - 1<<10
	// defaultWindow is how many bytes of recent frames a writer keeps.
	defaultWindow = 64 << 20
)

var (
	// ErrClosed is returned for writing to a session that has ended.
	ErrClosed = errors.New("the session is closed")
	// ErrBacklog is returned while too many checkpoints wait to be taken.
	ErrBacklog = errors.New("too many checkpoints wait for the disk")
	// errTampered is returned for a stream that is not as its writer sent it.
	errTampered = errors.New("the stream was tampered with")
	// ErrGone is returned when the writer has no such session, or no longer has it.
	ErrGone = errors.New("the writer does not have the session")
)

// A Stream is an ordered stream of messages between a writer and one watcher.
type Stream interface {
	// ReadMessage returns the next message, in buf if it fits.
	ReadMessage(buf []byte, limit int) ([]byte, error)
	WriteMessage(message []byte) error
	// Abort makes reads and writes fail, those under way too.
	Abort()
}
