package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"idrelay/node/control"
	"idrelay/node/control/api"
)

const bytesStay = "In an open group the bytes stay on every member's disk, and nodes of the first release still show them."

func (c *cli) editCommand() *cobra.Command {
	command := c.command("edit EVENT TEXT...", "Give your own message a new text", func(ctx context.Context, args []string) error {
		text := strings.Join(args[1:], " ")
		if text == "" {
			return wrongCallf("TEXT is empty; to take the message back, use `idrelay delete %s`", args[0])
		}
		return show(ctx, c, api.Edit, api.MessageArgs{ID: args[0]}, strings.NewReader(text), func(e control.Entry) { c.printf("%s\n", e.ID) })
	})
	command.Long = command.Short + `. EVENT is its ID, as log shows it.

The earlier text stays in the history. To be rid of that, delete the message.`
	return command
}

func (c *cli) deleteCommand() *cobra.Command {
	command := c.command("delete EVENT", "Take back a message, with its edits (its author, the founder or an admin)", func(ctx context.Context, args []string) error {
		deleted, err := ask(ctx, c, api.Delete, api.MessageArgs{ID: args[0]})
		if err != nil {
			return err
		}
		if deleted.BytesStay {
			notef("%s\n", bytesStay)
		}
		if delivery, err := ask(ctx, c, api.Delivery, api.DeliveryArgs{}); err == nil && !delivery.Delivered {
			notef("Nobody else has heard of this yet. They will once this node and theirs are both online.\n")
		}
		return showValue(c, deleted, func(d api.Deleted) { c.printf("Deleted %s.\n", d.ID.Short()) })
	})
	command.Long = command.Short + `.

In an encrypted group every node deletes the bytes: at once if the device that wrote the
message does this within a day, and otherwise after 7 days.
In an open group it is only hidden.`
	return command
}
