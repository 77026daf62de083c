package page

import (
	"time"
	"unicode/utf8"

	"idrelay/node"
	"idrelay/node/internal/ops"
)

const excerptBytes = 240

// An excerpt is enough of a message to know it by, and to go to it.
type excerpt struct {
	place
	ID     node.ID       `json:"id"`
	Order  string        `json:"order"`
	Author node.MemberID `json:"author"`
	Byline string        `json:"byline"`
	// To is whom the author wrote to, in a direct conversation.
	To        string `json:"to,omitempty"`
	Private   bool   `json:"private,omitempty"`
	TimeMs    int64  `json:"time_ms"`
	ExpiresMs int64  `json:"expires_ms,omitempty"`
	// Text is empty if the message is deleted, has expired or has not arrived.
	Text string `json:"text"`
}

// excerptOf leaves out so many bytes at the start of the text.
func excerptOf(g *node.Group, e node.Entry, skip int) excerpt {
	x := excerpt{place: placeOf(g, e.Channel, e.Private), ID: e.ID, Order: e.Order, Author: e.Author, Byline: ops.Byline(g, e), To: g.Addressee(e), Private: e.Private, TimeMs: e.Time.UnixMilli()}
	if !e.Expires.IsZero() {
		x.ExpiresMs = e.Expires.UnixMilli()
	}
	if e.Retracted || e.Compacted || expired(e) {
		return x
	}
	text := textOf(e)
	for skip = min(skip, len(text)); skip > 0 && skip < len(text) && !utf8.RuneStart(text[skip]); {
		skip--
	}
	if x.Text = preview(text[skip:], excerptBytes); skip > 0 {
		x.Text = "…" + x.Text
	}
	return x
}

func textOf(e node.Entry) []byte {
	if e.Edited {
		return e.Latest
	}
	return e.Payload
}

func expired(e node.Entry) bool { return !e.Expires.IsZero() && !e.Expires.After(time.Now()) }
