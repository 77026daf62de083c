package main

import (
	"cmp"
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
	// latest holds, for a message that was printed as edited, the edit that it was printed with.
	latest map[node.ID]node.ID
	// withEdits prints those edits too, so that one by a thief can be found.
	withEdits bool
	// lastDeleted is the author of the last entry if that was a deleted one, and skipped how many more of those were left out.
	lastDeleted string
	skipped     int
}

func (t *narration) print(e control.Entry) {
	if edit, ok := t.latest[e.Edits]; ok && !e.Retracted {
		if e.ID == edit {
			delete(t.latest, e.Edits)
		}
		return
	}
	gone := e.Deleted && !e.Retracted
	if gone && !e.Edits.IsZero() {
		return
	} else if gone && e.Author == t.lastDeleted { // an erased flood must not bury the rest
		t.skipped++
		return
	}
	if t.pause(); gone {
		t.lastDeleted = e.Author
	}
	if e.LatestText != nil && !t.withEdits && len(t.latest) < maxEdited {
		t.latest[e.ID] = e.LatestEdit
	}
	t.printEntry(e)
}

// pause ends a run of deleted messages.
func (t *narration) pause() {
	if t.skipped > 0 {
		t.printf("(and %s of theirs)\n", count(t.skipped, "more deleted message"))
	}
	t.lastDeleted, t.skipped = "", 0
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
	case e.Kind != node.DefaultKind && (e.File == nil && !e.Deleted || e.Kind != node.FileKind):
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
