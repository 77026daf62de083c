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
	"idrelay/node/internal/accounts"
)

const id = `[A-Za-z0-9_-]{1,128}`

var shapes = regexp.MustCompile(`^(account/` + id + `/(feed|broadcast|device/` + id + `)|dm/` + id + `/` + id + `)$`)

// A Topic is a name that has one of the four shapes.
type Topic struct {
	Name string
	// first is the account that the topic is under, or one party of a dm, and second the other.
	first, second string
	isFeed        bool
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
	t.isFeed = rest == "feed"
	return t, true
}

// Readable reports whether an account may subscribe.
func (t Topic) Readable(account string) bool {
	return account == t.first || t.second != "" && account == t.second
}

// Writable reports whether an account may publish now. In a dm the other party must have accepted it.
func (t Topic) Writable(account string, d *accounts.Directory) bool {
	if sender := d.Account(account); sender == nil || sender.Removed || !t.Readable(account) {
		return false
	}
	recipient := d.Account(t.other(account))
	return t.second == "" || recipient != nil && !recipient.Removed && recipient.Contacts[account]
}

func (t Topic) other(account string) string {
	if account == t.first {
		return t.second
	}
	return t.first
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

	// claim is the key of a message in a channel, which has no ClientID.
	claim string
}

func (m *Message) claimKey() string {
	if m.ClientID == "" {
		return m.claim
	}
	return claimKey(m.Account, m.ClientID)
}

// MaxLabel is the longest client_message_id or payload_type.
const MaxLabel = 512

func (m *Message) withinLimits() bool {
	return len(m.Payload) <= node.MaxPayload && len(m.ClientID) <= MaxLabel && (m.Type == nil || len(*m.Type) <= MaxLabel)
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
	return m, account.Honours(entry.Author, entry.Position) && account.Devices[m.Device] != nil && j.last.Readable(m.Account) &&
		(j.last.second == "" || j.Directory.Account(j.last.other(m.Account)).Accepted(m.Account, entry.Position))
}
