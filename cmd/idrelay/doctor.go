package main

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/spf13/cobra"

	"idrelay/node"
	"idrelay/node/control/api"
)

func (c *cli) doctorCommand() *cobra.Command {
	command := c.command("doctor", "Check the store, disk, clock, ports and reachability", func(ctx context.Context, _ []string) error {
		failed := 0
		err := each(ctx, c, api.Doctor, api.None{}, nil, func(line []byte) error {
			var check node.Check
			if json.Unmarshal(line, &check) != nil || !check.OK {
				failed++
			}
			return showLine(c, line, c.printCheck)
		})
		if err == nil && failed > 0 {
			return fmt.Errorf("%s failed", count(failed, "check"))
		}
		return err
	})
	command.Long = command.Short + ".\nEach check that fails comes with its remedy, and makes the exit status 1."
	return command
}

func (c *cli) printCheck(check node.Check) {
	c.printf("%-4s  %-12s  %s\n", map[bool]string{true: "ok", false: "FAIL"}[check.OK], check.Name, check.Detail)
	if check.Remedy != "" {
		c.printf("%20s-> %s\n", "", check.Remedy)
	}
}
