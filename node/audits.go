package node

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"idrelay/chain"
	"idrelay/eventstore"
	"idrelay/eventstore/blob"
	"idrelay/relay"
	"idrelay/session"
)

const (
	// auditQuota is how many bytes of one member's audit blobs are fetched unasked.
	auditQuota = 1 << 30
	// Each blob is a file, so even the smallest counts for this much.
	auditMinimum = 4 << 10
	auditPage    = 256
	maxMissed    = 1 << 16
	auditSpacing = 20 * time.Millisecond
	auditRetry   = 30 * time.Second
)

// audits follows which audit blobs this node still lacks.
type audits struct {
	mu sync.Mutex
	// usage is counted anew by each compaction.
	usage map[MemberID]uint64
	// tried is the cursor up to which each blob has been asked for at least once.
	tried    uint64
	advanced chan struct{}
}

func (a *audits) charge(author MemberID, size uint64) (within bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if within = a.usage[author]+size <= auditQuota; within {
		a.usage[author] += max(size, auditMinimum)
	}
	return within
}

func (a *audits) refund(author MemberID, size uint64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.usage[author] -= min(a.usage[author], max(size, auditMinimum))
}

func (a *audits) advance(cursor uint64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.tried = cursor
	close(a.advanced)
	a.advanced = make(chan struct{})
}

// await returns once each blob up to a cursor has been asked for, or ctx ends.
func (a *audits) await(ctx context.Context, cursor uint64) {
	for ctx.Err() == nil {
		a.mu.Lock()
		tried, advanced := a.tried, a.advanced
		a.mu.Unlock()
		if tried >= cursor {
			return
		}
		select {
		case <-advanced:
		case <-ctx.Done():
		}
	}
}

// keepAudits asks for each new audit blob at once. For those that nobody had, it
// asks again after each sync, ever less often while the same members are online.
func (g *Group) keepAudits() {
	ctx := g.node.ctx
	var after uint64
	var lacking bool
	var online []MemberID
	missed := map[MemberID][]uint64{}
	for wait, again := time.Second, time.Now(); ctx.Err() == nil; {
		changed, view := g.mesh.Changed(), g.log.View()
		if now := slices.SortedFunc(maps.Keys(g.mesh.Routes()), MemberID.Compare); !slices.Equal(now, online) {
			online, wait, again = now, time.Second, time.Now()
		}
		if lacking && !time.Now().Before(again) {
			after, lacking, wait, again = 0, false, min(2*wait, auditRetry), time.Now().Add(wait)
			clear(missed)
		}
		lacking = !g.fetchAudits(ctx, view, after, missed) || lacking
		after = view.Cursor()
		// A joiner syncs before it has a link, and has then asked nobody yet.
		if !lacking || len(online) > 0 || wait > firstSourceTime {
			g.audits.advance(after)
		}
		var retry <-chan time.Time
		if lacking {
			retry = time.After(time.Until(again))
		} else {
			changed = nil
		}
		select {
		case <-view.Replaced():
		case <-changed:
		case <-retry:
		case <-ctx.Done():
		}
		select {
		case <-time.After(auditSpacing):
		case <-ctx.Done():
		}
	}
}

// An auditPass goes through the unsettled checkpoints after a cursor.
type auditPass struct {
	*Group
	ctx     context.Context
	view    *eventstore.View
	fetcher *relay.Fetcher
	last    *eventstore.Pending
	// missed holds, for each author, the cursors of the checkpoints whose blobs nobody had.
	missed map[MemberID][]uint64
}

// fetchAudits makes one pass, and reports whether it left nothing.
func (g *Group) fetchAudits(ctx context.Context, view *eventstore.View, after uint64, missed map[MemberID][]uint64) (all bool) {
	p := auditPass{Group: g, ctx: ctx, view: view, fetcher: g.mesh.NewFetcher(ctx), missed: missed}
	defer p.fetcher.Close()
	for all = true; ctx.Err() == nil; {
		entries, next, err := view.Todos(after, auditPage)
		for _, entry := range entries {
			all = p.take(entry) && all
		}
		if after, all = next, all && err == nil; next == 0 {
			break
		}
	}
	return (p.last == nil || p.last.Wait(ctx) == nil) && all
}

func (p *auditPass) take(entry eventstore.Entry) (settled bool) {
	parts, err := p.fetchAudit(p.fetcher, p.view, entry)
	if errors.Is(err, blob.ErrMissing) && len(p.missed[entry.Author]) < maxMissed {
		p.missed[entry.Author] = append(p.missed[entry.Author], entry.Cursor)
	}
	if err == nil && parts > 0 {
		p.retry(entry.Author)
	}
	return err == nil && p.settle(entry.Cursor, parts)
}

// retry keeps an author's messages in order: a source that has a later blob has most likely got the earlier ones by now.
func (p *auditPass) retry(author MemberID) {
	for ; len(p.missed[author]) > 0; p.missed[author] = p.missed[author][1:] {
		entries, err := p.view.At(p.missed[author][0])
		if err != nil || len(entries) == 0 {
			return
		}
		if parts, err := p.fetchAudit(p.fetcher, p.view, entries[0]); err != nil || !p.settle(entries[0].Cursor, parts) {
			return
		}
	}
}

func (p *auditPass) settle(cursor, parts uint64) bool {
	settling, err := p.log.Settle(p.ctx, cursor, parts)
	if err == nil {
		p.last = settling
	}
	return err == nil
}

// fetchAudit gets a checkpoint's blob, and returns how many of a channel's messages are in it.
func (g *Group) fetchAudit(fetcher *relay.Fetcher, view *eventstore.View, entry eventstore.Entry) (messages uint64, err error) {
	ref, _ := auditOf(entry.Event)
	c, header, err := auditedBy(view, entry.Event)
	switch {
	case expired(ref, g.node.config.Now()) || ref.Size > session.MaxAudit:
		return 0, nil
	case entry.Retracted:
		return 0, ErrNotFound // it may count again
	case err != nil:
		return 0, nil //nolint:nilerr // no checkpoint of its author's session, and never will be
	case !g.audits.charge(entry.Author, ref.Size):
		g.node.dropped("audit_quota")
		return 0, ErrTooLarge
	}
	if err := fetcher.Fetch(ref, g.mesh.Sources(entry.Author, false), func(uint64) {}); err != nil {
		g.audits.refund(entry.Author, ref.Size)
		return 0, err
	}
	if _, _, err := g.openAudit(entry.Event, &c); err != nil || !carriesMessages(header) {
		return 0, nil //nolint:nilerr // the writer signed a blob that is not its frames, which replay reports
	}
	return c.Count, nil
}

// carriesMessages keeps kinds that must be signed one by one from being passed off as frames.
func carriesMessages(h session.Header) bool {
	return h.Kind != "" && chain.MayExpire(h.Kind) && !chain.Reserved(h.Kind) && chain.Draft{Kind: h.Kind}.Check() == nil
}

// auditedBy returns the checkpoint that an event is, and its session's header.
func auditedBy(view *eventstore.View, e *chain.Event) (c session.Checkpoint, header session.Header, err error) {
	if c, err = session.ParseCheckpoint(e); err != nil {
		return c, header, err
	}
	opened, err := findMarked(view, markSession, "session", c.Session.String())
	if err != nil {
		return c, header, err
	}
	if len(e.Blobs) == 0 || opened.Tenure != e.Tenure || !bytes.Equal(opened.Channel, e.Channel) {
		return c, header, errors.New("the checkpoint has no audit blob, or is not of its session")
	}
	header, err = session.ParseHeader(opened)
	return c, header, err
}

// auditOf returns the reference to a checkpoint's audit blob, if it has one.
func auditOf(e *chain.Event) (ref chain.BlobRef, ok bool) {
	if ref, ok = session.LargeAudit(e); ok || len(e.Blobs) == 0 {
		return ref, ok
	}
	return e.Blobs[0], true
}

// openAudit reads a checkpoint's blob from this node, and checks it against the
// checkpoint. It finds no large frame's, since that is no message on any node.
func (g *Group) openAudit(e *chain.Event, c *session.Checkpoint) (session.Salt, [][]byte, error) {
	if len(e.Blobs) == 0 {
		return session.Salt{}, nil, blob.ErrMissing
	}
	content, err := g.readAudit(e.Blobs[0])
	if err != nil {
		return session.Salt{}, nil, err
	}
	return session.OpenAudit(content, c)
}

func (g *Group) readAudit(ref chain.BlobRef) ([]byte, error) {
	if expired(ref, g.node.config.Now()) {
		return nil, blob.ErrMissing
	}
	file, err := g.log.Blobs.Open(ref.Hash)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	var content bytes.Buffer
	if file.Size <= session.MaxAudit {
		_, err = file.WriteTo(&content)
	}
	if errors.Is(err, blob.ErrCorrupt) {
		g.log.NoteDamage()
	}
	return content.Bytes(), err
}
