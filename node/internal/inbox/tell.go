package inbox

import (
	"context"
	"maps"
	"time"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/chain/seal"
	"idrelay/eventstore"
	"idrelay/node/internal/rooms"
)

const (
	// tellSpacing makes a person who reads along write one event for many messages.
	tellSpacing = 5 * time.Second
	// seqsAtOnce keeps a report within one event, even if each seq has a room of its own.
	seqsAtOnce = 128
)

// A report is one item of the payload of a seal.KindRead event.
type report struct {
	_    struct{} `cbor:",toarray"`
	Room rooms.Room
	Seen map[chain.ID]uint64
}

// hear takes a report by another device. That may be a thief's, so made-up tenures and names cannot fill the memory.
func (in *Inbox) hear(state *group.State, e eventstore.Entry) {
	var reports []report
	if chain.Decode(e.Payload(), &reports) != nil {
		return
	}
	for _, r := range reports {
		if (chain.Draft{Kind: e.Kind, Channel: r.Room.Name}).Check() != nil {
			continue
		}
		if b := in.open(r.Room); b != nil {
			if len(b.Seen) >= seqsAtOnce {
				maps.DeleteFunc(r.Seen, func(tenure chain.ID, _ uint64) bool { return state.Tenure(tenure) == nil })
			}
			if len(r.Seen) <= seqsAtOnce {
				b.see(r.Seen)
			}
		}
	}
}

// Ring has KeepTelling look again, as it must when the person has a new device.
func (in *Inbox) Ring() { in.due.Ring() }

// KeepTelling lets the person's other devices know what was read here, until ctx ends. With no other device it writes nothing.
func (in *Inbox) KeepTelling(ctx context.Context, write func(chain.Draft) error) {
	for {
		if self := in.log.View().State().Device(in.self); self != nil && len(self.Person.CurrentDevices()) > 1 {
			told, err := in.tell(chain.Pair(self.Person.ID, self.Person.ID), write)
			if err != nil && self.Person.Reads() {
				in.Ring()
			}
			if told || err != nil {
				select {
				case <-time.After(tellSpacing):
				case <-ctx.Done():
				}
			}
		}
		select {
		case <-in.due:
		case <-ctx.Done():
			return
		}
	}
}

func (in *Inbox) tell(own chain.Circle, write func(chain.Draft) error) (told bool, err error) {
	untold, err := in.untold()
	for _, batch := range batches(untold) {
		if err == nil {
			err = write(chain.Draft{Kind: seal.KindRead, Circle: own, Payload: chain.Encode(batch)})
		}
	}
	if err != nil || len(untold) == 0 {
		return false, err
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, r := range untold {
		if b := in.open(r.Room); b != nil {
			b.Untold = !maps.Equal(b.Seen, r.Seen)
		}
	}
	return true, in.save()
}

func (in *Inbox) untold() (reports []report, err error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	err = in.load()
	for _, b := range in.boxes {
		if b.Untold {
			reports = append(reports, report{Room: b.Room, Seen: b.Seen})
		}
	}
	return reports, err
}

func batches(reports []report) (all [][]report) {
	count := 0
	for _, r := range reports {
		for tenure, seq := range r.Seen {
			if count++; count%seqsAtOnce == 1 {
				all = append(all, nil)
			}
			batch := &all[len(all)-1]
			if len(*batch) == 0 || (*batch)[len(*batch)-1].Room != r.Room {
				*batch = append(*batch, report{Room: r.Room, Seen: map[chain.ID]uint64{}})
			}
			(*batch)[len(*batch)-1].Seen[tenure] = seq
		}
	}
	return all
}
