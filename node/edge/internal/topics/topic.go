// Package topics keeps a group's Quickring messages in the order in which this
// edge accepted them, and hands them to subscribers.
package topics

import (
	"regexp"
	"strings"

	"github.com/fxamacker/cbor/v2"
	"github.com/oklog/ulid/v2"

	"idrelay/chain"
	"idrelay/node"
	"idrelay/node/edge/internal/accounts"
)

const id = `[A-Za-z0-9_-]{1,128}`

var shapes = regexp.MustCompile(`^(account/` + id + `/(feed|broadcast|device/` + id + `)|dm/` + id + `/` + id + `)$`)

// A Topic is a name that has one of the four shapes.
type Topic struct {
	Name string
	// first is the account that the topic is under, or one party of a dm, and second the other.
	first, second string
}

// Parse checks a topic's shape. The accounts in it need not exist.
func Parse(name string) (t Topic, ok bool) {
	if len(name) > 300 || !shapes.MatchString(name) {
		return t, false
	}
	kind, rest, _ := strings.Cut(name, "/")
	t.Name = name
	if t.first, rest, _ = strings.Cut(rest, "/"); kind == "dm" {
		t.second = rest
		return t, t.first < t.second
	}
	return t, true
}

// Readable reports whether an account may subscribe.
func (t Topic) Readable(account string) bool {
	return account == t.first || t.second != "" && account == t.second
}

// Writable reports whether an account may publish. In a dm the other party must have accepted it.
func (t Topic) Writable(account string, d *accounts.Directory) bool {
	if !t.Readable(account) || t.second == "" {
		return t.Readable(account)
	}
	other := t.first
	if other == account {
		other = t.second
	}
	recipient := d.Account(other)
	return recipient != nil && recipient.Contacts[account]
}

// A Message is the payload of an edge.publish event. The topic and the IDs are
// inside it, so that they expire with it.
type Message struct {
	ID       [16]byte `cbor:"1,keyasint"`
	Account  string   `cbor:"2,keyasint"`
	Device   string   `cbor:"3,keyasint"`
	Topic    string   `cbor:"4,keyasint"`
	ClientID string   `cbor:"5,keyasint,omitempty"`
	Type     *string  `cbor:"6,keyasint,omitzero"`
	Payload  []byte   `cbor:"7,keyasint"`
}

// ULID returns the message's ID as clients see it.
func (m *Message) ULID() string { return ulid.ULID(m.ID).String() }

// A Judge decides which publishes speak for their accounts.
type Judge struct {
	Directory *accounts.Directory
	last      Topic
}

// Open returns an entry's message. It is nil for anything that can never be one, and not
// valid while the account's records, as far as they have come, do not allow it.
func (j *Judge) Open(entry node.Entry) (m *Message, valid bool) {
	m = new(Message)
	if entry.Kind != chain.KindEdgePublish || entry.Retracted || cbor.Unmarshal(entry.Payload, m) != nil || len(m.Payload) > node.MaxPayload {
		return nil, false
	}
	if m.Topic != j.last.Name || m.Topic == "" {
		topic, ok := Parse(m.Topic)
		if !ok {
			return nil, false
		}
		j.last = topic
	}
	account := j.Directory.Account(m.Account)
	return m, account.Honours(entry.Author, entry.Position) && account.Devices[m.Device] != nil && j.last.Writable(m.Account, j.Directory)
}
