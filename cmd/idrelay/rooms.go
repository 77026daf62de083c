package main

import (
	"context"
	"encoding/json"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"idrelay/node"
	"idrelay/node/control/api"
)

func (c *cli) personFlag(command *cobra.Command, who *string, flag, usage string) {
	command.Flags().StringVar(who, flag, "", usage)
	_ = command.RegisterFlagCompletionFunc(flag, c.completeMembers())
}

// roomNamer returns a function that words an address for people. A channel's name comes after mark.
func (c *cli) roomNamer(ctx context.Context) func(mark, address string, private bool) string {
	partners := sync.OnceValue(func() map[string]string {
		s, _ := c.status(ctx) // without these two, the address serves as the name
		names := map[string]string{}
		_ = each(ctx, c, api.MemberList, api.None{}, nil, func(line []byte) error {
			var p node.Person
			err := json.Unmarshal(line, &p)
			names["@"+p.Person.String()] = s.label(p.ID, p.Name)
			return err
		})
		return names
	})
	return func(mark, address string, private bool) string {
		switch {
		case !private:
			return mark + address
		case strings.HasPrefix(address, "@") && partners()[address] != "":
			return "@" + partners()[address] + " (direct)"
		}
		return mark + address + " (private)"
	}
}
