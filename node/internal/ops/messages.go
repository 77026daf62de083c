package ops

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"time"
	"unicode/utf8"

	"idrelay/chain"
	"idrelay/node"
)

// inFlight is how many of one call's messages may be on their way to the disk.
const inFlight = 4096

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
	AuthorLabel string `json:"author_label,omitempty"`
	Seq         uint64 `json:"seq"`
	Kind        string `json:"kind"`
	Channel     string `json:"channel"`
	TimeMs      int64  `json:"time_ms"`
	ExpiresMs   int64  `json:"expires_ms,omitempty"`
	Bytes
	// File is the first that the message refers to.
	*node.File
	Compacted bool       `json:"compacted"`
	Via       node.Via   `json:"via"`
	Hops      []node.Hop `json:"hops"`
	Retracted bool       `json:"retracted,omitempty"`
	Restored  bool       `json:"restored,omitempty"`
}

// authorNames saves encoding the same member ID for every entry.
type authorNames struct {
	id   node.MemberID
	text string
}

func (a *authorNames) of(id node.MemberID) string {
	if a.text == "" || a.id != id {
		a.id, a.text = id, id.String()
	}
	return a.text
}

func (a *authorNames) entry(g *node.Group, e node.Entry) Entry {
	entry := Entry{
		ID: e.ID, Cursor: e.Cursor, Order: e.Order, Author: a.of(e.Author), AuthorName: e.AuthorName, Seq: e.Seq,
		Kind: e.Kind, Channel: e.Channel, TimeMs: e.Time.UnixMilli(), Compacted: e.Compacted,
		Via: e.Via, Hops: append([]node.Hop{}, e.Hops()...), Retracted: e.Retracted, Restored: e.Restored,
	}
	if byline := g.Byline(e); byline != e.AuthorName {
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

type sendRequest struct {
	Channel, Kind string
	LifetimeMs    int64 `json:"lifetime_ms"`
}

func (r sendRequest) message(payload []byte) (node.Message, error) {
	m := node.Message{Channel: r.Channel, Kind: r.Kind, Payload: payload}
	if r.LifetimeMs > 0 {
		m.Expires = time.Now().Add(time.Duration(r.LifetimeMs) * time.Millisecond)
	}
	if chain.Reserved(r.Kind) {
		return m, fmt.Errorf("the kind %s is reserved for the protocol; choose one of your own, such as %s", r.Kind, node.DefaultKind)
	}
	return m, nil
}

func (m *Mux) messageOps() {
	inGroup(m, "send", send)
	inGroup(m, "send/lines", sendLines)
	inGroup(m, "log", readLog)
	inGroup(m, "trace", func(c *Call, g *node.Group, r struct{ ID string }) error {
		entry, err := g.Find(r.ID)
		return answer(c, new(authorNames).entry(g, entry), err)
	})
}

func send(c *Call, g *node.Group, r sendRequest) error {
	payload, err := io.ReadAll(io.LimitReader(c.Input, node.MaxPayload+1))
	if err != nil {
		return err
	}
	message, err := r.message(payload)
	if err != nil {
		return err
	}
	receipt, err := g.Publish(c, message)
	return answer(c, receipt, err)
}

// AppendItem frames one of the many items in a call's input.
func AppendItem(buf, item []byte) []byte {
	return append(binary.AppendUvarint(buf, uint64(len(item))), item...)
}

// readItem returns the next item, in buf if it fits, or io.EOF.
func (c *Call) readItem(buf []byte, limit int) ([]byte, error) {
	size, err := binary.ReadUvarint(c.Input)
	if err != nil {
		return nil, err
	}
	if size > uint64(limit) {
		return nil, node.ErrTooLarge
	}
	buf = append(buf[:0], make([]byte, size)...)
	if _, err = io.ReadFull(c.Input, buf); errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return buf, err
}

// sendLines submits while it answers, so the messages share their syncs.
func sendLines(c *Call, g *node.Group, r sendRequest) error {
	submitted, stop := make(chan node.Pending, inFlight), make(chan struct{})
	defer close(stop)
	var ended error
	go func() {
		defer close(submitted)
		for ended == nil {
			var pending node.Pending
			if pending, ended = submitNext(c, g, r); ended == nil {
				select {
				case submitted <- pending:
				case <-stop:
					return
				}
			}
		}
	}()
	line := 1
	for pending := range submitted {
		receipt, err := pending.Wait(c)
		if err := answer(c, receipt, err); err != nil {
			return fmt.Errorf("line %d: %w", line, err)
		}
		line++
	}
	if errors.Is(ended, io.EOF) {
		return nil
	}
	return fmt.Errorf("line %d: %w", line, ended)
}

func submitNext(c *Call, g *node.Group, r sendRequest) (node.Pending, error) {
	payload, err := c.readItem(nil, node.MaxPayload)
	if err != nil {
		return node.Pending{}, err
	}
	message, err := r.message(payload)
	if err != nil {
		return node.Pending{}, err
	}
	return g.Submit(c, message)
}

// ignoreInput reads the request to its end, after which the server notices a client that goes away.
func (c *Call) ignoreInput() { _, _ = io.CopyN(io.Discard, c.Input, maxRequest) }
