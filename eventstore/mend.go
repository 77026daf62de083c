package eventstore

import (
	"bytes"
	"context"
	"slices"

	"idrelay/chain"
)

// Mend puts good copies, whose signatures the caller has verified, in place of
// damaged events. A run is rewritten only once all of its events are sound.
func (l *Log) Mend(ctx context.Context, damaged []chain.Ref, good map[chain.ID]*chain.Event) error {
	var payloads []*chain.Event
	for _, ref := range damaged {
		needsPayload, err := l.mend(ref, good)
		if err != nil {
			return err
		}
		if needsPayload {
			payloads = append(payloads, good[ref.ID])
		}
	}
	return l.Take(ctx, &Source{Via: Sync}, payloads...)
}

func (l *Log) mend(ref chain.Ref, good map[chain.ID]*chain.Event) (needsPayload bool, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	view := l.View()
	at, err := view.locate(ref)
	if err != nil {
		return false, err
	}
	s, err := view.spanAt(at)
	if err != nil {
		return false, err
	}
	r, events, err := l.eventsOf(s)
	if err != nil {
		return false, err
	}
	var changes []change
	if e := good[ref.ID]; e != nil && e.Expires != 0 && e.Body != nil {
		changes, needsPayload = append(changes, l.encodeMissing(s.cursor-(s.lastSeq-ref.Seq), e)), true
	}
	for i := range events {
		if events[i] == nil {
			events[i] = good[s.id(s.firstSeq()+uint64(i))]
		}
	}
	if r.damaged && len(events) > 0 && !slices.Contains(events, nil) {
		r.records, r.Expiring = nil, events[0].Expires != 0
		for _, e := range events {
			if r.Expiring {
				e = e.WithBody(nil)
			}
			r.records = chain.Append(r.records, e)
		}
		changes = append(changes, change{l.key(tableLog, s.cursor), r.encode()})
	}
	if err := l.store.db.room(reserveFloor); err != nil || len(changes) == 0 {
		return false, err
	}
	return needsPayload, l.store.db.write(changes)
}

// Healed withdraws SawDamage, after a verification that found nothing.
func (l *Log) Healed() {
	l.sawDamage.Store(false)
	l.sawDamagedBlob.Store(false)
}

// rebuildSpan makes a damaged index entry anew from its run, which it must search the log for.
func (l *Log) rebuildSpan(branch int, lastSeq uint64) (found *span, err error) {
	err = l.store.db.scan(l.key(tableLog), nil, func(key, value []byte) (bool, error) {
		r := decodeRun(cursorOf(key), value)
		if r.damaged || len(r.records) == 0 || r.Branch != branch || r.First+r.Count-1 != lastSeq {
			return true, nil
		}
		events, err := chain.Load(bytes.Clone(r.records))
		found = &span{branch: branch, lastSeq: lastSeq, cursor: r.last}
		for _, e := range events {
			found.ids = append(found.ids, e.ID[:]...)
		}
		return false, err
	})
	if err == nil && found == nil {
		err = ErrDamaged
	}
	if err == nil && l.store.db.room(reserveFloor) == nil {
		err = l.store.db.write([]change{{l.key(tablePositions, uint64(branch), lastSeq), found.encode()}})
	}
	return found, err
}
