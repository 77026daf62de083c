package topics

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"mime"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/gobwas/ws"
	"github.com/oklog/ulid/v2"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/node"
	"idrelay/node/internal/accounts"
	"idrelay/node/internal/names"
)

const (
	// kindData is that of a client's payload which is no text.
	kindData   = "quickring.data"
	sealedType = "qr.seal/box"
	// MaxBoundType is the longest payload_type that fits beside a channel's message.
	MaxBoundType = 128
)

// ErrBound is the answer to a client that may not use a feed, because of the channel that it is bound to.
var ErrBound = errors.New("the feed is bound to a channel; use a host that reads the channel, with a token that such a host has issued")

// A binding is an account's, as a host that reads its channel sees it. It is never changed.
type binding struct {
	account, address string
	notice           node.Entry
	// readers is nil in an open group.
	readers map[node.MemberID]bool
}

// A gate says who may use a topic. The zero one lets all in.
type gate struct {
	bound bool
	// binding is nil if this node does not read the channel.
	*binding
}

func (g gate) admits(members ...node.MemberID) bool {
	return !g.bound || g.binding != nil && (g.readers == nil || !slices.ContainsFunc(members, func(m node.MemberID) bool { return !g.readers[m] }))
}

func feedOf(account string) string { return "account/" + account + "/feed" }

// noticeOf names the binding that a topic is under, if any.
func (f *Feed) noticeOf(t Topic) (notice node.ID, bound bool) {
	if !t.isFeed {
		return notice, false
	}
	if account := f.Directory.Account(t.first); account != nil && account.Binding != nil {
		return account.Binding.Notice, true
	}
	return notice, false
}

// outlived reports whether a last value was published under a binding that has ended. It is then for nobody, since it was for the channel's readers alone.
func (f *Feed) outlived(t Topic, under node.ID) bool {
	notice, _ := f.noticeOf(t)
	return !under.IsZero() && under != notice
}

// gateOf is shut from when the record is here until the follower has looked at it.
func (f *Feed) gateOf(t Topic) gate {
	notice, bound := f.noticeOf(t)
	if b := (*f.bindings.Load())[t.first]; bound && b != nil && b.notice.ID == notice {
		return gate{true, b}
	}
	return gate{bound: bound}
}

func (f *Feed) gateAt(topic string) gate {
	account, isFeed := strings.CutSuffix(strings.TrimPrefix(topic, "account/"), "/feed")
	return f.gateOf(Topic{first: account, isFeed: isFeed})
}

// Admits reports whether a client may use a topic, given the members who could have its token, and whether that is a bound feed.
func (f *Feed) Admits(t Topic, issuers []node.MemberID) (admitted, bound bool) {
	g := f.gateOf(t)
	return g.admits(issuers...), g.bound
}

// resolve returns nil unless this node reads the account's channel.
func (f *Feed) resolve(account *accounts.Account) *binding {
	g := f.config.Group
	notice, ok := account.Notice()
	if !ok || !account.HostedBy(f.config.Self) {
		return nil
	}
	b := &binding{account: account.ID, address: accounts.Address(g, notice.Channel, notice.Private), notice: notice}
	if !g.Encrypted() {
		return b
	}
	c, err := g.Conversation(b.address)
	b.readers = map[node.MemberID]bool{}
	for _, m := range g.Members() {
		if m.Role != group.Bridge && m.Role != group.Waiting && (!notice.Private || slices.ContainsFunc(c.People, func(p node.Member) bool { return p.Person == m.Person })) {
			b.readers[m.ID] = true
		}
	}
	if err != nil || !b.readers[f.config.Self] {
		return nil
	}
	return b
}

// followBindings brings the bindings up to date, and stamps their channels' messages up to a cursor.
func (f *Feed) followBindings(ctx context.Context, end uint64) error {
	bound, bindings := f.Directory.Bound(), map[string]*binding{}
	if len(bound) == 0 && len(*f.bindings.Load()) == 0 {
		return nil
	}
	for _, account := range bound {
		if b := f.resolve(account); b != nil {
			bindings[account.ID] = b
			if old := (*f.bindings.Load())[account.ID]; f.changed != nil && (old == nil || !maps.Equal(old.readers, b.readers)) {
				f.changed[account.ID] = true
			}
		}
	}
	f.stamping.Lock()
	f.bindings.Store(&bindings)
	for _, account := range bound {
		for s := range f.subscribers[feedOf(account.ID)] {
			if !(gate{true, bindings[account.ID]}).admits(s.Issuers...) {
				s.Socket.Close(ws.StatusPolicyViolation) // Quickring cannot end one subscription
			}
		}
	}
	f.stamping.Unlock()
	for _, b := range bindings {
		if err := f.followChannel(ctx, b, end); err != nil {
			return err
		}
	}
	return nil
}

// A progress is how far a binding's channel has been stamped. Each has its own, since a notice can be read long after its record came.
type progress struct {
	_      struct{} `cbor:",toarray"`
	Notice node.ID
	Cursor uint64
}

// beginning allows for messages that follow the notice in the common order, but came here before it.
func (f *Feed) beginning(ctx context.Context, b *binding) (progress, error) {
	at := progress{Notice: b.notice.ID, Cursor: b.notice.Cursor}
	for entry, err := range f.config.Group.Read(ctx, node.Query{Channel: b.address, UpTo: at.Cursor, FromOrder: b.notice.Order, Order: node.CommonOrder}) {
		if err != nil {
			return at, err
		}
		at.Cursor = min(at.Cursor, entry.Cursor-1)
	}
	return at, nil
}

func (f *Feed) followChannel(ctx context.Context, b *binding, end uint64) error {
	key, at := append([]byte{noteBinding}, b.account...), f.followed[b.account]
	if at.Notice != b.notice.ID {
		stored, err := f.notes.Get(key)
		if err != nil {
			return err
		} else if chain.Decode(stored, &at) != nil || at.Notice != b.notice.ID {
			if at, err = f.beginning(ctx, b); err != nil {
				return err
			}
		}
	}
	var batch []node.Entry
	size, oldest := 0, f.now().Add(-Horizon)
	flush := func(cursor uint64) (err error) {
		if at.Cursor = cursor; len(batch) > 0 {
			err = f.acceptPosts(b, batch, node.Note{Key: key, Value: chain.Encode(at)})
		}
		if batch, size = batch[:0], 0; err == nil {
			f.followed[b.account] = at
		}
		return err
	}
	if at.Cursor >= end {
		return nil
	}
	for entry, err := range f.config.Group.Read(ctx, node.Query{After: at.Cursor, UpTo: end, Channel: b.address}) {
		if err == nil && !entry.Restored && entry.Time.After(oldest) {
			if batch, size = append(batch, entry), size+len(entry.Payload); len(batch) >= batchMessages || size >= batchBytes {
				err = flush(entry.Cursor)
			}
		}
		if err != nil {
			return err
		}
	}
	return flush(end)
}

func (f *Feed) acceptPosts(b *binding, batch []node.Entry, progress node.Note) error {
	f.stamping.Lock()
	defer f.stamping.Unlock()
	r := f.newRound()
	for _, entry := range batch {
		if m := f.messageOf(b, entry); m != nil {
			if err := r.admit(m, entry, m.Account == b.account); err != nil {
				return err
			}
		}
	}
	if err := r.save(f.cursor, progress); err != nil {
		return err
	}
	r.tell()
	return nil
}

// messageOf returns a channel's entry as the feed has it, or nil if it has not.
func (f *Feed) messageOf(b *binding, e node.Entry) *Message {
	if b == nil || e.Retracted || e.Compacted || chain.Reserved(e.Kind) || e.Kind == accounts.KindNotice ||
		e.Order <= b.notice.Order || e.Private != b.notice.Private || !names.Same(e.Channel, b.notice.Channel) {
		return nil
	}
	m := &Message{Topic: feedOf(b.account), Payload: e.Payload}
	if speaker, post := f.Directory.Speaker(e); speaker != nil {
		m.ID, m.Account, m.Device, m.Type = post.ID, post.Account, post.Device, post.Type
		if len(post.Claim) == hashSize && speaker.ID == b.account {
			m.claim = string(noteClaims) + string(post.Claim)
		} else if len(post.Claim) > 0 { // it is stamped for each feed that it comes to
			m.claim = claimKey(b.account+"/"+speaker.ID, string(post.Claim))
		}
		return m
	}
	var id ulid.ULID
	_, _ = id.SetTime(min(uint64(max(e.Time.UnixMilli(), 0)), ulid.MaxTime())), id.SetEntropy(e.ID[:10])
	about := map[string]string{"author": f.config.Group.Byline(e)}
	if e.Kind != node.DefaultKind {
		about["kind"] = e.Kind
	}
	if !e.Edits.IsZero() {
		about["kind"] = "edit"
	}
	m.ID, m.Account, m.Device, m.Type = id, e.Author.String(), e.Author.String(), new(mime.FormatMediaType("application/octet-stream", about))
	if isText(e.Payload) {
		m.Type = new(mime.FormatMediaType("text/plain", about))
	}
	return m
}

func isText(payload []byte) bool {
	return len(payload) > 0 && utf8.Valid(payload) && !bytes.Contains(payload, []byte{0})
}

// post returns a client's message as its host writes it to the channel. What is no text is kept only as long as on any other topic.
func (f *Feed) post(b *binding, m *Message) node.Message {
	about := accounts.Post{Account: m.Account, Device: m.Device, ID: m.ID, Type: m.Type}
	if key := m.claimKey(); key != "" {
		about.Claim = []byte(key[1:])
	}
	post := node.Message{Channel: b.address, Payload: m.Payload, Client: chain.Encode(about)}
	if !isText(m.Payload) || m.Type != nil && *m.Type == sealedType {
		post.Kind, post.Expires = kindData, f.now().Add(Horizon)
	}
	return post
}
