package main

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"idrelay/chain"
	"idrelay/node"
	"idrelay/node/control"
)

// maxEdited bounds what a narration remembers. Past it, edits are printed as lines of their own.
const maxEdited = 100_000

// A narration prints each message with its latest text, and so leaves out the edits that led to that.
type narration struct {
	*cli
	// printed holds a hash of each text.
	printed map[node.ID][sha256.Size]byte
}

func (t *narration) print(e control.Entry) {
	if text, ok := t.printed[e.Edits]; ok && !e.Retracted {
		if e.Text != nil && sha256.Sum256([]byte(*e.Text)) == text {
			delete(t.printed, e.Edits)
		}
		return
	}
	if e.Deleted && !e.Edits.IsZero() && !e.Retracted {
		return
	}
	if e.LatestText != nil && len(t.printed) < maxEdited {
		t.printed[e.ID] = sha256.Sum256([]byte(*e.LatestText))
	}
	t.printEntry(e)
}

func (c *cli) printEntry(e control.Entry) {
	if e.Retracted && e.Deleted && e.Kind == "" {
		c.printf("%s  was deleted\n", e.ID.Short())
		return
	} else if e.Retracted && e.Kind == "" {
		c.printf("%s  was retracted: it no longer counts\n", e.ID.Short())
		return
	}
	c.printf("%s  %s  ", e.ID.Short(), clock(e.TimeMs))
	switch {
	case !e.To.IsZero():
		c.printf("direct, to %s  ", e.ToName)
	case e.Private && e.Channel != "":
		c.printf("private #%s  ", e.Channel)
	case e.Channel != "":
		c.printf("#%s  ", e.Channel)
	}
	// These come before the name, where no text can imitate them.
	switch {
	case !e.Edits.IsZero():
		c.printf("(edits %s)  ", e.Edits.Short())
	case !e.ReplyTo.IsZero():
		c.printf("(answers %s)  ", e.ReplyTo.Short())
	}
	if e.LatestText != nil {
		e.Bytes = control.Bytes{Text: e.LatestText}
		c.printf("(edited)  ")
	}
	c.printf("%s: ", byline(e))
	switch {
	case e.Summary != "":
		c.printf("[%s] %s\n", e.Kind, e.Summary)
		return
	case chain.Reserved(e.Kind):
		c.printf("[%s]\n", e.Kind)
		return
	case e.Kind != node.DefaultKind && (e.File == nil || e.Kind != node.FileKind):
		c.printf("[%s] ", e.Kind)
	}
	switch {
	case e.Deleted:
		c.printf("(deleted)\n")
	case e.Compacted && e.ExpiresMs > time.Now().UnixMilli():
		c.printf("(not on this node)\n")
	case e.Compacted:
		c.printf("(expired)\n")
	case e.File != nil:
		c.printf("%s (a file of %s: idrelay fetch %s --save)\n", describeBytes(e.Bytes), humanize.IBytes(e.Size), e.Blob.Short())
	default:
		c.printf("%s\n", describeBytes(e.Bytes))
	}
}

func byline(e control.Entry) string { return cmp.Or(e.AuthorLabel, e.AuthorName) }

func describeBytes(b control.Bytes) block {
	if b.Text == nil {
		return block(fmt.Sprintf("(%s that are not text)", count(len(b.Data), "byte")))
	}
	return block(strings.TrimRight(*b.Text, "\r\n"))
}
