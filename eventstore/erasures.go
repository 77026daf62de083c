package eventstore

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"time"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/eventstore/internal/link"
)

const (
	// A device can take back at once what it has just said. Any other erasure may be a thief's, and waits for a recovery to void it.
	regretTime = 24 * time.Hour
	graceTime  = 7 * 24 * time.Hour
	// verdictsAtOnce is how many changes one commit records.
	verdictsAtOnce = 2048
)

// A claim is a linked erasure, which may or may not have its effect.
type claim struct {
	_       struct{} `cbor:",toarray"`
	Branch  int
	Seq     uint64
	Erasure group.Erasure
}

// subject is the same for the erasures of one thing, and of one length.
func (c claim) subject() []byte {
	target, all := c.Erasure.Target, uint64(0)
	if c.Erasure.All {
		all = 1
	}
	return slices.Concat(target.Tenure[:], number(target.Seq), target.ID[:], number(all))
}

func (c *catalog) indexClaim(e *chain.Event, at link.Spot, cursor uint64) {
	if erasure, ok := group.ParseErasure(e); ok {
		made := claim{Branch: at.Branch, Seq: at.Seq, Erasure: erasure}
		c.set(slices.Concat(key(keyErasure), made.subject(), number(cursor)), encode(made))
		if erasure.All || erasure.Target.Tenure != e.Tenure {
			c.set(append(key(keyForeign), made.subject()...), []byte{})
		}
	}
}

// unjudged says which erasures may have gained or lost their effect.
type unjudged struct {
	fresh []claim
	// Those of another tenure's messages rest on an office, which any act may change. The rest need only count.
	foreign, all bool
}

func (u *unjudged) note(linked []link.Link, acts, shifts bool) {
	u.foreign, u.all = u.foreign || acts, u.all || shifts
	for _, l := range linked {
		if erasure, ok := group.ParseErasure(l.Event); ok && !u.all {
			u.fresh = append(u.fresh, claim{Branch: l.At.Branch, Seq: l.At.Seq, Erasure: erasure})
		}
	}
}

// judgeErasures brings the journal in line with the erasures that hold. If it fails, the next commit tries all again. The caller holds committing.
func (l *Log) judgeErasures() {
	due, j := l.unjudged, &judge{log: l}
	if len(due.fresh) == 0 && !due.foreign && !due.all {
		return
	}
	j.begin()
	var err error
	for _, c := range due.fresh {
		if err == nil && j.holds(c) {
			err = j.settle(c.subject())
		}
	}
	if due.all {
		err = cmp.Or(err, j.settleEach(keyErasure))
	} else if due.foreign {
		err = cmp.Or(err, j.settleEach(keyForeign))
	}
	l.unjudged = unjudged{all: cmp.Or(err, j.record()) != nil}
}

// A judge drafts the commit that says what is erased from now on.
type judge struct {
	log     *Log
	view    *View
	now     time.Time
	draft   *draft
	settled map[string]bool
	// atOnce says that the draft lets a body be deleted now.
	atOnce bool
}

func (j *judge) begin() {
	j.view, j.now, j.settled, j.atOnce = j.log.View(), j.log.store.options.Now(), map[string]bool{}, false
	j.draft = &draft{cursor: j.view.cursor}
}

func (j *judge) record() error {
	if len(j.draft.items) > 0 {
		if err := j.log.store.room(reserveFloor); err != nil {
			return err
		}
		if err := j.log.record(j.draft); err != nil {
			return err
		}
		j.log.publish(j.view.tree, j.draft.cursor)
	}
	if hear := j.log.store.options.Erased; j.atOnce && hear != nil {
		hear()
	}
	j.begin()
	return nil
}

func (j *judge) holds(c claim) bool {
	tree := j.view.tree
	if !tree.Counts(link.Spot{Branch: c.Branch, Seq: c.Seq}, chain.ID{}) {
		return false
	}
	limits, ok := tree.State.Erases(tree.Branch(c.Branch).Tenure, c.Erasure)
	return ok && c.Seq < tree.Bound(c.Branch, limits)
}

// settleEach settles the subjects that begin the keys under a letter.
func (j *judge) settleEach(letter byte) (err error) {
	var last []byte
	failure := j.log.eachKey(key(letter), func(k []byte) bool {
		if subject := k[:len(claim{}.subject())]; !bytes.Equal(subject, last) {
			last, err = subject, j.settle(subject)
		}
		return err == nil
	})
	return cmp.Or(err, failure)
}

// settle weighs all the erasures of one thing.
func (j *judge) settle(subject []byte) error {
	if j.settled[string(subject)] {
		return nil
	}
	j.settled[string(subject)] = true
	var erasure group.Erasure
	var holding []claim // the first of each branch, which is the likeliest to
	err := j.log.consult(func(cat *catalog) error {
		holding = nil
		return cat.table.Scan(append(key(keyErasure), subject...), nil, func(_, value []byte) bool {
			var c claim
			if decode(value, &c) == nil {
				if erasure = c.Erasure; !slices.ContainsFunc(holding, func(h claim) bool { return h.Branch == c.Branch }) && j.holds(c) {
					holding = append(holding, c)
				}
			}
			return true
		})
	})
	if err == nil && erasure.All {
		err = j.settleMember(erasure.Target.ID, len(holding) > 0)
	} else if err == nil {
		err = j.settleMessage(erasure.Target, holding)
	}
	if errors.Is(err, ErrNotFound) || errors.Is(err, ErrDamaged) {
		err = nil
	}
	if err == nil && len(j.settled) >= verdictsAtOnce {
		err = j.record()
	}
	return err
}

// grace returns when an erased body may be deleted, unless its own device has erased it.
func (j *judge) grace() int64 {
	if j.view.State().Rules() == group.Open {
		return never
	}
	return max(j.now.Add(graceTime).UnixMilli(), 1)
}

func (j *judge) settleMessage(target chain.Ref, holding []claim) error {
	at, err := j.view.locate(target)
	if err != nil {
		return err
	}
	var r *run
	var cursor uint64
	var before []byte
	err = j.log.consult(func(c *catalog) error {
		it, err := c.itemAt(at)
		if err == nil {
			cursor = it.Cursor + at.Seq - it.First
			r, err = c.load(it, reading{})
		}
		if err == nil {
			before, err = c.table.Get(key(keyBody, cursor, 0))
		}
		return err
	})
	if err != nil || r.events[at.Seq-r.First] == nil || !j.view.State().Rules().Erasable(r.events[at.Seq-r.First]) {
		return err
	}
	doomed := int64(0)
	for _, c := range holding {
		own := j.view.tree.Branch(c.Branch).Tenure == target.Tenure
		switch {
		case own && !j.view.tree.Precedes(at, link.Spot{Branch: c.Branch, Seq: c.Seq}): // across a fork, so other nodes may lack it
		case own && r.Sealed && j.now.Sub(time.Unix(60*r.Came, 0)) < regretTime:
			doomed = 1
		default:
			doomed = cmp.Or(doomed, j.grace())
		}
	}
	was, is := before != nil, doomed != 0
	if was != is || is && doomed < int64(numberOf(before)) {
		j.draft.add(&item{Kind: itemErasure, Of: cursor, Expires: doomed, Restored: !is})
		j.atOnce = j.atOnce || doomed == 1
	}
	if was != is {
		j.draft.add(&item{Kind: itemShifts, Erased: true, Restored: !is, Of: cursor, Count: 1, Shifts: []link.Shift{{Branch: at.Branch, From: at.Seq, To: at.Seq + 1}}})
	}
	return nil
}

func (j *judge) settleMember(join chain.ID, holds bool) error {
	erased, err := j.log.erasedBranches()
	tenures, removed := j.view.State().TenuresUnder(join)
	for i := 0; i < len(tenures) && err == nil; i++ {
		for _, n := range j.view.tree.BranchesOf(tenures[i]) {
			branch, was, is := j.view.tree.Branch(n), erased[n], holds && removed
			s := link.Shift{Branch: n, From: branch.Start, To: was.To}
			if is {
				s.From, s.To = max(branch.Start, was.To), branch.End
			}
			if s.From < s.To {
				j.draft.add(&item{Kind: itemErasure, Shifts: []link.Shift{s}, Expires: cmp.Or(was.Doomed, j.grace()), Restored: !is})
				j.draft.add(&item{Kind: itemShifts, Erased: true, Restored: !is, Count: s.To - s.From, Shifts: []link.Shift{s}})
			}
		}
	}
	return err
}
