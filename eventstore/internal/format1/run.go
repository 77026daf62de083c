package format1

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sort"

	"github.com/fxamacker/cbor/v2"

	"idrelay/chain"
	"idrelay/eventstore/internal/link"
)

// A Run is one record of the log: events of one branch, or shifts, or an unfolding. With none of those, its cursors held
// one of the last two and it is damaged. It was stored as event records | CBOR of the fields | length of that (4) | checksum.
type Run struct {
	Branch int    `cbor:"1,keyasint"`
	First  uint64 `cbor:"2,keyasint"`
	Count  uint64 `cbor:"3,keyasint"`
	// Shown is how many of the leading events counted when they were linked.
	Shown    uint64       `cbor:"4,keyasint"`
	Via      uint8        `cbor:"5,keyasint"`
	Trail    []byte       `cbor:"6,keyasint"`
	Shifts   []link.Shift `cbor:"8,keyasint"`
	Restored bool         `cbor:"9,keyasint"`
	Unfolds  uint64       `cbor:"10,keyasint"`

	// Cursor is the first of Count. Events has nil for each that is damaged, and has every body that is still on the disk.
	Cursor uint64         `cbor:"-"`
	Events []*chain.Event `cbor:"-"`
	IDs    []chain.ID     `cbor:"-"`
}

const viaSync = 2

// EachRun visits the log from its first cursor to its last.
func (g *Group) EachRun(visit func(Run) error) error {
	next := uint64(1)
	emit := func(r Run) error {
		g.attachPayloads(r)
		next = r.Cursor + r.Count
		return visit(r)
	}
	err := scan(g.txn, g.key(tableLog), func(key, value []byte) error {
		last := binary.BigEndian.Uint64(key)
		r, ok := decodeRun(last, value)
		if !ok || r.Cursor < next {
			return g.salvage(next, last, value, emit)
		}
		if err := g.salvage(next, r.Cursor-1, nil, emit); err != nil {
			return err
		}
		return emit(r)
	})
	if err == nil {
		err = g.salvage(next, g.Cursor, nil, emit)
	}
	g.Cursor = next - 1
	return err
}

func decodeRun(last uint64, value []byte) (r Run, ok bool) {
	whole, ok := unseal(value)
	if !ok || len(whole) < 4 {
		return r, false
	}
	end := len(whole) - 4
	start := end - int(binary.BigEndian.Uint32(whole[end:]))
	if start < 0 || cbor.Unmarshal(whole[start:end], &r) != nil {
		return r, false
	}
	var err error
	r.Events, err = chain.Load(whole[:start])
	for _, e := range r.Events {
		r.IDs = append(r.IDs, e.ID)
	}
	r.Cursor = last + 1 - r.Count
	return r, err == nil
}

// An indexedRun is the index entry of one run.
type indexedRun struct {
	branch        int
	lastSeq, last uint64
	ids           []byte
}

// salvage makes the runs between two cursors from the index, with each event in some damaged bytes that still proves itself.
func (g *Group) salvage(from, to uint64, damaged []byte, emit func(Run) error) error {
	if from > to {
		return nil
	}
	if err := g.loadIndexed(); err != nil {
		return err
	}
	proven := provenIn(damaged)
	for _, s := range g.indexed[sort.Search(len(g.indexed), func(i int) bool { return g.indexed[i].last >= from }):] {
		count := uint64(len(s.ids) / len(chain.ID{}))
		r := Run{Branch: s.branch, First: s.lastSeq + 1 - count, Count: count, Shown: count, Via: viaSync, Cursor: s.last + 1 - count}
		if s.last > to {
			break
		}
		if r.Cursor > from {
			if err := emit(Run{Cursor: from, Count: r.Cursor - from}); err != nil {
				return err
			}
		}
		var act struct {
			_       struct{} `cbor:",toarray"`
			Record  []byte
			Branch  int
			Cut     []int
			Applied bool
		}
		if g.get(tableActs, s.last, &act) {
			maps.Copy(proven, provenIn(act.Record))
		}
		for id := range slices.Chunk(s.ids, len(chain.ID{})) {
			r.IDs, r.Events = append(r.IDs, chain.ID(id)), append(r.Events, proven[chain.ID(id)])
		}
		if err := emit(r); err != nil {
			return err
		}
		from = s.last + 1
	}
	if from > to {
		return nil
	}
	return emit(Run{Cursor: from, Count: to + 1 - from})
}

func (g *Group) loadIndexed() error {
	if g.indexed != nil {
		return nil
	}
	err := scan(g.txn, g.key(tablePositions), func(key, value []byte) error {
		if value, ok := unseal(value); ok {
			number := binary.BigEndian.Uint64
			g.indexed = append(g.indexed, indexedRun{int(number(key)), number(key[8:]), number(value), value[8:]})
		}
		return nil
	})
	slices.SortFunc(g.indexed, func(a, b indexedRun) int { return cmp.Compare(a.last, b.last) })
	return err
}

// provenIn tries every offset, since a broken length hides where the next record begins.
func provenIn(data []byte) map[chain.ID]*chain.Event {
	proven := map[chain.ID]*chain.Event{}
	for len(data) > 0 {
		record, rest, _ := chain.Cut(data)
		if events, _ := chain.Parse(record); len(events) == 1 && chain.Verify(events...) == nil {
			proven[events[0].ID], data = events[0], rest
		} else {
			data = data[1:]
		}
	}
	return proven
}

// attachPayloads leaves out one that is damaged, which is then asked for like any that is missing.
func (g *Group) attachPayloads(r Run) {
	var slots []struct {
		_                  struct{} `cbor:",toarray"`
		File, Offset, Size uint32
		Expires            int64
	}
	expiring := slices.ContainsFunc(r.Events, func(e *chain.Event) bool { return e != nil && e.Expires != 0 })
	if !expiring || !g.get(tableSlots, r.Cursor+r.Count-1, &slots) {
		return
	}
	for i, slot := range slots[:min(len(slots), len(r.Events))] {
		file, err := os.Open(filepath.Join(g.dir, Payloads, fmt.Sprintf("%010d", slot.File)))
		if err != nil {
			continue
		}
		body := make([]byte, slot.Size)
		_, _ = file.ReadAt(body, int64(slot.Offset))
		if _ = file.Close(); r.Events[i] != nil {
			r.Events[i] = cmp.Or(r.Events[i].WithBody(body), r.Events[i])
		}
	}
}
