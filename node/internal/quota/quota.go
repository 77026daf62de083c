// Package quota measures how much this node's person stores in an encrypted group.
package quota

import (
	"context"
	"sync"
	"time"

	"idrelay/chain"
	"idrelay/eventstore"
	"idrelay/node/internal/marks"
)

// overhead stands for an event's header, so that empty messages are not free.
const overhead = 256

// Cost returns what an event is charged.
func Cost(payload uint64, blobs []chain.BlobRef) uint64 {
	for _, ref := range blobs {
		payload += min(ref.Size, 1<<40)
	}
	return overhead + payload
}

// A Meter keeps a sum that is cheap to add to and is never too low. It counts afresh only before it refuses.
type Meter struct {
	Log  *eventstore.Log
	Self chain.Key
	Now  func() time.Time

	mu sync.Mutex
	// stored is the sum up to the cursor, and promised that of the charges which the log does not have yet.
	cursor, stored, promised uint64
	// exactUntil is when the first of what is stored expires. stale says that some has gone already, and lapse when promises do.
	exactUntil int64
	stale      bool
	lapse      time.Time
}

// promiseTime is far longer than a write or a checkpoint takes. A promise that is older has failed, or was too high.
const promiseTime = 5 * time.Second

// Charge adds a cost, if the sum then stays within the limit.
func (m *Meter) Charge(ctx context.Context, cost, limit uint64) (used uint64, fits bool, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err = m.catchUp(ctx); err == nil && m.stored+m.promised+cost > limit {
		err = m.makeExact(ctx)
	}
	if used = m.stored + m.promised; err != nil || used+cost > limit {
		return used, false, err
	}
	m.promised, m.lapse = m.promised+cost, m.Now().Add(promiseTime)
	return used, true, nil
}

// Used returns the sum.
func (m *Meter) Used(ctx context.Context) (uint64, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	err := m.catchUp(ctx)
	if err == nil {
		err = m.makeExact(ctx)
	}
	return m.stored + m.promised, err
}

func (m *Meter) makeExact(ctx context.Context) error {
	if !m.stale && (m.exactUntil == 0 || m.Now().UnixMilli() < m.exactUntil) {
		return nil
	}
	promised := m.promised
	m.cursor, m.stored, m.exactUntil, m.stale = 0, 0, 0, false
	err := m.catchUp(ctx)
	m.promised = promised
	return err
}

func (m *Meter) catchUp(ctx context.Context) error {
	view, now := m.Log.View(), m.Now()
	if now.After(m.lapse) {
		m.promised = 0
	}
	self := view.State().Device(m.Self)
	if self == nil || m.cursor == view.Cursor() {
		return nil
	}
	err := view.Read(m.cursor, 0, eventstore.Filter{Author: m.Self, Person: self.Person.ID}).Drain(ctx, view, func(e eventstore.Entry) error {
		if m.cursor = e.Cursor; e.Signed().Kind == chain.KindSealed && e.Parts == 0 && view.State().Tenure(e.Tenure).Person == self.Person.ID {
			m.add(e, now)
		}
		return nil
	})
	if err == nil {
		m.cursor = view.Cursor()
	}
	return err
}

func (m *Meter) add(e eventstore.Entry, now time.Time) {
	cost := Cost(e.PayloadSize, e.Blobs)
	if e.Retracted || e.Erased {
		m.stale = m.stale || e.Retracted
		return
	}
	if e.Author == m.Self {
		m.promised -= min(m.promised, cost)
	}
	expires := e.Expires
	if marks.Audits(e.Event) && len(e.Blobs) > 0 {
		expires = e.Blobs[len(e.Blobs)-1].Expires
	}
	if expires != 0 && expires <= now.UnixMilli() {
		return
	}
	if m.stored += cost; expires != 0 && (m.exactUntil == 0 || expires < m.exactUntil) {
		m.exactUntil = expires
	}
}
