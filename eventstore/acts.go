package eventstore

import (
	"fmt"

	"idrelay/chain"
	"idrelay/chain/group"
)

// loadActs puts every act into a tree whose branches are loaded.
func (l *Log) loadActs(t *tree) error {
	var records []actRecord
	damaged := map[int]uint64{}
	err := l.store.db.scan(l.key(tableActs), nil, func(key, value []byte) (bool, error) {
		var record actRecord
		if decodeSealed(value, &record) != nil {
			damaged[len(records)] = cursorOf(key)
		}
		records = append(records, record)
		return true, nil
	})
	if err != nil {
		return err
	}
	for i, record := range records {
		if cursor, ok := damaged[i]; ok {
			if record, err = l.actFromLog(&View{tree: *t, log: l}, cursor); err != nil {
				return fmt.Errorf("%w: both copies of a membership event are unreadable; "+
					"move the store aside and join again, or import a backup", ErrDamaged)
			}
			if err := l.store.db.write([]change{{l.key(tableActs, cursor), seal(chain.Encode(&record))}}); err != nil {
				return err
			}
		}
		act, err := loadAct(record.Record)
		if err != nil {
			return err
		}
		t.addAct(act, record.Branch, record.CutBranches)
		t.markApplied(act.Event.ID, record.Applied)
	}
	return nil
}

func loadAct(record []byte) (*group.Act, error) {
	events, err := chain.Load(record)
	if err != nil || len(events) != 1 || !group.IsAct(events[0].Kind) {
		return nil, ErrDamaged
	}
	return group.Parse(events[0])
}

func (l *Log) actFromLog(v *View, cursor uint64) (actRecord, error) {
	r, err := l.runOf(&span{cursor: cursor})
	if err != nil || r.damaged {
		return actRecord{}, ErrDamaged
	}
	act, err := loadAct(r.records)
	if err != nil {
		return actRecord{}, err
	}
	record := actRecord{Record: r.records, Branch: r.Branch, Applied: r.Shown > 0}
	for _, tip := range act.Cut() {
		at, err := v.locate(tip)
		if err != nil {
			return actRecord{}, err
		}
		record.CutBranches = append(record.CutBranches, at.branch)
	}
	return record, nil
}
