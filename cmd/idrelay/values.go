package main

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

var errNotUTF8 = errors.New("it is not UTF-8")

// tidy takes from a flag's value or an argument what typing, pasting or a file
// of variables has added to it. The kind is the word that stands for it in the
// help, so a new command needs only to choose its words.
func tidy(kind, value string) (string, error) {
	switch kind {
	case "TEXT", "TICKET", "COMMAND":
		return value, nil
	case "DIR", "FILE", "PATH":
		return tidyPath(value, true)
	case outputKind:
		return tidyPath(value, false)
	}
	if !utf8.ValidString(value) { // JSON would silently make other text of it
		return "", errNotUTF8
	}
	if kind == "SUBJECT" || kind == "OUTCOME" { // parties sign these letter for letter
		return value, nil
	}
	if at := strings.LastIndexByte(value, '='); at >= 0 && strings.Contains(kind, "=") {
		return trim(value[:at]) + "=" + trim(value[at+1:]), nil
	}
	return trim(value), nil
}

// outputKind is a FILE that is to be written.
const outputKind = "output"

// stray reports whether r is a space, or one of the invisible marks that editors and chat programs put around text.
func stray(r rune) bool {
	return unicode.IsSpace(r) || unicode.Is(unicode.Bidi_Control, r) || r == '\ufeff' || r == '\u200b'
}

func trim(text string) string { return strings.TrimFunc(text, stray) }

// A tidyValue stands before a flag's own value. It tidies what is given, and keeps account of it.
type tidyValue struct {
	pflag.Value
	kind  string
	given []string
}

// leadingZeros would make pflag read a number as octal.
var leadingZeros = regexp.MustCompile(`^0+(\d)`)

func (v *tidyValue) Set(text string) (err error) {
	if text, err = tidy(v.kind, text); err != nil {
		return err
	}
	switch kind := v.Type(); {
	case kind == "stringSlice":
		text = strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == '"' || stray(r) }), ",")
	case strings.Contains(kind, "int"):
		text = leadingZeros.ReplaceAllString(text, "$1")
	}
	v.given = append(v.given, text)
	return v.Value.Set(text)
}

// overridden reports whether a value was given in vain. A switch that is merely repeated is not.
func (v *tidyValue) overridden() bool {
	if _, list := v.Value.(pflag.SliceValue); list || len(v.given) < 2 {
		return false
	}
	return v.Type() != "bool" || slices.Min(v.given) != slices.Max(v.given)
}

// tidyFlags puts a tidyValue before each flag of a command and of those under it.
func tidyFlags(command *cobra.Command) {
	for _, flags := range []*pflag.FlagSet{command.PersistentFlags(), command.Flags()} {
		flags.VisitAll(func(flag *pflag.Flag) {
			if _, done := flag.Value.(*tidyValue); done {
				return
			}
			kind, _ := pflag.UnquoteUsage(flag)
			if flag.Name == "output" {
				kind = outputKind
			}
			if flag.DefValue == "[]" { // the help knows an empty list only by its type
				flag.DefValue = ""
			}
			flag.Value = &tidyValue{Value: flag.Value, kind: kind}
		})
	}
	for _, member := range command.Commands() {
		tidyFlags(member)
	}
}

// warnOfRepeats tells of each flag that takes one value and was given several.
func (c *cli) warnOfRepeats(command *cobra.Command) {
	command.Flags().Visit(func(flag *pflag.Flag) {
		v, ok := flag.Value.(*tidyValue)
		switch {
		case !ok || !v.overridden():
		case c.json && command.Name() == "run": // whose stderr is JSON too
			c.logger(false).Warn("a flag that takes one value is given more than once; the last wins", "flag", "--"+flag.Name, "value", v.given[len(v.given)-1])
		default:
			notef("idrelay: warning: --%s takes one value and is given %d times; the last, %q, wins\n", flag.Name, len(v.given), v.given[len(v.given)-1])
		}
	})
}
