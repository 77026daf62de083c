package words

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/blinklabs-io/go-bip39"
	"golang.org/x/text/unicode/norm"
)

const (
	// Count is how many words there are.
	Count = 12
	// MaxText is the most text that Parse searches.
	MaxText = 16 << 10
	// stemSize letters tell any word of the list from the others, so some people keep only those.
	stemSize = 4
)

// No error quotes the text: errors end up in logs, and a misspelt word still gives the right one away.
var (
	errNone     = fmt.Errorf("no recovery words were given; there are %d", Count)
	errTooLong  = errors.New("the text is over 16 KiB; give only the recovery words")
	errSeveral  = errors.New("the text holds several different sets of recovery words; give only the one to use")
	errChecksum = errors.New("those are not recovery words: each is in the word list, but one is the wrong word or two have changed places")
)

var (
	pieces  = regexp.MustCompile(`[0-9]+|\pL+`)
	colours = regexp.MustCompile(`\x1b\[[0-9;]*[A-Za-z~]`)
)

var spellings = sync.OnceValue(func() map[string]string {
	all := map[string]string{}
	for _, word := range bip39.GetWordList() {
		all[word], all[word[:min(len(word), stemSize)]] = word, word
	}
	return all
})

// A token is a stretch of letters.
type token struct {
	// word is empty if the list has no such word.
	word string
	// number is the one that stands before it, or 0.
	number int
}

func tokensOf(text string) (tokens []token) {
	text = strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Cf, unicode.Mn) { // invisible marks, and the dot that a Turkish capital I leaves
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFKD.String(colours.ReplaceAllString(text, "")))
	number := 0
	for _, piece := range pieces.FindAllString(text, -1) {
		if piece[0] <= '9' {
			number, _ = strconv.Atoi(piece)
		} else {
			tokens, number = append(tokens, token{spellings()[piece], number}), 0
		}
	}
	return tokens
}

// Recognised returns how many words of the list a text holds, so that a prompt can tell when it has had them all.
func Recognised(text string) int {
	return len(slices.DeleteFunc(tokensOf(text), func(t token) bool { return t.word == "" }))
}

// Parse finds the words in text as people type or paste it: in any letter case, with any spacing, punctuation or
// numbering, in numbered columns, cut to four letters each, or under a heading.
func Parse(text string) (found Words, err error) {
	if len(text) > MaxText {
		return found, errTooLong
	}
	tokens := tokensOf(text)
	// Numbers say where each word belongs, as in columns. They are passed over if they turn out to mean something else.
	if w, err := decode(byNumber(tokens)); err == nil {
		return w, nil
	}
	var sets []Words
	runs := runsOf(tokens)
	for line := range strings.Lines(text) { // a heading or a note may end in, or begin with, a word of the list
		runs = append(runs, runsOf(tokensOf(line))...)
	}
	for _, run := range runs {
		if w, err := decode(run); err == nil && !slices.Contains(sets, w) {
			sets = append(sets, w)
		}
	}
	switch len(sets) {
	case 0:
		return found, explain(tokens)
	case 1:
		return sets[0], nil
	}
	return found, errSeveral
}

// byNumber returns nil unless each place has exactly one word.
func byNumber(tokens []token) []token {
	placed := make([]token, Count)
	for _, t := range tokens {
		if t.word == "" || t.number < 1 || t.number > Count {
			continue
		}
		if placed[t.number-1].word != "" {
			return nil
		}
		placed[t.number-1] = t
	}
	return placed
}

// runsOf returns the unbroken stretches of the list's words.
func runsOf(tokens []token) (runs [][]token) {
	for len(tokens) > 0 {
		end := slices.IndexFunc(tokens, func(t token) bool { return t.word == "" })
		if end < 0 {
			return append(runs, tokens)
		}
		runs, tokens = append(runs, tokens[:end]), tokens[end+1:]
	}
	return runs
}

func decode(tokens []token) (Words, error) {
	if len(tokens) != Count {
		return Words{}, errChecksum
	}
	var spelt []string
	for _, t := range tokens {
		spelt = append(spelt, t.word)
	}
	entropy, err := bip39.EntropyFromMnemonic(strings.Join(spelt, " "))
	if err != nil || len(entropy) != len(Words{}) {
		return Words{}, errChecksum
	}
	return Words(entropy), nil
}

func explain(tokens []token) error {
	var unknown []string
	for i, t := range tokens {
		if t.word == "" {
			unknown = append(unknown, strconv.Itoa(i+1))
		}
	}
	switch known := len(tokens) - len(unknown); {
	case len(tokens) == 0:
		return errNone
	case len(tokens) == Count && len(unknown) == 1:
		return fmt.Errorf("word %s of the %d is not in the word list; check its spelling", unknown[0], Count)
	case len(tokens) == Count && len(unknown) > 1:
		return fmt.Errorf("words %s of the %d are not in the word list; check their spelling", strings.Join(unknown, ", "), Count)
	case len(unknown) == 0 && known != Count:
		return fmt.Errorf("there are %d recovery words, and the text has %d", Count, known)
	case slices.ContainsFunc(runsOf(tokens), func(run []token) bool { return len(run) == Count }):
		return errChecksum
	default:
		return fmt.Errorf("the text has %d words of the word list and %d others; give only the %d recovery words, and check their spelling", known, len(unknown), Count)
	}
}
