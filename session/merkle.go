package session

import (
	"golang.org/x/mod/sumdb/tlog"

	"idrelay/chain"
)

// A Salt is the first leaf of each of a session's trees. It never enters the
// chain, so a few keystrokes cannot be guessed from a root.
type Salt [16]byte

// A tree computes a segment's root as its frames go by, keeping one hash for each level.
type tree struct {
	leaves uint64
	depth  int
	stack  [64]tlog.Hash
}

func (t *tree) reset(salt Salt) {
	t.leaves, t.depth = 0, 0
	t.add(salt[:])
}

func (t *tree) add(leaf []byte) {
	hash := tlog.RecordHash(leaf)
	for n := t.leaves; n&1 == 1; n >>= 1 {
		t.depth--
		hash = tlog.NodeHash(t.stack[t.depth], hash)
	}
	t.stack[t.depth] = hash
	t.depth++
	t.leaves++
}

func (t *tree) frames() uint64 { return t.leaves - 1 }

func (t *tree) root() chain.ID {
	hash := t.stack[t.depth-1]
	for i := t.depth - 2; i >= 0; i-- {
		hash = tlog.NodeHash(t.stack[i], hash)
	}
	return chain.ID(hash)
}
