package main

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/xhit/go-str2duration/v2"
)

// fromEnvironment gives each flag that was left out the value of its IDRELAY_ variable.
func fromEnvironment(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		name := "IDRELAY_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		if value := os.Getenv(name); trim(value) != "" && !flag.Changed && flag.Name != "help" {
			if failure := flags.Set(flag.Name, value); failure != nil {
				err = wrongCallf("%s: %w", name, explainValue(failure))
			}
		}
	})
	return err
}

func explainFlagError(command *cobra.Command, err error) error {
	unknown := errors.As(err, new(*pflag.NotExistError)) || errors.As(err, new(*pflag.InvalidSyntaxError))
	for _, word := range []string{"TEXT", "TICKET", "FILE"} {
		if unknown && strings.Contains(command.Use, word) {
			return fmt.Errorf("%w; put -- before a %s that begins with a dash", err, word)
		}
	}
	return explainValue(err)
}

// explainValue says what a flag takes, in place of strconv's account of the failure.
func explainValue(err error) error {
	var invalid *pflag.InvalidValueError
	if !errors.As(err, &invalid) {
		return err
	}
	if errors.Is(err, errNotUTF8) {
		return fmt.Errorf("--%s must be UTF-8, and %q is not", invalid.GetFlag().Name, invalid.GetValue())
	}
	if !errors.As(err, new(*strconv.NumError)) {
		return err
	}
	flag, wanted := invalid.GetFlag(), "a whole number"
	if flag.Value.Type() == "bool" {
		wanted = "true or false"
	}
	return fmt.Errorf("--%s takes %s, not %q", flag.Name, wanted, invalid.GetValue())
}

// A duration is a flag that also takes days.
type duration time.Duration

// spaceByUnit matches the spaces in "1 h 30 m", but not one that splits a number.
var spaceByUnit = regexp.MustCompile(`\s*(\pL+)\s*`)

func parseDuration(text string) (time.Duration, error) {
	d, err := str2duration.ParseDuration(spaceByUnit.ReplaceAllString(text, "$1"))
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
