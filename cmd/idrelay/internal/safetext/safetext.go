// Package safetext keeps other people's text from acting on a terminal.
package safetext

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// live reports whether a terminal would act on r rather than show it, or let it reorder the line.
func live(r rune) bool {
	return unicode.IsControl(r) || r >= 0x2028 && r <= 0x202e || r >= 0x2066 && r <= 0x2069
}

// Line returns text with its control characters, line breaks included, written as escapes.
func Line(text string) string {
	text = strings.ToValidUTF8(text, string(utf8.RuneError))
	if !strings.ContainsFunc(text, live) {
		return text
	}
	var safe strings.Builder
	for _, r := range text {
		if live(r) {
			safe.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

// Lines is Line for text that keeps its line breaks. Later lines are indented,
// so that they cannot pass for output of the program's own.
func Lines(text, indent string) string {
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\t", "    ").Replace(text), "\n")
	for i, line := range lines {
		lines[i] = Line(line)
	}
	return strings.Join(lines, "\n"+indent)
}

// JSON escapes the control characters that JSON itself allows in strings.
func JSON(line []byte) []byte {
	unescaped := func(r rune) bool { return r >= 0x7f && live(r) }
	if !bytes.ContainsFunc(line, unescaped) {
		return line
	}
	var safe []byte
	for _, r := range string(line) {
		if unescaped(r) {
			safe = fmt.Appendf(safe, `\u%04x`, r)
		} else {
			safe = utf8.AppendRune(safe, r)
		}
	}
	return safe
}
