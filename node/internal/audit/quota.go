package audit

import (
	"idrelay/chain"
	"idrelay/eventstore"
	"idrelay/eventstore/blob"
	"idrelay/node/internal/marks"
)

// makeRoom deletes an author's oldest blobs from before a cursor, until more fits the quota.
func (p *pass) makeRoom(author chain.Key, more, before uint64) (fits bool) {
	excess := p.Ledger.Excess(author, more)
	if excess == 0 || author == p.Self { // its own may be the only copies
		return true
	}
	p.evict(author, excess, before)
	return p.Ledger.Excess(author, more) == 0
}

// evict stops early at any failure, which only means that less fits.
func (p *pass) evict(author chain.Key, excess, before uint64) {
	reader := p.view.Read(0, p.evicted[author]+1, eventstore.Filter{Author: author, Shut: true})
	for p.ctx.Err() == nil {
		entries, err := reader.Next(p.view)
		if err != nil || len(entries) == 0 {
			return
		}
		for _, e := range entries {
			if e.Cursor >= before || excess == 0 {
				return
			}
			if p.evicted[author] = e.Cursor; e.Author != author || !marks.Audits(e.Event) || len(e.Blobs) == 0 || Unfolded(e) {
				continue
			}
			freed, err := p.remove(e)
			if err != nil {
				p.evicted[author]--
				return
			}
			excess -= min(excess, freed)
		}
	}
}

// remove deletes a checkpoint's blob, once it is on record that this is no loss.
func (p *pass) remove(e eventstore.Entry) (freed uint64, err error) {
	ref, _ := RefOf(e.Event)
	if !marks.Expired(ref, p.Now()) {
		if err := p.Holdings.LetGoUpTo(map[chain.Key]uint64{e.Author: e.Cursor}); err != nil {
			return 0, err
		}
	}
	if removed, _, _ := p.Blobs.RemoveUnless(ref.Hash, func() (bool, error) { return p.othersNeed(ref.Hash, e.Author) }); removed {
		freed = blob.Footprint(ref.Size)
		p.Dropped("audit_quota")
		p.Ledger.Refund(e.Author, freed)
	}
	return freed, nil
}

// othersNeed keeps an author from having someone's file deleted by naming it in a checkpoint.
func (a *Auditor) othersNeed(hash chain.ID, author chain.Key) (needed bool, err error) {
	err = marks.EachReference(a.Log.View(), hash[:], func(r marks.Reference) bool {
		needed = (r.Entry.Author != author || !marks.Audits(r.Entry.Event)) && !marks.Expired(r.BlobRef, a.Now())
		return !needed
	})
	return needed, err
}

// forgo settles the forgone checkpoints, once it is on record that their blobs are no loss.
func (p *pass) forgo() {
	forgone, upTo := p.forgone, map[chain.Key]uint64{}
	for _, c := range forgone {
		upTo[c.Author] = max(upTo[c.Author], c.Cursor)
	}
	if p.forgone = nil; p.Holdings.LetGoUpTo(upTo) != nil {
		p.left = true
		return
	}
	for _, c := range forgone {
		p.Dropped("audit_quota")
		p.settle(c.Cursor, 0)
	}
}
