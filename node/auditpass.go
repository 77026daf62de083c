package node

import (
	"context"
	"errors"
	"slices"

	"idrelay/chain"
	"idrelay/eventstore"
	"idrelay/eventstore/blob"
	"idrelay/node/internal/audit"
	"idrelay/relay"
	"idrelay/session"
)

// auditBatch is about how many bytes are fetched before their messages are shown.
const auditBatch = 4 << 20

// An auditPass goes through the unsettled checkpoints after a cursor, oldest first.
type auditPass struct {
	*auditor
	ctx     context.Context
	view    *eventstore.View
	fetcher *relay.Fetcher
	// ahead is what each author's blobs from here on would take, and coming how many messages they hold.
	ahead  map[MemberID]uint64
	coming uint64
	last   *eventstore.Pending
	left   bool
	// forgone holds the checkpoints that are passed over for the quota, and are not settled yet.
	forgone []pendingAudit
}

// pass reports whether it left nothing to ask for again.
func (a *auditor) pass(ctx context.Context, view *eventstore.View, after uint64) (all bool) {
	p := auditPass{auditor: a, ctx: ctx, view: view, fetcher: a.group.mesh.NewFetcher(ctx), ahead: map[MemberID]uint64{}}
	defer p.fetcher.Close()
	if p.survey(after) {
		p.report()
		p.eachPage(max(after, a.lapse.get().Floor), p.takePage)
	}
	all = (p.last == nil || p.last.Wait(ctx) == nil) && !p.left
	p.coming = 0
	p.report()
	return all
}

func (p *auditPass) eachPage(after uint64, visit func([]pendingAudit)) {
	for p.ctx.Err() == nil {
		entries, next, err := p.view.Todos(after, auditPage)
		if after, p.left = next, p.left || err != nil; next == 0 {
			return
		}
		visit(p.judge(p.view, entries))
	}
}

// survey sizes up the work, and reports whether there is any. Checkpoints that have expired stay
// unsettled, since the clock may be wrong, but those at the very beginning are not read again.
func (p *auditPass) survey(after uint64) (work bool) {
	floor, horizon := p.lapse.get().Floor, int64(0)
	leading := after == floor
	p.eachPage(after, func(page []pendingAudit) {
		for _, c := range page {
			switch leading = leading && c.fate == auditExpired; c.fate {
			case auditExpired:
				horizon = max(horizon, c.ref.Expires)
			case auditWanted:
				p.ahead[c.Author] += blob.Footprint(c.ref.Size)
			}
			if p.coming, work = p.coming+c.messages, work || c.fate != auditExpired; leading {
				floor = c.Cursor
			}
		}
	})
	p.lapse.letGo(horizon, floor)
	return work
}

func (p *auditPass) report() {
	b := audit.Backlog{Cursor: p.view.Cursor(), Coming: p.coming}
	for _, missed := range p.missed {
		for _, m := range missed {
			b.Absent += m.messages
		}
	}
	p.ledger.SetBacklog(b)
}

func (p *auditPass) takePage(page []pendingAudit) {
	var batch []pendingAudit
	var size uint64
	for i, c := range page {
		switch cost := blob.Footprint(c.ref.Size); {
		case c.fate == auditRetracted:
			p.left = true
		case c.fate == auditVoid:
			p.settle(c.Cursor, 0)
		case c.fate == auditWanted && p.ahead[c.Author] > p.ledger.Quota(): // newer ones would only push it out
			p.ahead[c.Author] -= cost
			p.forgone = append(p.forgone, c)
		case c.fate == auditWanted:
			p.ahead[c.Author] -= min(cost, p.ahead[c.Author])
			batch, size = append(batch, c), size+cost
		}
		if p.coming -= min(c.messages, p.coming); size >= min(auditBatch, p.ledger.Quota()/16) || i == len(page)-1 {
			p.take(batch)
			p.forgo()
			p.report()
			batch, size = nil, 0
		}
	}
}

// forgo settles the forgone checkpoints, once it is on record that their blobs are no loss.
func (p *auditPass) forgo() {
	forgone, upTo := p.forgone, map[MemberID]uint64{}
	for _, c := range forgone {
		upTo[c.Author] = max(upTo[c.Author], c.Cursor)
	}
	if p.forgone = nil; p.group.holdings.LetGoUpTo(upTo) != nil {
		p.left = true
		return
	}
	for _, c := range forgone {
		p.group.node.dropped("audit_quota")
		p.settle(c.Cursor, 0)
	}
}

// take fetches some blobs, settles the checkpoints of those that came, and reports whether any did.
func (p *auditPass) take(batch []pendingAudit) (some bool) {
	byAuthor := map[MemberID][]pendingAudit{}
	for _, c := range batch {
		byAuthor[c.Author] = append(byAuthor[c.Author], c)
	}
	refused := map[MemberID]bool{}
	for author, theirs := range byAuthor {
		refused[author] = !p.fetch(author, theirs)
		if slices.ContainsFunc(theirs, func(c pendingAudit) bool { return p.group.log.Blobs.Has(c.ref.Hash) }) {
			p.retry(author)
		}
	}
	for _, c := range batch {
		err := blob.ErrMissing
		if p.group.log.Blobs.Has(c.ref.Hash) { // opening one that is not would have it looked into
			_, _, err = p.group.framesOf(c.Event, &c.checkpoint)
		}
		switch {
		case err == nil:
			some = true
			p.settle(c.Cursor, c.messages)
		case errors.Is(err, chain.ErrMalformed): // the writer signed a blob that is not its frames, which replay reports
			p.settle(c.Cursor, 0)
		case refused[c.Author]:
			p.forgone = append(p.forgone, c)
		default:
			if p.left = true; len(p.missed[c.Author]) < maxMissed {
				p.missed[c.Author] = append(p.missed[c.Author], missedAudit{c.Cursor, c.messages})
			}
		}
	}
	return some
}

// retry keeps an author's messages in order: a source that has a later blob has most likely got the earlier ones by now.
func (p *auditPass) retry(author MemberID) {
	var still []missedAudit
	earlier := p.missed[author]
	for more := true; more && len(earlier) > 0; {
		var cursors []uint64
		for _, m := range earlier[:min(len(earlier), auditPage)] {
			cursors = append(cursors, m.cursor)
		}
		entries, _ := p.view.At(cursors...) // the next pass over them all makes up for a failure
		delete(p.missed, author)
		more = p.take(slices.DeleteFunc(p.judge(p.view, entries), func(c pendingAudit) bool { return c.fate != auditWanted }))
		still, earlier = append(still, p.missed[author]...), earlier[len(cursors):]
	}
	p.missed[author] = append(still, earlier...)
}

// fetch reports false if even the loss of all older blobs makes no room for these.
func (p *auditPass) fetch(author MemberID, theirs []pendingAudit) (fits bool) {
	var refs []chain.BlobRef
	for _, c := range theirs {
		refs = append(refs, c.ref)
	}
	refs, cost := p.lacking(refs)
	if len(refs) == 0 {
		return true
	}
	first := theirs[0].Cursor
	if p.evicted[author] = min(p.evicted[author], first-1); !p.makeRoom(author, cost, first) {
		return false
	}
	if rest := p.bring(p.fetcher, author, refs); len(rest) > 0 && len(rest) < len(refs) {
		p.bring(p.fetcher, author, rest) // for the reason that retry gives
	}
	return true
}

// lacking returns those of some blobs that are not here, and what they would take.
func (a *auditor) lacking(refs []chain.BlobRef) (_ []chain.BlobRef, cost uint64) {
	refs = slices.DeleteFunc(slices.Clone(refs), func(ref chain.BlobRef) bool { return a.group.log.Blobs.Has(ref.Hash) })
	for _, ref := range refs {
		cost += blob.Footprint(ref.Size)
	}
	return refs, cost
}

// bring fetches blobs that are not here, charges for those that come, and returns the others.
func (a *auditor) bring(fetcher *relay.Fetcher, author MemberID, refs []chain.BlobRef) (rest []chain.BlobRef) {
	_, all := a.lacking(refs)
	_ = fetcher.FetchAudits(refs, a.group.mesh.Sources(author, false)) // status tells of a full disk, and they are asked for again
	rest, absent := a.lacking(refs)
	a.ledger.Charge(author, all-min(absent, all))
	return rest
}

// makeRoom deletes an author's oldest blobs from before a cursor, until more fits the quota.
func (p *auditPass) makeRoom(author MemberID, more, before uint64) (fits bool) {
	g := p.group
	excess := p.ledger.Excess(author, more)
	if excess == 0 || author == g.node.ID() { // its own may be the only copies
		return true
	}
	_ = drain(p.ctx, p.view.Read(0, p.evicted[author]+1, eventstore.Filter{Author: author}), p.view, func(e eventstore.Entry) error {
		if e.Cursor >= before || excess == 0 {
			return errEnough
		}
		if p.evicted[author] = e.Cursor; e.Author != author || e.Kind != session.KindCheckpoint || len(e.Blobs) == 0 || e.Parts > 0 {
			return nil
		}
		ref, _ := auditOf(e.Event)
		if !expired(ref, g.node.config.Now()) {
			if err := g.holdings.LetGoUpTo(map[MemberID]uint64{author: e.Cursor}); err != nil {
				p.evicted[author]--
				return err
			}
		}
		if removed, _, _ := g.log.Blobs.RemoveUnless(ref.Hash, func() (bool, error) { return p.othersNeed(ref.Hash, author) }); removed {
			g.node.dropped("audit_quota")
			p.ledger.Refund(author, blob.Footprint(ref.Size))
			excess -= min(excess, blob.Footprint(ref.Size))
		}
		return nil
	})
	return p.ledger.Excess(author, more) == 0
}

// othersNeed keeps an author from having someone's file deleted by naming it in a checkpoint.
func (a *auditor) othersNeed(hash ID, author MemberID) (needed bool, err error) {
	err = a.group.eachReference(hash[:], func(r reference) bool {
		needed = (r.entry.Author != author || r.entry.Kind != session.KindCheckpoint) && !expired(r.BlobRef, a.group.node.config.Now())
		return !needed
	})
	return needed, err
}

func (p *auditPass) settle(cursor, parts uint64) {
	settling, err := p.group.log.Settle(p.ctx, cursor, parts)
	if p.left = p.left || err != nil; err == nil {
		p.last = settling
	}
}
