package main

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"idrelay/node"
	"idrelay/node/control/api"
)

var settingNames = []string{string(node.MaxHops), string(node.CheckpointFrames), string(node.CheckpointInterval), string(node.MinVersion), string(node.PersonQuota)}

func (c *cli) setCommand() *cobra.Command {
	command := c.command("set KEY VALUE", "Change a setting (founder or admin)", func(ctx context.Context, args []string) error {
		if !slices.Contains(settingNames, args[0]) {
			return wrongCallf("there is no setting %q; there are %s", args[0], strings.Join(settingNames, ", "))
		}
		value, err := parseSetting(node.Setting(args[0]), args[1])
		if err != nil {
			return err
		}
		return show(ctx, c, api.GroupSet, api.GroupSetArgs{Key: node.Setting(args[0]), Value: value}, nil, c.printSettings)
	})
	command.Long = `Change a setting for the whole group. The founder and admins can.

  max-hops             relays that an event or a stream may cross: 1 to 16 (at first 4)
  checkpoint-frames    frames that one checkpoint seals: 1 to 65536 (256)
  checkpoint-interval  how long a frame may stay unsealed: 10ms to 1h (2s)
  min-version          the lowest protocol version that may write; founder only (1)
  person-quota         how much one person may store in an encrypted group, such as 5GiB (0: no limit)`
	command.Example = "  idrelay group set checkpoint-interval 500ms"
	command.ValidArgsFunction = func(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return settingNames, cobra.ShellCompDirectiveNoFileComp
	}
	return command
}

func parseSetting(key node.Setting, text string) (uint64, error) {
	if key == node.CheckpointInterval {
		d, err := parseDuration(text)
		if err != nil {
			return 0, wrongCall{err}
		}
		return uint64(d.Milliseconds()), nil
	}
	if size := byteSize(0); key == node.PersonQuota && text != "0" {
		if err := size.Set(text); err != nil {
			return 0, wrongCall{err}
		}
		return uint64(size), nil
	}
	value, err := strconv.ParseUint(text, 10, 32)
	if err != nil {
		return 0, wrongCallf("%s takes a whole number, not %q", key, text)
	}
	return value, nil
}

func (c *cli) printSettings(values map[node.Setting]uint64) {
	table := c.table()
	for _, key := range slices.Sorted(maps.Keys(values)) {
		var value any = values[key]
		if key == node.CheckpointInterval {
			value = time.Duration(values[key]) * time.Millisecond
		} else if key == node.PersonQuota && values[key] > 0 {
			value = humanize.IBytes(values[key])
		}
		fprintf(table, "%s\t%v\n", key, value)
	}
	_ = table.Flush()
}
