package page

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"idrelay/node"
	"idrelay/node/internal/ops"
)

const (
	maxPosts   = 4096
	maxPostKey = 64
)

// A postRequest sends the input as a message, once, however often and from however many tabs it comes.
type postRequest struct {
	// Key is the page's name for the message.
	Key     string
	Channel string
	ReplyTo node.ID `json:"reply_to"`
	// Again says that an earlier request was cut off. If it went through, the message is after this cursor.
	Again bool
	After uint64
}

// accepted is the first line. Whatever is posted after it comes later in the history.
type accepted struct {
	Accepted bool `json:"accepted"`
}

// A posted message is on the node's disk.
type posted struct {
	ID     node.ID `json:"id"`
	Cursor uint64  `json:"cursor"`
}

// A post is a message that the node has been given.
type post struct {
	mu sync.Mutex
	// wait is nil until the node has accepted it.
	wait func(context.Context) (node.Receipt, error)
}

// posts remembers the latest by their keys. What a restart makes it forget, it looks for in the history.
type posts struct {
	byKey *lru.Cache[string, *post]
	// claimed holds the messages that are some key's, so that saying a thing twice sends it twice.
	claimed *lru.Cache[node.ID, bool]
}

func newPosts() *posts {
	byKey, _ := lru.New[string, *post](maxPosts)
	claimed, _ := lru.New[node.ID, bool](maxPosts)
	return &posts{byKey, claimed}
}

func (all *posts) post(c *ops.Call, r postRequest) (posted, error) {
	text, err := io.ReadAll(io.LimitReader(c.Input, node.MaxPayload+1))
	if r.Key == "" || len(r.Key) > maxPostKey || r.Channel == "" {
		err = errors.New("a message needs a channel and a short key")
	}
	if err != nil {
		return posted{}, err
	}
	wait, err := all.accept(c, r, text)
	if err == nil {
		err = c.Emit(accepted{true})
	}
	if err != nil {
		return posted{}, err
	}
	receipt, err := wait(c)
	if err != nil {
		if c.Err() == nil {
			all.byKey.Remove(r.Key) // so that the user can try again
		}
		return posted{}, err
	}
	all.claimed.Add(receipt.ID, true)
	e, _ := c.Group.Find(receipt.ID.String()) // without a cursor the page stops waiting for it at once
	return posted{receipt.ID, e.Cursor}, nil
}

func (all *posts) accept(c *ops.Call, r postRequest, text []byte) (func(context.Context) (node.Receipt, error), error) {
	fresh := new(post)
	known, _, _ := all.byKey.PeekOrAdd(r.Key, fresh)
	p := cmp.Or(known, fresh)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.wait != nil {
		return p.wait, nil
	}
	if id, err := all.recall(c, r, text); err != nil {
		return nil, err
	} else if !id.IsZero() {
		p.wait = func(context.Context) (node.Receipt, error) { return node.Receipt{ID: id}, nil }
		return p.wait, nil
	}
	pending, err := c.Group.Submit(c, node.Message{Channel: r.Channel, ReplyTo: r.ReplyTo, Payload: text})
	if err == nil {
		p.wait = pending.Wait
	}
	return p.wait, err
}

// recall returns the message that an earlier request became, if any.
func (all *posts) recall(c *ops.Call, r postRequest, text []byte) (node.ID, error) {
	if !r.Again {
		return node.ID{}, nil
	}
	for e, err := range c.Group.Read(c, node.Query{After: min(r.After, c.Group.Cursor()), Channel: r.Channel, From: c.Node.ID()}) {
		if err != nil {
			return node.ID{}, err
		}
		if e.Author == c.Node.ID() && e.Edits.IsZero() && e.ReplyTo == r.ReplyTo && bytes.Equal(e.Payload, text) {
			if taken, _ := all.claimed.ContainsOrAdd(e.ID, true); !taken {
				return e.ID, nil
			}
		}
	}
	return node.ID{}, nil
}
