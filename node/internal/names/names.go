// Package names says when two names are one, and how to show two that only look
// so. It does no IO, and changes nothing that is stored or signed.
package names

import (
	"cmp"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// Key returns what all spellings of a name share: its composed form, with no space around it.
func Key(name string) string { return norm.NFC.String(cmp.Or(strings.TrimSpace(name), name)) }

// Same reports whether a and b are spellings of one name.
func Same(a, b string) bool { return a == b || Key(a) == Key(b) }

// Varies reports whether keyboards differ in the bytes that they give for a name.
func Varies(name string) bool { return norm.NFC.String(name) != norm.NFD.String(name) }

// Pick returns name if it is among those known, else the least of its other spellings there, else nothing.
func Pick(name string, known []string) (spelling string) {
	for _, other := range known {
		if other == name {
			return name
		}
		if Same(other, name) && (spelling == "" || other < spelling) {
			spelling = other
		}
	}
	return spelling
}

// EdgePresence is the service by which edges tell each other who is connected. Unlike an app's, it is open to bridges.
const EdgePresence = "edge-presence"

// EdgeValues is that by which they pass on ephemeral messages and last values. It is open to bridges too.
const EdgeValues = "edge-values"

// EdgeChannel is the channel of all the edge's events. It is public for them, whatever private channel has the name.
const EdgeChannel = "edge"

// Isolate drops from a name the marks of direction, with which it could reorder the text that follows it.
func Isolate(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Bidi_Control, unicode.Cc) {
			return -1
		}
		return r
	}, name)
}
