package audit

import (
	"context"
	"errors"
	"slices"

	"idrelay/chain"
	"idrelay/eventstore"
	"idrelay/eventstore/blob"
	"idrelay/node/internal/sources"
)

// batchSize is about how many bytes are fetched before their messages are shown.
const batchSize = 4 << 20

// A pass goes through the unsettled checkpoints after a cursor, oldest first.
type pass struct {
	*Auditor
	ctx     context.Context
	view    *eventstore.View
	fetcher sources.Fetcher
	// ahead is what each author's blobs from here on would take, and coming how many messages they hold.
	ahead  map[chain.Key]uint64
	coming uint64
	// last is the latest settling, and left says that some checkpoint must be asked for again.
	last *eventstore.Pending
	left bool
	// forgone holds the checkpoints that are passed over for the quota, and are not settled yet.
	forgone []unsettled
}

// goThrough makes one pass, and reports whether it left nothing to ask for again.
func (a *Auditor) goThrough(ctx context.Context, view *eventstore.View, after uint64) (all bool) {
	p := pass{Auditor: a, ctx: ctx, view: view, fetcher: a.Mesh.NewFetcher(ctx), ahead: map[chain.Key]uint64{}}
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

func (p *pass) eachPage(after uint64, visit func([]unsettled)) {
	for p.ctx.Err() == nil {
		entries, next, err := p.view.Todos(after, pageSize)
		if after, p.left = next, p.left || err != nil; next == 0 {
			return
		}
		visit(p.judge(p.view, entries))
	}
}

// survey sizes up the work, and reports whether there is any. Checkpoints that have expired stay
// unsettled, since the clock may be wrong, but those at the very beginning are not read again.
func (p *pass) survey(after uint64) (work bool) {
	floor, horizon := p.lapse.get().Floor, int64(0)
	leading := after == floor
	p.eachPage(after, func(page []unsettled) {
		for _, c := range page {
			switch leading = leading && c.fate == expired; c.fate {
			case expired:
				horizon = max(horizon, c.ref.Expires)
			case wanted:
				p.ahead[c.Author] += blob.Footprint(c.ref.Size)
			}
			if p.coming, work = p.coming+c.messages, work || c.fate != expired; leading {
				floor = c.Cursor
			}
		}
	})
	p.lapse.letGo(horizon, floor)
	return work
}

func (p *pass) report() {
	b := Backlog{Cursor: p.view.Cursor(), Coming: p.coming}
	for _, missed := range p.missed {
		for _, m := range missed {
			b.Absent += m.messages
		}
	}
	p.Ledger.SetBacklog(b)
}

// takePage fetches in batches, so that messages show while later ones are still coming.
func (p *pass) takePage(page []unsettled) {
	var batch []unsettled
	var size uint64
	for i, c := range page {
		switch cost := blob.Footprint(c.ref.Size); {
		case c.fate == deferred:
			p.left = true
		case c.fate == void:
			p.settle(c.Cursor, 0)
		case c.fate == wanted && p.ahead[c.Author] > p.Ledger.Quota(): // newer ones would only push it out
			p.ahead[c.Author] -= cost
			p.forgone = append(p.forgone, c)
		case c.fate == wanted:
			p.ahead[c.Author] -= min(cost, p.ahead[c.Author])
			batch, size = append(batch, c), size+cost
		}
		if p.coming -= min(c.messages, p.coming); size >= min(batchSize, p.Ledger.Quota()/16) || i == len(page)-1 {
			p.take(batch)
			p.forgo()
			p.report()
			batch, size = nil, 0
		}
	}
}

// take fetches some blobs, settles the checkpoints of those that came, and reports whether any did.
func (p *pass) take(batch []unsettled) (some bool) {
	byAuthor := map[chain.Key][]unsettled{}
	for _, c := range batch {
		byAuthor[c.Author] = append(byAuthor[c.Author], c)
	}
	refused := map[chain.Key]bool{}
	for author, theirs := range byAuthor {
		refused[author] = !p.fetch(author, theirs)
		if slices.ContainsFunc(theirs, func(c unsettled) bool { return p.Blobs.Has(c.ref.Hash) }) {
			p.retry(author)
		}
	}
	for _, c := range batch {
		err := blob.ErrMissing
		if here := p.Blobs.Has(c.ref.Hash); here && c.Shut { // it is kept for others
			err = nil
		} else if here { // opening one that is not would have it looked into
			_, _, err = p.Frames(c.Entry, &c.checkpoint)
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
				p.missed[c.Author] = append(p.missed[c.Author], miss{c.Cursor, c.messages})
			}
		}
	}
	return some
}

// retry keeps an author's messages in order: a source that has a later blob has most likely got the earlier ones by now.
func (p *pass) retry(author chain.Key) {
	var still []miss
	earlier := p.missed[author]
	for more := true; more && len(earlier) > 0; {
		var cursors []uint64
		for _, m := range earlier[:min(len(earlier), pageSize)] {
			cursors = append(cursors, m.cursor)
		}
		entries, _ := p.view.At(cursors...) // the next pass over them all makes up for a failure
		delete(p.missed, author)
		more = p.take(slices.DeleteFunc(p.judge(p.view, entries), func(c unsettled) bool { return c.fate != wanted }))
		still, earlier = append(still, p.missed[author]...), earlier[len(cursors):]
	}
	p.missed[author] = append(still, earlier...)
}

// fetch reports false if even the loss of all older blobs makes no room for these.
func (p *pass) fetch(author chain.Key, theirs []unsettled) (fits bool) {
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
func (a *Auditor) lacking(refs []chain.BlobRef) (_ []chain.BlobRef, cost uint64) {
	refs = slices.DeleteFunc(slices.Clone(refs), func(ref chain.BlobRef) bool { return a.Blobs.Has(ref.Hash) })
	for _, ref := range refs {
		cost += blob.Footprint(ref.Size)
	}
	return refs, cost
}

// bring fetches blobs that are not here, charges for those that come, and returns the others.
func (a *Auditor) bring(fetcher sources.Fetcher, author chain.Key, refs []chain.BlobRef) (rest []chain.BlobRef) {
	_, all := a.lacking(refs)
	_ = fetcher.FetchAudits(refs, a.Mesh.Sources(author, false)) // status tells of a full disk, and they are asked for again
	rest, absent := a.lacking(refs)
	a.Ledger.Charge(author, all-min(absent, all))
	return rest
}

func (p *pass) settle(cursor, messages uint64) {
	settling, err := p.Log.Settle(p.ctx, cursor, messages)
	if p.left = p.left || err != nil; err == nil {
		p.last = settling
	}
}
