package ops

import (
	"unicode/utf8"

	"idrelay/chain"
	"idrelay/node"
	"idrelay/session"
)

// IsMessage reports whether an entry is an app's, and not the protocol's own.
func IsMessage(e node.Entry) bool { return !chain.Reserved(e.Kind) }

// SessionKind is that of a live session's header.
const SessionKind = session.KindHeader

// OpensSession reports whether an entry begins an app's live session, and not one that carries a live channel's messages.
func OpensSession(e node.Entry) bool {
	var header session.Header
	return e.Kind == SessionKind && !e.Retracted && chain.Decode(e.Payload, &header) == nil && header.Kind == ""
}

// Bytes appear in JSON as text where they are UTF-8, and otherwise as base64.
type Bytes struct {
	Text *string `json:"text,omitempty"`
	Data []byte  `json:"data,omitempty"`
}

func bytesOf(b []byte) Bytes {
	if utf8.Valid(b) {
		return Bytes{Text: new(string(b))}
	}
	return Bytes{Data: b}
}

// An Entry is a node.Entry in JSON.
type Entry struct {
	ID         node.ID `json:"id"`
	Cursor     uint64  `json:"cursor"`
	Order      string  `json:"order"`
	Author     string  `json:"author"`
	AuthorName string  `json:"author_name"`
	// AuthorLabel is what to show people, where AuthorName is not enough.
	AuthorLabel string  `json:"author_label,omitempty"`
	Person      node.ID `json:"person,omitzero"`
	// Account is the ID of the edge's account whose client wrote this. Author is then the host that vouches for it.
	Account     string `json:"account,omitempty"`
	AccountName string `json:"account_name,omitempty"`
	// Summary is from node.Group.Describe.
	Summary string `json:"summary,omitempty"`
	Seq     uint64 `json:"seq"`
	Kind    string `json:"kind"`
	// Channel is an address, which send takes as it is.
	Channel string `json:"channel"`
	Private bool   `json:"private,omitempty"`
	// To is the person written to in a direct conversation, and ToName what to show people.
	To      node.ID `json:"to,omitzero"`
	ToName  string  `json:"to_name,omitempty"`
	ReplyTo node.ID `json:"reply_to,omitzero"`
	// Edits is the message that this one gives a new text. That one is then Edited, and has the LatestText of its LatestEdit.
	Edits      node.ID `json:"edits,omitzero"`
	Edited     bool    `json:"edited,omitempty"`
	LatestText *string `json:"latest_text,omitempty"`
	LatestEdit node.ID `json:"latest_edit,omitzero"`
	TimeMs     int64   `json:"time_ms"`
	ExpiresMs  int64   `json:"expires_ms,omitempty"`
	Bytes
	// File is the first that the message refers to.
	*node.File
	Compacted bool       `json:"compacted"`
	Deleted   bool       `json:"deleted,omitempty"`
	Via       node.Via   `json:"via"`
	Hops      []node.Hop `json:"hops"`
	Retracted bool       `json:"retracted,omitempty"`
	Restored  bool       `json:"restored,omitempty"`
}

// An Encoder gives entries and updates their JSON form. It remembers the last author, whose ID is slow to spell.
type Encoder struct {
	id   node.MemberID
	text string
}

func (a *Encoder) of(id node.MemberID) string {
	if a.text == "" || a.id != id {
		a.id, a.text = id, id.String()
	}
	return a.text
}

// Entry returns an entry as the log gives it.
func (a *Encoder) Entry(g *node.Group, e node.Entry) Entry {
	entry := Entry{
		ID: e.ID, Cursor: e.Cursor, Order: e.Order, Author: a.of(e.Author), AuthorName: e.AuthorName, Seq: e.Seq,
		Kind: e.Kind, Channel: e.Channel, TimeMs: e.Time.UnixMilli(), Compacted: e.Compacted,
		Via: e.Via, Hops: append([]node.Hop{}, e.Hops()...), Retracted: e.Retracted, Restored: e.Restored,
		Person: e.Person, Summary: g.Describe(e),
		Private: e.Private, To: e.To, ReplyTo: e.ReplyTo, Edits: e.Edits, Edited: e.Edited, LatestEdit: e.LatestEdit, Deleted: e.Deleted,
	}
	if !e.To.IsZero() {
		entry.ToName = g.Addressee(e)
	}
	if e.Edited && e.Latest != nil {
		entry.LatestText = bytesOf(e.Latest).Text
	}
	account := speakerOf(g, e)
	if account != nil {
		entry.Account, entry.AccountName = account.ID, account.Name
	}
	if byline := bylineFor(g, e, account); byline != e.AuthorName {
		entry.AuthorLabel = byline
	}
	if !e.Expires.IsZero() {
		entry.ExpiresMs = e.Expires.UnixMilli()
	}
	if len(e.Files) > 0 {
		entry.File = &e.Files[0]
	}
	if !e.Compacted {
		entry.Bytes = bytesOf(e.Payload)
	}
	return entry
}
