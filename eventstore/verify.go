package eventstore

import (
	"context"
	"errors"
	"fmt"

	"idrelay/chain"
	"idrelay/chain/group"
)

const maxFaults = 10_000

// A Fault is a stored event that is not as it was signed.
type Fault struct {
	Ref     chain.Ref
	Problem string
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
	for n := range v.branches {
		b := &v.branches[n]
		for seq := b.Start; seq < b.End && len(faults) < maxFaults; {
			s, err := v.spanAt(spot{n, seq})
			if err = errors.Join(err, context.Cause(ctx)); err != nil {
				return checked, faults, fmt.Errorf("reading tenure %s at seq %d: %w", b.Tenure.Short(), seq, err)
			}
			sound, broken, err := v.verifyRun(s)
			if err != nil {
				return checked, faults, err
			}
			unverified, faults = append(unverified, sound...), append(faults, broken...)
			seq, checked = s.lastSeq+1, checked+s.count()
			if len(unverified) >= 512 {
				flush()
			}
		}
	}
	flush()
	return checked, faults, nil
}

func (v *View) verifyRun(s *span) (sound []*chain.Event, faults []Fault, err error) {
	r, events, err := v.log.eventsOf(s)
	if err != nil {
		return nil, nil, err
	}
	slots, err := v.log.slots(s.cursor)
	now := v.log.store.options.Now().UnixMilli()
	for i, seq := 0, s.firstSeq(); seq <= s.lastSeq; i, seq = i+1, seq+1 {
		ref := chain.Ref{Tenure: v.branches[s.branch].Tenure, Seq: seq, ID: s.id(seq)}
		var problem string
		switch {
		case i >= len(events) || events[i] == nil || events[i].Ref() != ref:
			problem = "its bytes are damaged"
		case i < len(slots) && slots[i].File != 0 && events[i].Body == nil && events[i].Expires > now:
			problem = "its payload is damaged"
		default:
			problem = v.verifyEvent(events[i], spot{s.branch, seq}, events[max(i-1, 0)])
		}
		if problem != "" {
			faults = append(faults, Fault{ref, problem})
		} else {
			sound = append(sound, events[i])
		}
	}
	if r.damaged && len(faults) == 0 {
		faults = append(faults, Fault{events[0].Ref(), "the record of how it arrived is damaged"})
	}
	return sound, faults, err
}

// verifyEvent checks all but the signature. before saves looking up the usual prev.
func (v *View) verifyEvent(e *chain.Event, at spot, before *chain.Event) (problem string) {
	if _, err := chain.Parse(chain.Append(nil, e)); err != nil {
		return err.Error()
	}
	act, err := group.Parse(e)
	if err != nil {
		return err.Error()
	}
	if t := v.state.Tenure(v.branches[at.branch].Tenure); e.GroupID() != v.group || t == nil || t.Author != e.Author {
		return "it is not of its tenure's author or group"
	}
	needs := e.Cites()
	if act != nil {
		needs = append(needs, act.Names()...)
	}
	for _, ref := range needs {
		if (before == nil || before.Ref() != ref) && !v.Has(ref) {
			return fmt.Sprintf("it depends on %s, which is missing", ref.ID)
		}
	}
	return ""
}
