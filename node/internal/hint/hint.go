// Package hint lets one message serve a programmer and a user alike.
//
// An error, a warning or a remedy names its next step as the Go API has it, in the brackets of a doc
// link: "see [Group.Members]", or with a subject, "run [Group.Remove for ID]". Whoever shows the message to
// people has its own words for each step. The step is in the text, and not beside it, because the API hands out
// warnings and remedies as strings, and so that it survives any wrapping and any socket.
package hint

import (
	"regexp"
	"strings"
)

// A Wording has other words for each step, such as "Group.Remove". A %s in them stands for the step's subject.
type Wording map[string]string

var (
	// What is in quotes is a user's text, and is matched only to be passed over.
	quoteOrStep = regexp.MustCompile(`"(?:[^"\\\n]|\\.)*"|\[[A-Za-z]+\.[A-Z][\w. -]*\]`)
	qualifier   = regexp.MustCompile(`\w+\.`)
	hump        = regexp.MustCompile(`([a-z])([A-Z])`)
)

// Reword replaces the steps in a text that it has words for.
func (w Wording) Reword(text string) string {
	return replace(text, func(step, subject string) (string, bool) {
		words, ok := w[step]
		return strings.Replace(words, "%s", subject, 1), ok
	})
}

// Plain spells each step as ordinary words, for people who have neither the API nor a command at hand.
func Plain(text string) string {
	return replace(text, func(step, subject string) (string, bool) {
		words := "“" + strings.ToLower(hump.ReplaceAllString(qualifier.ReplaceAllString(step, ""), "$1 $2")) + "”"
		if subject != "" {
			words += " for " + subject
		}
		return words, true
	})
}

func replace(text string, word func(step, subject string) (string, bool)) string {
	return quoteOrStep.ReplaceAllStringFunc(text, func(match string) string {
		if match[0] == '[' {
			step, subject, _ := strings.Cut(match[1:len(match)-1], " for ")
			if words, ok := word(step, subject); ok {
				return words
			}
		}
		return match
	})
}
