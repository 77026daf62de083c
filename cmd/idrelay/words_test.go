package main

import (
	"io"
	"strings"
	"testing"
)

// What a prompt leaves unread goes to the shell, and what it waits for in vain looks like a hang.
func TestAPromptReadsAllOfTheWordsAndNoMore(t *testing.T) {
	const all = "legal winner thank year wave sausage worth useful legal winner thank yellow"
	misspelt := strings.Replace(all, "wave", "wabe", 1)
	for name, typed := range map[string]string{
		"one line":              all,
		"one line, misspelt":    misspelt,
		"a line each":           "recovery phrase\n\n" + strings.ReplaceAll(all, " ", "\n\n") + "\n\n",
		"three lines":           "legal winner thank year\nwave sausage worth useful\nlegal winner thank yellow",
		"a line each, misspelt": strings.ReplaceAll(misspelt, " ", "\n") + "\n\n",
	} {
		lines := append(strings.Split(typed, "\n"), "the shell's")
		_, err := typedWords(func() ([]byte, error) {
			if len(lines) == 0 {
				return nil, io.EOF
			}
			defer func() { lines = lines[1:] }()
			return []byte(lines[0]), nil
		}, io.Discard)
		if err != nil || len(lines) != 1 {
			t.Errorf("%s: %v, and left %q", name, err, lines)
		}
	}
}
