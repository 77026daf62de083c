package archive

import (
	"errors"
	"fmt"

	"idrelay/chain"
	"idrelay/chain/group"
)

// VerifyHistory reads a group's archive and checks every signature, payload and
// link. It returns the group's ID and the number of sound events.
func (r *Reader) VerifyHistory() (id chain.ID, events uint64, err error) {
	type position struct {
		seq    uint64
		opener *chain.Header
	}
	seen := map[chain.ID]position{}
	has := func(ref chain.Ref) bool {
		at, ok := seen[ref.ID]
		return ok && at.seq == ref.Seq && seen[ref.Tenure].seq == 0 && at.opener == seen[ref.Tenure].opener
	}
	check := func(e *chain.Event) error {
		if events == 0 && HistoryKind(group.RulesOf(e)) != r.Kind {
			return fmt.Errorf("it founds no %s", r.Kind)
		}
		act, needs, err := group.Rules(r.Kind == EncryptedGroup).Parse(e)
		if err != nil {
			return err
		}
		needs, at := append(needs, e.Cites()...), position{e.Seq, seen[e.Tenure].opener}
		if act != nil {
			needs = append(needs, act.Names()...)
		}
		if e.Seq == 0 {
			at.opener = &chain.Header{Author: e.Author}
		}
		for _, ref := range needs {
			if !has(ref) {
				return fmt.Errorf("it depends on %s, which does not come before it", ref.ID)
			}
		}
		if events == 0 {
			id = e.ID
		}
		if _, twice := seen[e.ID]; twice || e.GroupID() != id || at.opener.Author != e.Author {
			return errors.New("it is repeated, or not of this group or its tenure's author")
		}
		seen[e.ID] = at
		return nil
	}
	err = r.Each(func(frame []*chain.Event) error {
		if err := chain.Verify(frame...); err != nil {
			return fmt.Errorf("%w: %w", errDamaged, err)
		}
		for _, e := range frame {
			if err := check(e); err != nil {
				return fmt.Errorf("%w: event %s: %w", errDamaged, e.ID, err)
			}
			events++
		}
		return nil
	})
	if err == nil && events == 0 {
		err = errors.New("the file holds no events")
	}
	return id, events, err
}
