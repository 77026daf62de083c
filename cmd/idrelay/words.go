package main

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"idrelay/chain/words"
	"idrelay/node/control/api"
)

const aboutWords = `The twelve words are read from stdin, never from an argument or a variable. A terminal does not show them.
Letter case, spacing and numbering do not matter, and the first four letters of each are enough.`

// readWords takes the recovery words from stdin. It first sees that a node is running, so that nobody types them in vain.
func (c *cli) readWords(ctx context.Context) (string, error) {
	read := func() ([]byte, error) { return io.ReadAll(io.LimitReader(textOf(stdin("")), words.MaxText+1)) }
	if fd := int(os.Stdin.Fd()); term.IsTerminal(fd) {
		if err := each(ctx, c, api.GroupList, api.None{}, nil, func([]byte) error { return nil }); err != nil {
			return "", err
		}
		before, err := term.GetState(fd)
		if err != nil {
			return "", err
		}
		defer func() { _ = term.Restore(fd, before) }() // an interrupt leaves the read, and its silence, behind
		notef("Type or paste the %d recovery words, then Enter. They are not shown.\n", words.Count)
		read = func() ([]byte, error) {
			return typedWords(func() ([]byte, error) { return term.ReadPassword(fd) }, os.Stderr)
		}
	}
	text, err := interruptibly(ctx, read)
	if err != nil {
		return "", err
	}
	parsed, err := words.Parse(string(text))
	return parsed.Spell(), err
}

// typedWords reads lines until it has had all the words. Stopping sooner would leave the rest of a paste to the shell, and its history.
func typedWords(readLine func() ([]byte, error), prompts io.Writer) (text []byte, _ error) {
	for blanks := 0; len(text) <= words.MaxText; {
		line, err := readLine()
		if text = append(append(text, line...), '\n'); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if blanks++; len(strings.Fields(string(line))) > 0 {
			blanks = 0
		}
		_, wrong := words.Parse(string(text))
		// A heading may hold words of the list too, so only a line that could be all twelve ends a text that is wrong.
		if wrong == nil || blanks == 2 || words.Recognised(string(line)) >= words.Count-2 {
			break
		}
		if blanks == 0 {
			fprintf(prompts, "%d so far. Go on, or press Enter twice to end.\n", words.Recognised(string(text)))
		}
	}
	return text, nil
}
