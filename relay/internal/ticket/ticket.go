// Package ticket is the text that lets someone join a group.
package ticket

import (
	"bytes"
	"encoding/base32"
	"errors"
	"strings"
	"unicode"

	"idrelay/chain"
)

const (
	// MaxContacts is how many members a ticket may name.
	MaxContacts = 4
	// MaxAddrs is how many addresses it may give for each.
	MaxAddrs = 8
	// maxText is the most text that is searched for a ticket.
	maxText = 16 << 10

	// The digit is the format's version. Base32 has no 1, so the prefix cannot occur later.
	prefix       = "idr1"
	checksumSize = 5

	domainChecksum chain.Domain = "ticket"
)

var encoding = base32.NewEncoding("abcdefghijklmnopqrstuvwxyz234567").WithPadding(base32.NoPadding)

var (
	errNone    = errors.New("that is not a ticket: one begins with " + prefix + "; ask an admin to run `idrelay invite`")
	errDamaged = errors.New("the ticket is damaged or incomplete; copy all of it again with no words after it, or ask for a new one")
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

// Parse finds a ticket in text that has been through chat or mail. It ignores
// what comes before the ticket, letter case, and all but letters and digits.
func Parse(text string) (*Ticket, error) {
	if len(text) > maxText {
		return nil, errNone
	}
	text = strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, text)
	_, text, found := strings.Cut(text, prefix)
	if !found {
		return nil, errNone
	}
	raw, err := encoding.DecodeString(text)
	if err != nil || len(raw) < checksumSize || encoding.EncodeToString(raw) != text {
		return nil, errDamaged
	}
	body, checksum := raw[:len(raw)-checksumSize], raw[len(raw)-checksumSize:]
	sum, t := domainChecksum.Hash(body), new(Ticket)
	if !bytes.Equal(checksum, sum[:checksumSize]) || chain.Decode(body, t) != nil || !t.withinLimits() {
		return nil, errDamaged
	}
	return t, nil
}

func (t *Ticket) withinLimits() bool {
	for _, c := range t.Contacts {
		if len(c.Addrs) > MaxAddrs {
			return false
		}
	}
	return len(t.Contacts) <= MaxContacts
}
