// Package todo is a to-do list that a group shares.
package todo

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"

	"idrelay/node"
)

const channel, kind = "todo", "todo.change"

// A Change adds an item, or ticks, unticks or removes it.
type Change struct {
	Title   string `json:"title"`
	Done    bool   `json:"done,omitempty"`
	Removed bool   `json:"removed,omitempty"`

	order string
}

// Publish makes a change. It works offline.
func Publish(ctx context.Context, g *node.Group, c Change) error {
	payload, err := json.Marshal(c)
	if err == nil {
		_, err = g.Publish(ctx, node.Message{Channel: channel, Kind: kind, Payload: payload})
	}
	return err
}

// A List is the group's, as far as this node has read.
type List struct {
	mu sync.Mutex
	// Changes that were overruled stay too, since what overruled them may be retracted.
	changes map[node.ID]Change
}

// New returns an empty list.
func New() *List { return &List{changes: map[node.ID]Change{}} }

// Follow keeps the list up to date until ctx ends.
func (l *List) Follow(ctx context.Context, g *node.Group) error {
	for entry, err := range g.Read(ctx, node.Query{Channel: channel, Kind: kind, Follow: true}) {
		if err != nil {
			return err
		}
		l.mu.Lock()
		if c := (Change{order: entry.Order}); entry.Retracted || json.Unmarshal(entry.Payload, &c) != nil {
			delete(l.changes, entry.ID)
		} else {
			l.changes[entry.ID] = c // it is new, or Restored
		}
		l.mu.Unlock()
	}
	return nil
}

// Items says whether each is done. It applies the changes in the common order, however they came.
func (l *List) Items() map[string]bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	byOrder := func(a, b Change) int { return strings.Compare(a.order, b.order) }
	done := map[string]bool{}
	for _, c := range slices.SortedFunc(maps.Values(l.changes), byOrder) {
		if c.Removed {
			delete(done, c.Title)
		} else {
			done[c.Title] = c.Done
		}
	}
	return done
}
