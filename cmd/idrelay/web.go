package main

import (
	"context"

	"github.com/spf13/cobra"

	"idrelay/node/web"
)

type exportedPage struct {
	// Files is how many were written.
	Files int `json:"files"`
}

func (c *cli) webCommand() *cobra.Command {
	export := c.command("export DIR", "Write the page that makes a browser a member, for a static host", func(_ context.Context, args []string) error {
		names, err := web.Export(args[0])
		if err != nil {
			return err
		}
		return showValue(c, exportedPage{len(names)}, func(e exportedPage) {
			c.printf("Wrote %s. Serve them over HTTPS, with member.wasm compressed, and give their URL to `idrelay invite --page`.\n", count(e.Files, "file"))
		})
	})
	export.Long = export.Short + `.

Whoever serves the page could serve other code. A host that the members trust more than their bridge
takes that power from the bridge. The copy works with any member that runs with --web over TLS.
No node need run here.`
	return family("web", "Copy the browser's page to another host", export)
}
