// Package ticket is the text that lets someone join a group.
package ticket

import (
	"encoding/base32"
	"errors"
	"strings"
	"unicode"

	"github.com/fxamacker/cbor/v2"

	"idrelay/chain"
)

const (
	// MaxContacts is how many members a ticket may name.
	MaxContacts = 4
	// MaxAddrs is how many addresses it may give for each.
	MaxAddrs = 8
	// maxText is the most text that is searched for a ticket.
	maxText = 64 << 10

	// The digit is the format's version. Base32 has no 1, so the prefix cannot occur later.
	prefix       = "idr1"
	alphabet     = "abcdefghijklmnopqrstuvwxyz234567"
	checksumSize = 5

	domainChecksum chain.Domain = "ticket"
)

var encoding = base32.NewEncoding(alphabet).WithPadding(base32.NoPadding)

var (
	errNone    = errors.New("that is not a ticket: one begins with " + prefix + "; ask an admin to run [Group.Invite]")
	errDamaged = errors.New("the ticket is damaged or incomplete; copy all of it again, or ask for a new one")
	errSeveral = errors.New("the text holds several different tickets; give only the one to use")
	errTooLong = errors.New("there is no whole ticket in the first 64 KiB of the text, and no more is searched; give only the part that holds it")
)

// A Ticket holds an invite's secret, and where to present it.
type Ticket struct {
	_      struct{} `cbor:",toarray"`
	Group  chain.ID
	Invite chain.ID
	Secret [32]byte
	// Contacts are members who can let the joiner in, the best first.
	Contacts []Contact
}

// A Contact is a member and its multiaddrs, in binary.
type Contact struct {
	_      struct{} `cbor:",toarray"`
	Member chain.Key
	Addrs  [][]byte
}

// String returns the ticket as one word of lower-case letters and digits.
func (t *Ticket) String() string {
	body := chain.Encode(t)
	sum := domainChecksum.Hash(body)
	return prefix + encoding.EncodeToString(append(body, sum[:checksumSize]...))
}

// Parse finds the ticket in text that has been through chat or mail. It ignores
// the words around the ticket, letter case, and all but letters and digits.
func Parse(text string) (found *Ticket, _ error) {
	searched := strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, text[:min(len(text), maxText)])
	// No ticket holds the prefix, so candidates do not overlap and the work is linear.
	candidates := strings.SplitAfter(searched, prefix)[1:]
	for _, candidate := range candidates {
		switch t := leading(candidate); {
		case t == nil:
		case found == nil:
			found = t
		case t.String() != found.String():
			return nil, errSeveral
		}
	}
	switch {
	case found != nil:
		return found, nil
	case len(text) > maxText:
		return nil, errTooLong
	case len(candidates) == 0:
		return nil, errNone
	}
	return nil, errDamaged
}

// leading returns the intact ticket, less its prefix, that text begins with, or nil.
// The body says where it ends, so whatever follows the checksum is left alone.
func leading(text string) *Ticket {
	text = strings.TrimSuffix(text, strings.TrimLeft(text, alphabet))
	// Zeros complete the last group of 8 letters, without which it may not decode.
	raw, err := encoding.DecodeString(text + strings.Repeat(alphabet[:1], -len(text)&7))
	if err != nil {
		return nil
	}
	var body cbor.RawMessage
	if _, err := cbor.UnmarshalFirst(raw, &body); err != nil {
		return nil
	}
	// Writing it again checks the checksum and the spare bits.
	t := new(Ticket)
	if chain.Decode(body, t) != nil || !t.withinLimits() || !strings.HasPrefix(prefix+text, t.String()) {
		return nil
	}
	return t
}

func (t *Ticket) withinLimits() bool {
	for _, c := range t.Contacts {
		if len(c.Addrs) > MaxAddrs {
			return false
		}
	}
	return len(t.Contacts) <= MaxContacts
}
