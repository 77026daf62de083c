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
	for wait, again := time.Second, time.Now(); ctx.Err() == nil; {
		changed, view := g.mesh.Changed(), g.log.View()
		if now := slices.SortedFunc(maps.Keys(g.mesh.Routes()), MemberID.Compare); !slices.Equal(now, online) {
			online, wait, again = now, time.Second, time.Now()
		}
		if lacking && !time.Now().Before(again) {
			after, lacking, wait, again = 0, false, min(2*wait, auditRetry), time.Now().Add(wait)
		}
		lacking = !g.fetchAudits(ctx, view, after) || lacking
		after = view.Cursor()
		g.audits.advance(after)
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

// fetchAudits goes through the unsettled checkpoints after a cursor, and reports whether none is left.
func (g *Group) fetchAudits(ctx context.Context, view *eventstore.View, after uint64) (all bool) {
	fetcher := g.mesh.NewFetcher(ctx)
	defer fetcher.Close()
	var last *eventstore.Pending
	for all = true; ctx.Err() == nil; {
		entries, next, err := view.Todos(after, auditPage)
		for _, entry := range entries {
			parts, err := g.fetchAudit(fetcher, view, entry)
			var settling *eventstore.Pending
			if err == nil {
				settling, err = g.log.Settle(ctx, entry.Cursor, parts)
			}
			if all = all && err == nil; err == nil {
				last = settling
			}
		}
		if after, all = next, all && err == nil; next == 0 {
			break
		}
	}
	return (last == nil || last.Wait(ctx) == nil) && all
}

// fetchAudit gets a checkpoint's blob, and returns how many of a channel's messages are in it.
func (g *Group) fetchAudit(fetcher *relay.Fetcher, view *eventstore.View, entry eventstore.Entry) (messages uint64, err error) {
	ref := entry.Blobs[0]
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

// openAudit reads a checkpoint's blob from this node, and checks it against the checkpoint.
func (g *Group) openAudit(e *chain.Event, c *session.Checkpoint) (session.Salt, [][]byte, error) {
	if len(e.Blobs) == 0 || expired(e.Blobs[0], g.node.config.Now()) {
		return session.Salt{}, nil, blob.ErrMissing
	}
	file, err := g.log.Blobs.Open(e.Blobs[0].Hash)
	if err != nil {
		return session.Salt{}, nil, err
	}
	defer func() { _ = file.Close() }()
	var content bytes.Buffer
	if file.Size <= session.MaxAudit {
		_, err = file.WriteTo(&content)
	}
	if errors.Is(err, blob.ErrCorrupt) {
		g.log.NoteDamage()
	}
	if err != nil {
		return session.Salt{}, nil, err
	}
	return session.OpenAudit(content.Bytes(), c)
}
