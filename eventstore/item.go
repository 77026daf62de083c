package eventstore

import (
	"fmt"
	"math"

	"github.com/fxamacker/cbor/v2"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/eventstore/internal/journal"
	"idrelay/eventstore/internal/link"
)

// A run stops growing at either limit, so that reading one event is cheap and damage stays small.
const (
	runBytes  = 16 << 10
	runEvents = 32
)

// Via says how an event reached this node.
type Via uint8

// The ways in.
const (
	Local Via = iota
	Gossip
	Sync
)

// A commit's outline is a CBOR array of items. Their numbers and keys are the stored format.
type itemKind uint8

const (
	// A run is Count consecutive events of one branch that came the same way.
	itemRun itemKind = iota
	// Shifts say that earlier events stopped counting, or started to. Each takes a cursor for every seq that it spans.
	itemShifts
	// An unfolding gives Count cursors to the parts of the event at the cursor Of.
	itemUnfolding
	// A gap is cursors that hold nothing, up to Of. With Doubt, outlines were lost and the commits from Void on are out of the log.
	itemGap
	// The event at Of is no longer among the Todos.
	itemSettled
	// The body of the event at Of has come after it.
	itemBody
	// The event at Of is erased, or with Restored no longer is, and its body may be deleted from Expires on. With no Of it is all within Shifts.
	itemErasure
	// A patch is a good copy of the run at Of.
	itemPatch
	// The own run at Of is lost, and the chain goes on from before it once the node may write again.
	itemDisowned
	// The node may write again.
	itemResumed
	// All that could be read of the commits that gaps took out is back in the log.
	itemSalvaged
	// Own events have cited the tips of some branches.
	itemCited
	// The node has learnt the Secret of the key whose ID is Tip.
	itemSecret
	// The shut run at Of can now be opened, and its events take these cursors.
	itemReveal
)

// An item's content follows that of the one before: packed events, then hop records, then expiring bodies.
type item struct {
	Kind itemKind `cbor:"1,keyasint,omitempty"`
	// Cursor is the first of the Count that the item takes.
	Cursor uint64 `cbor:"2,keyasint,omitempty"`
	Count  uint64 `cbor:"3,keyasint,omitempty"`
	Branch int    `cbor:"4,keyasint,omitempty"`
	First  uint64 `cbor:"5,keyasint,omitempty"`
	// Hidden is how many of the last events did not count when they were linked.
	Hidden uint64 `cbor:"6,keyasint,omitempty"`
	Via    Via    `cbor:"7,keyasint,omitempty"`
	// Tip is the ID of the last event, which vouches for all of the run.
	Tip chain.ID `cbor:"8,keyasint,omitzero"`
	// Order is that of the first event. Each of the others follows from the one before, up to Last.
	Order link.Order `cbor:"9,keyasint,omitzero"`
	Last  link.Order `cbor:"10,keyasint,omitzero"`
	// Sum covers the events and the hop records. A body is checked against its event.
	Size      int    `cbor:"11,keyasint,omitempty"`
	TrailSize int    `cbor:"12,keyasint,omitempty"`
	BodySize  int    `cbor:"13,keyasint,omitempty"`
	Sum       uint32 `cbor:"14,keyasint,omitempty"`
	// Expires is the latest expiry among the events.
	Expires int64 `cbor:"15,keyasint,omitempty"`
	// Cites holds the branches whose tips own events cite.
	Cites []int `cbor:"16,keyasint,omitempty"`
	// Opens is set on a branch's first run.
	Opens *opening `cbor:"17,keyasint,omitempty"`
	// An act is a run of its own, and is packed here: membership must never wait for a peer.
	Act []byte `cbor:"18,keyasint,omitempty"`
	Cut []int  `cbor:"19,keyasint,omitempty"`

	Shifts   []link.Shift `cbor:"20,keyasint,omitempty"`
	Restored bool         `cbor:"21,keyasint,omitempty"`
	Of       uint64       `cbor:"22,keyasint,omitempty"`
	Doubt    bool         `cbor:"23,keyasint,omitempty"`
	Void     journal.Pos  `cbor:"24,keyasint,omitempty"`
	// Parity is the XOR of the payload hashes in a run of several durable events. It keeps one damaged payload from hiding the IDs after it.
	Parity chain.ID `cbor:"25,keyasint,omitzero"`

	// At is where the content is. Only the index stores it.
	At journal.Pos `cbor:"26,keyasint,omitempty"`

	// A Sealed run's events are all under one key. If it is Shut too, no reader has them until they are revealed.
	Sealed bool `cbor:"27,keyasint,omitempty"`
	Shut   bool `cbor:"28,keyasint,omitempty"`
	// Secret is locked with the node's own key.
	Secret []byte       `cbor:"29,keyasint,omitempty"`
	Circle chain.Circle `cbor:"30,keyasint,omitzero"`

	// Came is when a run that can be erased was stored, in minutes of Unix time.
	Came int64 `cbor:"31,keyasint,omitempty"`
	// Erased shifts tell of an erasure. The events count as before.
	Erased bool `cbor:"32,keyasint,omitempty"`
}

type opening struct {
	_      struct{} `cbor:",toarray"`
	Tenure chain.ID
	Parent int
}

func (it *item) lastCursor() uint64    { return it.Cursor + it.Count - 1 }
func (it *item) lastSeq() uint64       { return it.First + it.Count - 1 }
func (it *item) bodiesAt() journal.Pos { return it.At + journal.Pos(it.Size+it.TrailSize) }

func (it *item) holds(cursor uint64) bool { return it.Cursor <= cursor && cursor <= it.lastCursor() }

func (it *item) lastOrder() link.Order { return it.Order.Later(it.Last) }

// These bytes never leave the node and have their checksums, so they need no limits.
var decoder, _ = cbor.DecOptions{MaxArrayElements: math.MaxInt32}.DecMode()

func encode(value any) []byte {
	data, err := cbor.Marshal(value)
	if err != nil {
		panic(err) // the type has no encoding
	}
	return data
}

func decode(data []byte, into any) error {
	if err := decoder.Unmarshal(data, into); err != nil {
		return fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return nil
}

// place tells items where their content is.
func place(items []*item, content journal.Pos) {
	for _, it := range items {
		it.At, content = content, content+journal.Pos(it.Size+it.TrailSize+it.BodySize)
	}
}

func itemsOf(c journal.Commit) (items []*item, err error) {
	err = decode(c.Outline, &items)
	place(items, c.Content)
	return items, err
}

func (it *item) act(t *link.Tree) (*group.Act, error) {
	events, err := chain.Unpack(t.Group, it.Act)
	if err != nil || len(events) != 1 {
		return nil, ErrDamaged
	}
	rules, founded := t.Rules()
	if !founded {
		rules = group.RulesOf(events[0])
	}
	act, _, err := rules.Parse(events[0])
	return act, err
}

// grow adds to a tree what an item says of its shape.
func (it *item) grow(t *link.Tree) error {
	if it.Kind == itemRun {
		if it.Opens != nil && it.Branch == t.BranchCount() {
			t.Open(it.Opens.Tenure, it.Opens.Parent, it.First)
		}
		if it.Branch >= t.BranchCount() || t.Branch(it.Branch).End != it.First {
			return fmt.Errorf("%w: the run at cursor %d does not follow on", ErrDamaged, it.Cursor)
		}
		t.Extend(it.Branch, it.Count, min(len(it.Act), 1), it.Tip, it.lastOrder())
	}
	for _, n := range it.Cites {
		t.Cite(n)
	}
	return it.addAct(t)
}

func (it *item) addAct(t *link.Tree) error {
	if it.Act == nil {
		return nil
	}
	act, err := it.act(t)
	if err == nil {
		t.AddAct(act, it.Branch, it.Cut, it.Hidden == 0)
	}
	return err
}
