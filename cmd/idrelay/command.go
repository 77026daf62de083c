package main

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"idrelay/node/control/api"
)

const aboutWho = "WHO is a member's name, its ID, or a unique prefix of that. In an encrypted group it is a person, or any device of theirs."

// command makes a command whose arguments are as its usage line says: NAME is
// required, [NAME] is optional, and NAME... may be repeated. The word there also says how to tidy each.
func (c *cli) command(use, short string, run func(ctx context.Context, args []string) error) *cobra.Command {
	names := strings.Fields(use)[1:]
	var long string
	if slices.Contains(names, "WHO") {
		long = short + ".\n" + aboutWho
	}
	return &cobra.Command{
		Use: use, Short: short, Long: long, ValidArgsFunction: cobra.NoFileCompletions,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) < len(names) && !strings.HasPrefix(names[len(args)], "[") {
				return fmt.Errorf("%s is missing", strings.TrimSuffix(names[len(args)], "..."))
			}
			if len(args) > len(names) && !strings.Contains(use, "...") {
				return fmt.Errorf("unexpected argument %q", args[len(names)])
			}
			return nil
		},
		RunE: func(command *cobra.Command, args []string) (err error) {
			for i := range args {
				name := strings.Trim(names[min(i, len(names)-1)], "[].")
				if args[i], err = tidy(name, args[i]); err != nil {
					return fmt.Errorf("%s: %w", name, err)
				}
			}
			c.called = true
			return run(command.Context(), args)
		},
	}
}

// family makes a command that only holds others.
func family(name, short string, members ...*cobra.Command) *cobra.Command {
	command := &cobra.Command{Use: name, Short: short, RunE: askForMember}
	command.AddCommand(members...)
	return command
}

func askForMember(family *cobra.Command, args []string) error {
	var names []string
	for _, member := range family.Commands() {
		names = append(names, member.Name())
	}
	if len(args) > 0 {
		return fmt.Errorf("`%s` has no command %q; it has %s", family.Name(), args[0], strings.Join(names, ", "))
	}
	return fmt.Errorf("`%s` needs one of: %s", family.Name(), strings.Join(names, ", "))
}

// refuseUnknownTopics makes a wrong call of cobra's own commands fail. They
// would print their help and succeed, and a shell would then source that.
func refuseUnknownTopics(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, command := range root.Commands() {
		switch command.Name() {
		case "completion":
			command.Args, command.RunE = cobra.ArbitraryArgs, askForMember
		case "help":
			command.Args = func(_ *cobra.Command, topic []string) error {
				_, _, err := root.Find(topic)
				return err
			}
		}
	}
}

// complete offers a word for each of an operation's results, for a command's first argument or for a flag.
func complete[R any](c *cli, op api.Op[api.None, R], names func(R) []string) cobra.CompletionFunc {
	return func(command *cobra.Command, _ []string, _ string) (words []string, _ cobra.ShellCompDirective) {
		_ = fromEnvironment(command.Root().PersistentFlags())
		_ = each(command.Context(), c, op, api.None{}, nil, func(line []byte) error {
			var result R
			if err := json.Unmarshal(line, &result); err != nil {
				return err
			}
			// Shells may evaluate what they are offered, and other members choose their own names.
			choices := names(result)
			if i := slices.IndexFunc(choices, plain); i >= 0 {
				words = append(words, choices[i])
			}
			return nil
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
