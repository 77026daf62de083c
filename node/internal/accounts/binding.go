package accounts

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fxamacker/cbor/v2"

	"idrelay/chain"
	"idrelay/node"
)

// KindNotice tells a channel that a feed has been bound to it, or no longer is. It is of the kinds that nobody can delete.
const KindNotice = "document.edge-binding"

// A Binding joins an account's feed to the channel that its Notice is in. So only that channel's readers learn which it is.
type Binding struct {
	Notice node.ID
	By     node.MemberID
}

// A Post is what a message in a channel says of the client that it was written for. A notice has only the Account.
type Post struct {
	Account string   `cbor:"1,keyasint"`
	Device  string   `cbor:"2,keyasint,omitempty"`
	ID      [16]byte `cbor:"3,keyasint,omitzero"`
	// Claim stands for the client's own ID for the message.
	Claim []byte  `cbor:"4,keyasint,omitempty"`
	Type  *string `cbor:"5,keyasint,omitzero"`
}

// findBinding leaves out bridges. One that could unbind a feed would read what its clients write next.
func (a *Account) findBinding(all []*signed) {
	taken := withdrawn(all, func(r *signed) bool { return !r.byBridge && (r.kind == kindBind || r.kind == kindUnbind) })
	for _, r := range all {
		if r.kind == kindBind && !r.byBridge && r.Notice != nil && !taken[r.position.ID] && !a.Removed {
			a.Binding, a.binds = &Binding{*r.Notice, r.author}, append(a.binds, r.position.ID)
		}
	}
}

// Notice returns the binding's notice, if this node can read it.
func (a *Account) Notice() (notice node.Entry, ok bool) {
	if a == nil || a.Binding == nil {
		return notice, false
	}
	var post Post
	notice, err := a.group.Find(a.Binding.Notice.String())
	return notice, err == nil && notice.Kind == KindNotice && !notice.Retracted && notice.Author == a.Binding.By && notice.To.IsZero() &&
		cbor.Unmarshal(notice.Client, &post) == nil && post.Account == a.ID && notice.Channel != ""
}

// Address returns one for a channel that cannot pass to a namesake.
func Address(g *node.Group, channel string, private bool) string {
	switch {
	case private:
		return g.Pin(channel)
	case g.Encrypted() && channel != node.DefaultChannel:
		return strings.TrimSuffix(channel, "~public") + "~public"
	}
	return channel
}

// Speaker returns the account that a channel's message was written for, if its author is a host of that.
func (d *Directory) Speaker(e node.Entry) (*Account, Post) {
	var post Post
	if len(e.Client) > 0 && cbor.Unmarshal(e.Client, &post) == nil {
		if a := d.Account(post.Account); a.Honours(e.Author, e.Position) && a.Devices[post.Device] != nil {
			return a, post
		}
	}
	return nil, Post{}
}

func (a *Account) announce(ctx context.Context, address, text string) (node.ID, error) {
	receipt, err := a.group.Publish(ctx, node.Message{
		Channel: address, Kind: KindNotice, Payload: fmt.Appendf(nil, text, a.Name), Client: chain.Encode(Post{Account: a.ID}),
	})
	return receipt.ID, err
}

var errBoundForOthers = fmt.Errorf("%w: the feed is bound to a channel that this node cannot read; run this on a host that reads it", node.ErrNotAllowed)

// isBoundForOthers reports whether this node could not tell the channel of a change, and the host that made the binding is still there to do so.
func (a *Account) isBoundForOthers() bool {
	_, readable := a.Notice()
	return a.Binding != nil && !readable && a.HostedBy(a.Binding.By)
}

// Bind joins the feed to a channel, in place of any other.
func (a *Account) Bind(ctx context.Context, self node.MemberID, channel string) error {
	c, err := a.group.Conversation(channel)
	old, bound := a.Notice()
	switch {
	case strings.TrimSpace(channel) == "":
		return errors.New("the channel's name is empty")
	case err != nil:
		return err
	case !a.HostedBy(self):
		return a.notHost()
	case a.isBoundForOthers():
		return errBoundForOthers
	case c.With != nil:
		return errors.New("a direct conversation cannot be bound; make a private channel for it")
	case bound && old.Channel == c.Name && old.Private == c.Private:
		return nil
	}
	// The name goes as it was typed, so that a doubt about who would read is refused as it is for any message.
	notice, err := a.announce(ctx, channel, "bound the Quickring account %q to this channel. Its clients read and write here from now on.")
	if err == nil {
		err = a.asHost(ctx, self, kindBind, record{Notice: &notice, Grants: latest(a.binds)})
	}
	if err == nil && bound {
		a.announceEnd(ctx, old)
	}
	return err
}

// Unbind gives the account a feed of its own again.
func (a *Account) Unbind(ctx context.Context, self node.MemberID) error {
	old, readable := a.Notice()
	if a.group.IsBridge() {
		return fmt.Errorf("%w: a bridge cannot unbind a feed; run this on a host that reads", node.ErrNotAllowed)
	} else if a.isBoundForOthers() {
		return errBoundForOthers
	}
	for binds := range slices.Chunk(a.binds, grantsPerRecord) {
		if err := a.asHost(ctx, self, kindUnbind, record{Grants: binds}); err != nil {
			return err
		}
	}
	if readable {
		a.announceEnd(ctx, old)
	}
	return nil
}

// announceEnd fails if this node has left the channel, which must not keep the binding alive.
func (a *Account) announceEnd(ctx context.Context, notice node.Entry) {
	_, _ = a.announce(ctx, Address(a.group, notice.Channel, notice.Private), "unbound the Quickring account %q from this channel.")
}

// latest keeps those that could win.
func latest(binds []node.ID) []node.ID { return binds[max(len(binds)-grantsPerRecord, 0):] }
