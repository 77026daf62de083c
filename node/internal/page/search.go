package page

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"idrelay/node"
	"idrelay/node/internal/ops"
)

const (
	searchStep = 40
	// leadBytes is how much comes before the match in an excerpt.
	leadBytes = 60
)

// findings are the latest matches before some order, the newest first. Before is where to go on, if there may be more.
type findings struct {
	Found  []excerpt `json:"found"`
	Before string    `json:"before,omitempty"`
}

// search goes by what messages say now, in all of a group's conversations.
func search(c *ops.Call, r struct{ Text, Before string }) (findings, error) {
	g, f := c.Group, findings{Found: []excerpt{}}
	if r.Text = strings.TrimSpace(r.Text); r.Text == "" {
		return f, errors.New("give some text to look for")
	}
	entries, err := collect(g.Read(c, node.Query{Grep: r.Text, Order: node.CommonOrder, BeforeOrder: r.Before, Last: searchStep}))
	if len(entries) == searchStep {
		f.Before = entries[0].Order
	}
	for _, e := range slices.Backward(entries) {
		if !e.Edits.IsZero() {
			original, err := g.Find(e.Edits.String())
			if err != nil || original.LatestEdit != e.ID {
				continue
			}
			e = original
		} else if e.Edited {
			continue
		}
		if !expired(e) {
			at := bytes.Index(bytes.ToLower(textOf(e)), []byte(strings.ToLower(r.Text))) // near enough, and the start if only the forms differ
			f.Found = append(f.Found, excerptOf(g, e, max(at-leadBytes, 0)))
		}
	}
	return f, err
}
