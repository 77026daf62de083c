package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/xhit/go-str2duration/v2"
)

// command makes a command whose arguments are as its usage line says: NAME is
// required, [NAME] is optional, and NAME... may be repeated.
func (c *cli) command(use, short string, run func(ctx context.Context, args []string) error) *cobra.Command {
	names := strings.Fields(use)[1:]
	return &cobra.Command{
		Use: use, Short: short, ValidArgsFunction: cobra.NoFileCompletions,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) < len(names) && !strings.HasPrefix(names[len(args)], "[") {
				return fmt.Errorf("%s is missing", strings.TrimSuffix(names[len(args)], "..."))
			}
			if len(args) > len(names) && !strings.Contains(use, "...") {
				return fmt.Errorf("unexpected argument %q", args[len(names)])
			}
			return nil
		},
		RunE: func(command *cobra.Command, args []string) error {
			c.called = true
			return run(command.Context(), args)
		},
	}
}

// family makes a command that only holds others.
func family(name, short string, members ...*cobra.Command) *cobra.Command {
	command := &cobra.Command{Use: name, Short: short, RunE: func(_ *cobra.Command, args []string) error {
		var names []string
		for _, member := range members {
			names = append(names, member.Name())
		}
		if len(args) > 0 {
			return fmt.Errorf("`%s` has no command %q; it has %s", name, args[0], strings.Join(names, ", "))
		}
		return fmt.Errorf("`%s` needs one of: %s", name, strings.Join(names, ", "))
	}}
	command.AddCommand(members...)
	return command
}

// complete offers one field of an operation's results for a command's first argument, or for a flag.
func (c *cli) complete(op, field string) cobra.CompletionFunc {
	return func(command *cobra.Command, _ []string, _ string) (words []string, _ cobra.ShellCompDirective) {
		_ = fromEnvironment(command.Root().PersistentFlags())
		_ = c.each(command.Context(), op, nil, nil, func(line []byte) error {
			var result map[string]any
			err := json.Unmarshal(line, &result)
			// Shells may evaluate what they are offered, and other members choose their own names.
			if word, _ := result[field].(string); plain(word) {
				words = append(words, word)
			} else if id, ok := result["id"].(string); ok {
				words = append(words, id)
			}
			return err
		})
		return words, cobra.ShellCompDirectiveNoFileComp
	}
}

func plain(word string) bool {
	return word != "" && strings.Trim(word, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-") == ""
}

func completeFiles(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return nil, cobra.ShellCompDirectiveDefault
}

// A duration is a flag that also takes days.
type duration time.Duration

func parseDuration(text string) (time.Duration, error) {
	d, err := str2duration.ParseDuration(text)
	if err != nil || d < time.Millisecond {
		return 0, errors.New("a duration is a positive number with a unit, such as 30s, 15m, 24h or 90d")
	}
	return d, nil
}

func (d *duration) Set(text string) error {
	parsed, err := parseDuration(text)
	*d = duration(parsed)
	return err
}

func (d *duration) Type() string { return "DURATION" }
func (d *duration) ms() int64    { return time.Duration(*d).Milliseconds() }

func (d *duration) String() string {
	const day = duration(24 * time.Hour)
	switch {
	case *d == 0:
		return ""
	case *d%day == 0:
		return fmt.Sprintf("%dd", *d/day)
	}
	return str2duration.String(time.Duration(*d))
}
