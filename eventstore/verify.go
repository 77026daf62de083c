package eventstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"idrelay/chain"
	"idrelay/eventstore/internal/journal"
)

const maxFaults = 10_000

// A Fault is a stored event that is not as it was signed. Its ID is zero if that is lost too.
type Fault struct {
	Ref     chain.Ref
	Problem string
}

// eachRun reads all of the view's runs from the disk, with their bodies. It mends the outlines first.
func (v *View) eachRun(ctx context.Context, visit func(r *run, events []*chain.Event) (more bool)) error {
	l := v.log
	mended, err := l.journal.Replay(l.journal.End(), func(journal.Commit) error { return context.Cause(ctx) })
	l.store.countMended(l.id, mended)
	how := reading{window: l.journal.Window(), fromDisk: true}
	for cursor := uint64(1); cursor <= v.cursor && err == nil; {
		var r *run
		var events []*chain.Event
		err = l.consult(func(c *catalog) (err error) {
			if r, err = c.runAt(cursor, how); err == nil {
				events, err = c.eventsOf(r, how)
			}
			return err
		})
		if err = cmp.Or(err, context.Cause(ctx)); err != nil || !visit(r, events) {
			break
		}
		cursor = r.lastCursor() + 1
	}
	return err
}

func (l *Log) scrubIfDue(ctx context.Context, now int64) error {
	var scrubbed *atomic.Int64
	if err := l.consult(func(c *catalog) error { scrubbed = &c.scrubbed; return nil }); err != nil {
		return err
	}
	if since := now - scrubbed.Load(); since >= 0 && since < scrubSpacing.Milliseconds() {
		return nil
	}
	err := cmp.Or(l.View().eachRun(ctx, func(*run, []*chain.Event) bool { return true }), l.memos.scrub())
	if err == nil {
		scrubbed.Store(now)
	}
	return err
}

// Verify checks the encoding, signature, payload and dependencies of every
// linked event. It reports its progress, and stops at 10,000 faults.
func (v *View) Verify(ctx context.Context, progress func(checked uint64)) (checked uint64, faults []Fault, err error) {
	var unverified []*chain.Event
	flush := func() {
		if chain.Verify(unverified...) != nil {
			for _, e := range unverified {
				if chain.Verify(e) != nil {
					faults = append(faults, Fault{e.Ref(), "its signature does not verify"})
				}
			}
		}
		unverified = nil
		progress(checked)
	}
	v.log.store.index.Check()
	err = v.eachRun(ctx, func(r *run, events []*chain.Event) bool {
		sound, broken := v.verifyRun(r, events)
		checked, unverified, faults = checked+uint64(len(events)), append(unverified, sound...), append(faults, broken...)
		if len(unverified) >= 512 {
			flush()
		}
		return len(faults) < maxFaults
	})
	flush()
	return checked, faults, cmp.Or(err, v.log.memos.scrub())
}

func (v *View) verifyRun(r *run, events []*chain.Event) (sound []*chain.Event, faults []Fault) {
	for i, e := range events {
		ref, problem := chain.Ref{Tenure: v.tree.Branch(r.Branch).Tenure, Seq: r.First + uint64(i)}, "its bytes are damaged"
		switch {
		case e != nil && v.log.damage.hasBody(r.Cursor+uint64(i)):
			ref, problem = e.Ref(), "its payload is damaged"
		case e != nil:
			ref, problem = e.Ref(), v.verifyEvent(e, ref, events[max(i-1, 0)])
		default:
			ref.ID = r.named[i]
		}
		if problem != "" {
			faults = append(faults, Fault{ref, problem})
		} else {
			sound = append(sound, e)
		}
	}
	if !r.sound && len(faults) == 0 {
		faults = append(faults, Fault{events[0].Ref(), "the record of how it arrived is damaged"})
	}
	return sound, faults
}

// verifyEvent checks all but the signature. before saves looking up the usual prev.
func (v *View) verifyEvent(e *chain.Event, place chain.Ref, before *chain.Event) (problem string) {
	act, needs, err := v.State().Rules().Parse(e)
	if err != nil {
		return err.Error()
	}
	if t := v.State().Tenure(place.Tenure); e.GroupID() != v.log.id || t == nil || t.Author != e.Author || e.Seq != place.Seq {
		return "it is not of its tenure's author or group"
	}
	needs = append(needs, e.Cites()...)
	if act != nil {
		needs = append(needs, act.Names()...)
	}
	for _, ref := range needs {
		if before != nil && before.Ref() == ref {
			continue
		}
		if _, err := v.locate(ref); errors.Is(err, ErrNotFound) {
			return fmt.Sprintf("it depends on %s, which is missing", ref.ID)
		}
	}
	return ""
}
