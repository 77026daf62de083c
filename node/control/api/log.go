//go:build !js

package api

import (
	"context"
	"reflect"
	"sync"
	"time"

	"idrelay/node"
	"idrelay/node/internal/ops"
)

// TraceArgs are the arguments of Trace.
type TraceArgs struct {
	ID string `json:"id,omitempty"`
}

// Trace is the operation trace.
var Trace = declare(ops.One(ops.Spec{
	Name: "trace",
	Doc:  "Give one entry, with the path that it took",
}, func(c *ops.Call, a TraceArgs) (ops.Entry, error) { return entryOf(c.Group, a.ID) }))

// LogArgs are the arguments of Log, as node.Query explains them.
type LogArgs struct {
	After   uint64     `json:"after,omitempty"`
	UpTo    uint64     `json:"up_to,omitempty"`
	Follow  bool       `json:"follow,omitempty"`
	Last    int        `json:"last,omitempty"`
	Channel string     `json:"channel,omitempty"`
	Kind    string     `json:"kind,omitempty"`
	All     bool       `json:"all,omitempty"`
	Grep    string     `json:"grep,omitempty"`
	Order   node.Order `json:"order,omitempty"`
	SinceMs *int64     `json:"since_ms,omitempty"`
	UntilMs *int64     `json:"until_ms,omitempty"`
	// With is a person, and keeps only the direct conversation with them.
	With string `json:"with,omitempty"`
	// Unread keeps only what channel/read has not covered.
	Unread bool `json:"unread,omitempty"`
	// Who is an author, by name or ID.
	Who string `json:"who,omitempty"`
	// TellDamage asks for a DamageNotice among the entries, if any are left out.
	TellDamage bool `json:"tell_damage,omitempty"`
	// TellUnreadable asks for an UnreadableNotice before the entries, if the node cannot read all that it holds.
	TellUnreadable bool `json:"tell_unreadable,omitempty"`
}

// Log is the operation log.
var Log = declare(ops.Stream(ops.Spec{
	Name: "log", Also: []reflect.Type{reflect.TypeFor[retraction](), reflect.TypeFor[DamageNotice](), reflect.TypeFor[UnreadableNotice]()},
	Doc: "Read the history, search it, and follow it",
}, readLog))

type retraction struct {
	ID        node.ID `json:"id"`
	Cursor    uint64  `json:"cursor"`
	Order     string  `json:"order"`
	Retracted bool    `json:"retracted"`
	Deleted   bool    `json:"deleted,omitempty"`
	// Edits is set if what is retracted is an edit.
	Edits node.ID `json:"edits,omitzero"`
}

// A DamageNotice says how many events Log leaves out.
type DamageNotice struct {
	Damaged uint64 `json:"damaged"`
}

// An UnreadableNotice says why Log leaves out messages of an encrypted group.
type UnreadableNotice struct {
	Unreadable string `json:"unreadable"`
}

func (r LogArgs) query(g *node.Group) (q node.Query, err error) {
	q = node.Query{After: r.After, UpTo: r.UpTo, Follow: r.Follow, Last: r.Last, Kind: r.Kind, All: r.All, Grep: r.Grep, Order: r.Order, Unread: r.Unread}
	if q.Channel, err = address(g, r.Channel, r.With); err != nil {
		return q, err
	}
	if r.SinceMs != nil {
		q.Since = time.UnixMilli(*r.SinceMs)
	}
	if r.UntilMs != nil {
		q.Until = time.UnixMilli(*r.UntilMs)
	}
	if r.Who != "" {
		var author node.Member
		author, err = g.Author(r.Who)
		q.From = author.ID
	}
	return q, err
}

// A logAnswer lets a notice in between two entries.
type logAnswer struct {
	call    *ops.Call
	emit    func(ops.Entry) error
	encoder ops.Encoder

	mu   sync.Mutex
	told bool
}

func (a *logAnswer) send(e node.Entry) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if e.Retracted {
		return a.call.Emit(retraction{e.ID, e.Cursor, e.Order, true, e.Deleted, e.Edits})
	}
	return a.emit(a.encoder.Entry(a.call.Group, e))
}

func (a *logAnswer) tellDamage() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.told {
		return nil
	}
	damaged := a.call.Group.Status().Damaged
	if a.told = damaged > 0; !a.told {
		return nil
	}
	return a.call.Emit(DamageNotice{damaged})
}

// watchDamage looks ever less often, since it is reading the history that finds most.
func (a *logAnswer) watchDamage(ctx context.Context) {
	for wait := time.Second / 4; ctx.Err() == nil && a.tellDamage() == nil; wait = min(2*wait, time.Minute) {
		select {
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
}

func readLog(c *ops.Call, r LogArgs, emit func(ops.Entry) error) error {
	g := c.Group
	q, err := r.query(g)
	if err != nil {
		return err
	}
	if r.TellUnreadable {
		if reason := unreadable(c, g); reason != "" {
			if err := c.Emit(UnreadableNotice{reason}); err != nil {
				return err
			}
		}
	}
	a := &logAnswer{call: c, emit: emit, told: !r.TellDamage}
	ctx, cancel := context.WithCancel(c)
	var watching sync.WaitGroup
	defer watching.Wait()
	defer cancel()
	if q.Follow && r.TellDamage {
		watching.Go(func() { a.watchDamage(ctx) })
	}
	for e, err := range g.Read(ctx, q) {
		if err == nil {
			err = a.send(e)
		}
		if err != nil {
			return err
		}
	}
	return a.tellDamage()
}
