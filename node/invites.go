package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/eventstore"
	"idrelay/relay"
)

// InviteOptions limit an invite. The zero value admits one person within a day.
type InviteOptions struct {
	Uses     int
	Lifetime time.Duration
	// Dial is the multiaddr, ending in /p2p/ID, of a joiner that can dial no member.
	// This node connects to it, and must stay up for it to join, within an hour.
	Dial string
	// Bridge invites a member that carries an encrypted group's events and can never read them.
	Bridge bool
	// Page is the URL of a copy of the browser's page, for the link to lead to in place of a member's.
	Page string
}

// An Invite is an open invitation.
type Invite struct {
	ID ID `json:"id"`
	// Ticket is the secret to pass to the joiner. Only Group.Invite has it.
	Ticket    string   `json:"ticket,omitempty"`
	Issuer    MemberID `json:"issuer"`
	Uses      int      `json:"uses"`
	Used      int      `json:"used"`
	ExpiresMs int64    `json:"expires_ms"`
	Bridge    bool     `json:"bridge,omitempty"`
	BrowserLink
}

func inviteOf(i *group.Invite) Invite {
	return Invite{ID: i.Ref.ID, Issuer: i.Issuer, Uses: i.Uses, Used: len(i.Admissions), ExpiresMs: i.Expires.UnixMilli(), Bridge: i.Bridge}
}

// Invite makes a ticket. Any member that it names can let its holder in, so
// this node need not stay online. Only the founder and admins can invite.
func (g *Group) Invite(ctx context.Context, options InviteOptions) (Invite, error) {
	if options.Lifetime < 0 {
		return Invite{}, errors.New("an invite must expire in the future")
	}
	page, err := checkPage(options.Page)
	if err != nil {
		return Invite{}, err
	}
	if err := g.writable(ctx, group.Carry); err != nil {
		return Invite{}, err
	}
	terms := relay.Terms{Uses: cmp.Or(options.Uses, 1), Bridge: options.Bridge}
	if options.Dial != "" && g.allowed(group.Administer) == nil { // Invite refuses anyone else, below
		if err := g.mesh.Approach(ctx, options.Dial); err != nil {
			return Invite{}, err
		}
		terms.Approached = true
	}
	terms.Expires = g.node.config.Now().Add(cmp.Or(options.Lifetime, 24*time.Hour))
	id, ticket, err := g.mesh.InviteOn(ctx, terms)
	if err != nil {
		return Invite{}, err
	}
	return Invite{
		ID: id, Ticket: ticket, Issuer: g.node.ID(), Uses: terms.Uses, ExpiresMs: terms.Expires.UnixMilli(), Bridge: terms.Bridge,
		BrowserLink: g.node.browserLink(ticket, page),
	}, nil
}

// Invites returns the invites that can still be used, the first to expire first.
func (g *Group) Invites() (open []Invite) {
	for _, i := range g.state().Invites() {
		if i.Refusal(g.node.config.Now()) == nil {
			open = append(open, inviteOf(i))
		}
	}
	slices.SortStableFunc(open, func(a, b Invite) int { return cmp.Compare(a.ExpiresMs, b.ExpiresMs) })
	return open
}

// CloseInvite closes the invite with this ID, or this unique prefix of one.
// Those who have already joined by it stay.
func (g *Group) CloseInvite(ctx context.Context, id string) (closed Invite, err error) {
	_, err = g.act(ctx, func(v *eventstore.View) (chain.Draft, error) {
		matches := slices.DeleteFunc(v.State().Invites(), func(i *group.Invite) bool {
			return id == "" || !strings.HasPrefix(i.Ref.ID.String(), strings.ToLower(id))
		})
		if len(matches) == 0 {
			return chain.Draft{}, notFound("no invite's ID begins with %q; see [Group.Invites]", id)
		}
		if len(matches) > 1 {
			return chain.Draft{}, fmt.Errorf("%d invites' IDs begin with %q; give more digits, from [Group.Invites]", len(matches), id)
		}
		closed = inviteOf(matches[0])
		return v.State().CloseInvite(g.node.ID(), matches[0])
	})
	return closed, err
}
