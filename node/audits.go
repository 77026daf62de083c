package node

import (
	"cmp"
	"slices"
	"time"

	"idrelay/chain"
	"idrelay/eventstore"
	"idrelay/node/internal/audit"
	"idrelay/session"
)

const (
	auditPage    = 256
	auditSpacing = 20 * time.Millisecond
	auditRetry   = 30 * time.Second
	// maxMissed bounds each list of blobs to ask for again.
	maxMissed = 1 << 16
)

// An auditor fetches a group's audit blobs, and gives the messages in them their cursors.
type auditor struct {
	group  *Group
	ledger *audit.Ledger
	lapse  lapse

	// The rest belongs to run. missed holds, for each author, the checkpoints whose blobs nobody had.
	missed map[MemberID][]missedAudit
	// evicted is the cursor up to which an author's blobs have made way for newer ones.
	evicted map[MemberID]uint64
	// lost holds the blobs that were here once, and are wanted again.
	lost map[MemberID][]chain.BlobRef
}

type missedAudit struct{ cursor, messages uint64 }

func newAuditor(g *Group) *auditor {
	a := &auditor{
		group: g, ledger: audit.NewLedger(cmp.Or(g.node.config.auditQuota, audit.Quota)),
		missed: map[MemberID][]missedAudit{}, evicted: map[MemberID]uint64{},
	}
	a.lapse.load(g.log)
	return a
}

// run asks for each new audit blob at once. For those that nobody had, it
// asks again after each sync, ever less often while the same members are online.
func (a *auditor) run() {
	g, ctx := a.group, a.group.ctx
	var after uint64
	var online []MemberID
	lacking := true
	for wait, again := time.Second, time.Now(); ctx.Err() == nil; {
		changed, view := g.mesh.Changed(), g.log.View()
		if now := g.online(); !slices.Equal(now, online) {
			online, wait, again = now, time.Second, time.Now()
		}
		if a.lapse.clockWentBack(g.node.config.Now()) {
			lacking, again, a.lost = true, time.Now(), nil
		}
		if lacking && !time.Now().Before(again) {
			after, wait, again = a.lapse.get().Floor, min(2*wait, auditRetry), time.Now().Add(wait)
			lacking = !a.recall(ctx)
			clear(a.missed)
		}
		lacking = !a.pass(ctx, view, after) || lacking
		after = view.Cursor()
		// A joiner syncs before it has a link, and has then asked nobody yet.
		if !lacking || len(online) > 0 || wait > firstSourceTime {
			a.ledger.Tried(after)
		}
		retry := auditRetry // to look at the clock
		if lacking {
			retry = time.Until(again)
		} else {
			changed = nil
		}
		select {
		case <-view.Replaced():
		case <-changed:
		case <-time.After(retry):
		case <-ctx.Done():
		}
		select {
		case <-time.After(auditSpacing):
		case <-ctx.Done():
		}
	}
}

// fetched reports whether a counted checkpoint's blob was here, and has been let go neither for the quota nor for a fast clock.
func (a *auditor) fetched(view *eventstore.View, e eventstore.Entry) (bool, error) {
	g, lapsed := a.group, a.lapse.get()
	if lapsed.Recalling || g.node.config.Now().UnixMilli() < lapsed.Horizon {
		return false, nil
	}
	if e.Via == eventstore.Local {
		return true, nil
	}
	_, unsettled, err := view.Todos(e.Cursor-1, 1)
	return unsettled != e.Cursor && e.Cursor > g.holdings.LetGo(e.Author) && a.judge(view, []eventstore.Entry{e})[0].fate == auditWanted, err
}

// backlog returns how many live messages are on their way, and how many are on no member that is online.
func (a *auditor) backlog(view *eventstore.View) (coming, absent uint64) {
	b := a.ledger.Backlog()
	unseen, _, _ := view.Todos(b.Cursor, auditPage)
	for _, c := range a.judge(view, unseen) {
		b.Coming += c.messages
	}
	return b.Coming, b.Absent
}

// A pendingAudit is a checkpoint that has not been settled, and what is to become of it.
type pendingAudit struct {
	eventstore.Entry
	ref        chain.BlobRef
	fate       auditFate
	checkpoint session.Checkpoint
	// messages is how many of a live channel's a wanted blob holds.
	messages uint64
}

type auditFate int

const (
	auditWanted auditFate = iota
	auditExpired
	auditRetracted // it may count again
	auditVoid      // it has no blob that is worth having, and never will
)

func (a *auditor) judge(view *eventstore.View, entries []eventstore.Entry) []pendingAudit {
	now, pending, sessions := a.group.node.config.Now(), make([]pendingAudit, len(entries)), new(openers)
	for i, entry := range entries {
		p := &pending[i]
		p.ref, _ = auditOf(entry.Event)
		switch p.Entry = entry; {
		case expired(p.ref, now):
			p.fate = auditExpired
		case entry.Retracted:
			p.fate = auditRetracted
		default:
			c, header, err := sessions.auditedBy(view, entry)
			if p.checkpoint = c; err != nil || p.ref.Size > session.MaxAudit {
				p.fate = auditVoid
			} else if _, large := session.LargeAudit(entry.Event); carriesMessages(header) && !large {
				p.messages = c.Count
			}
		}
	}
	return pending
}
