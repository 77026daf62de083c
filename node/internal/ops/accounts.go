package ops

import (
	"cmp"
	"context"
	"slices"

	"idrelay/node"
	"idrelay/node/internal/accounts"
	"idrelay/node/internal/names"
)

// speakerOf returns the edge's account for which an entry was written, or nil.
func speakerOf(g *node.Group, e node.Entry) (account *accounts.Account) {
	if len(e.Client) == 0 {
		return nil
	}
	if d, err := accounts.Open(g); err == nil { // or it shows as its author's own
		account, _ = d.Speaker(e)
	}
	return account
}

// Byline is node.Group.Byline, but puts first the account for which a host wrote the entry.
func Byline(g *node.Group, e node.Entry) string { return bylineFor(g, e, speakerOf(g, e)) }

func bylineFor(g *node.Group, e node.Entry, account *accounts.Account) string {
	if account == nil {
		return g.Byline(e)
	}
	return names.Isolate(account.Name) + " (via " + g.Byline(e) + ")"
}

// A Conversation is a node.Conversation in JSON.
type Conversation struct {
	node.Conversation
	// Bound names the edge's accounts whose clients read and write there.
	Bound []string `json:"bound,omitempty"`
}

type binding struct {
	account string
	notice  node.Entry
}

func (b binding) isOf(c node.Conversation) bool {
	return c.Private == b.notice.Private && names.Same(c.Name, b.notice.Channel)
}

// bindingsOf returns those whose channels this node reads.
func bindingsOf(g *node.Group) (all []binding, _ error) {
	d, err := accounts.Open(g)
	if err != nil {
		return nil, err
	}
	for _, account := range d.Bound() {
		if notice, readable := account.Notice(); readable {
			all = append(all, binding{account.Name, notice})
		}
	}
	return all, nil
}

func withBindings(c node.Conversation, bindings []binding) Conversation {
	described := Conversation{Conversation: c}
	for _, b := range bindings {
		if b.isOf(c) {
			described.Bound = append(described.Bound, b.account)
		}
	}
	return described
}

// WithBindings adds to a conversation the accounts that are bound to it.
func WithBindings(g *node.Group, c node.Conversation) (Conversation, error) {
	bindings, err := bindingsOf(g)
	return withBindings(c, bindings), err
}

// Conversations is node.Group.Conversations with the bindings. It never leaves out a channel that is bound.
func Conversations(ctx context.Context, g *node.Group, all bool) (described []Conversation, _ error) {
	list, err := g.Conversations(ctx, all)
	if err != nil {
		return nil, err
	}
	bindings, err := bindingsOf(g)
	for _, b := range bindings {
		if c, err := g.Conversation(accounts.Address(g, b.notice.Channel, b.notice.Private)); err == nil && !slices.ContainsFunc(list, b.isOf) {
			list = append(list, c)
		}
	}
	slices.SortFunc(list[1:], func(a, b node.Conversation) int { return cmp.Compare(a.Name, b.Name) })
	for _, c := range list {
		described = append(described, withBindings(c, bindings))
	}
	return described, err
}
