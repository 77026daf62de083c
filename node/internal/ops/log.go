package ops

import (
	"context"
	"sync"
	"time"

	"idrelay/node"
)

type logRequest struct {
	node.Query
	Who     string
	SinceMs *int64 `json:"since_ms"`
	UntilMs *int64 `json:"until_ms"`
	// TellDamage asks for a damageNotice among the entries, if any are left out.
	TellDamage bool `json:"tell_damage"`
}

type retraction struct {
	ID        node.ID `json:"id"`
	Cursor    uint64  `json:"cursor"`
	Order     string  `json:"order"`
	Retracted bool    `json:"retracted"`
}

type damageNotice struct {
	Damaged uint64 `json:"damaged"`
}

func (r logRequest) query(g *node.Group) (q node.Query, err error) {
	if q = r.Query; r.SinceMs != nil {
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
	call  *Call
	group *node.Group

	mu   sync.Mutex
	told bool
}

func (a *logAnswer) emit(result any) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.call.Emit(result)
}

func (a *logAnswer) tellDamage() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.told {
		return nil
	}
	damaged := a.group.Status().Damaged
	if a.told = damaged > 0; !a.told {
		return nil
	}
	return a.call.Emit(damageNotice{damaged})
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

func readLog(c *Call, g *node.Group, r logRequest) error {
	c.ignoreInput()
	q, err := r.query(g)
	if err != nil {
		return err
	}
	a := &logAnswer{call: c, group: g, told: !r.TellDamage}
	ctx, cancel := context.WithCancel(c)
	var watching sync.WaitGroup
	defer watching.Wait()
	defer cancel()
	if q.Follow && r.TellDamage {
		watching.Go(func() { a.watchDamage(ctx) })
	}
	var names authorNames
	for e, err := range g.Read(ctx, q) {
		if err == nil && e.Retracted {
			err = a.emit(retraction{e.ID, e.Cursor, e.Order, true})
		} else if err == nil {
			err = a.emit(names.entry(g, e))
		}
		if err != nil {
			return err
		}
	}
	return a.tellDamage()
}
