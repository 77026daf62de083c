// Package ticket is the text that lets someone join a group.
package ticket

import (
	"encoding/base32"
	"errors"
	"regexp"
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
	// maxLetters is more than any ticket has.
	maxLetters = 20_000

	// The digit is the format's version: 1 for an open group, and 2 for an encrypted one.
	prefix, encryptedPrefix = "idr1", "idr2"

	alphabet     = "abcdefghijklmnopqrstuvwxyz234567"
	checksumSize = 5

	domainChecksum chain.Domain = "ticket"
)

var beginnings = regexp.MustCompile(prefix + "|" + encryptedPrefix)

var encoding = base32.NewEncoding(alphabet).WithPadding(base32.NoPadding)

var (
	errNone    = errors.New("that is not a ticket: one begins with " + prefix + " or " + encryptedPrefix + "; ask an admin to run [Group.Invite]")
	errDamaged = errors.New("the ticket is damaged or incomplete; copy all of it again, or ask for a new one")
	errSeveral = errors.New("the text holds several different tickets; give only the one to use")
	errTooLong = errors.New("there is no whole ticket in the first 64 KiB of the text, and no more is searched; give only the part that holds it")
)

// A Kind says what a ticket makes of its holder.
type Kind uint8

// The kinds. All but the first are for encrypted groups.
const (
	Member Kind = iota
	Person
	Bridge
	// Device links a further device. Its Invite is the key of the device that made it.
	Device
)

// A Ticket holds an invite's secret, and where to present it.
type Ticket struct {
	_      struct{} `cbor:",toarray"`
	Kind   Kind     `cbor:"-"`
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
	head, body := prefix, chain.Encode(t)
	if t.Kind != Member {
		head, body = encryptedPrefix, append([]byte{byte(t.Kind)}, body...)
	}
	sum := domainChecksum.Hash(body)
	return head + encoding.EncodeToString(append(body, sum[:checksumSize]...))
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
	candidates := beginnings.FindAllStringIndex(searched, -1)
	for _, at := range candidates {
		// A ticket may hold a prefix by chance, so candidates overlap.
		switch t := leading(searched[at[0]:at[1]], searched[at[1]:min(at[1]+maxLetters, len(searched))]); {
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
func leading(head, text string) *Ticket {
	t := new(Ticket)
	if head == encryptedPrefix {
		// The kind and the head of the array fill the first letters, so few false beginnings are decoded in full.
		first, _ := encoding.DecodeString(text[:min(len(text), 8)])
		if len(first) < 4 || Kind(first[0]) == Member || Kind(first[0]) > Device || string(first[1:4]) != "\x84\x58\x20" {
			return nil
		}
		t.Kind = Kind(first[0])
	}
	text = strings.TrimSuffix(text, strings.TrimLeft(text, alphabet))
	// Zeros complete the last group of 8 letters, without which it may not decode.
	raw, err := encoding.DecodeString(text + strings.Repeat(alphabet[:1], -len(text)&7))
	if err != nil {
		return nil
	}
	if t.Kind != Member {
		raw = raw[1:]
	}
	var body cbor.RawMessage
	if _, err := cbor.UnmarshalFirst(raw, &body); err != nil {
		return nil
	}
	// Writing it again checks the checksum and the spare bits.
	if chain.Decode(body, t) != nil || !t.withinLimits() || !strings.HasPrefix(head+text, t.String()) {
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
