package demo

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"idrelay/node"
)

// settleIn makes the group worth exploring: a server with a private
// member behind it, a direct neighbour for the laptop, and a conversation.
func (c *cast) settleIn(ctx context.Context) error {
	invite, err := c.laptop.group.Invite(ctx, node.InviteOptions{Uses: 3})
	if err != nil {
		return err
	}
	join := func(a *actor, config node.Config) (err error) {
		config.Home, config.Listen = filepath.Join(c.dir, config.Name), []string{"127.0.0.1:0"}
		if a.Node, err = node.Open(config); err == nil {
			a.group, err = a.Join(ctx, invite.Ticket, nil)
		}
		return err
	}
	bridge, laptop, phone, tablet := c.bridge.ID(), c.laptop.ID(), c.phone.ID(), c.tablet.ID()
	if err := join(&c.desktop, node.Config{Name: "desktop", Allow: func(id node.MemberID) bool { return id == bridge || id == laptop }}); err != nil {
		return err
	}
	strangers := []node.MemberID{laptop, phone, tablet, c.desktop.ID()}
	if err := join(&c.server, node.Config{Name: "server", ServePrivacyRelay: true, Allow: func(id node.MemberID) bool { return !slices.Contains(strangers, id) }}); err != nil {
		return err
	}
	if err := join(&c.camera, node.Config{Name: "camera", PrivacyRelay: c.server.Status().Addrs[0]}); err != nil {
		return err
	}
	return errors.Join(c.converse(ctx), c.tablet.Close())
}

func (c *cast) converse(ctx context.Context) error {
	for _, line := range []struct {
		from       actor
		text, file string
	}{
		{from: c.phone, text: "One is fine. I'll bring the bread."},
		{from: c.desktop, text: "shopping.txt", file: "bread\nolives\ntomatoes\ncoffee\n"},
		{from: c.tablet, text: "Battery at 3%. I'll catch up when I'm back."},
		{from: c.server, text: "Last night's backup is done and verified."},
		{from: c.camera, text: "A parcel is at the front door."},
	} {
		var sent node.Receipt
		var err error
		if message := (node.Message{Payload: []byte(line.text)}); line.file == "" {
			sent, err = line.from.group.Publish(ctx, message)
		} else {
			sent, _, err = line.from.group.PublishFile(ctx, message, strings.NewReader(line.file))
		}
		if err == nil {
			_, err = c.laptop.receive(ctx, sent.ID)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
