package main

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"idrelay/node/control/api"
)

const (
	markSpacing = time.Second
	markTime    = 10 * time.Second
)

// A reading marks as read what log --unread has printed. The nil one marks nothing.
type reading struct {
	*cli
	ctx    context.Context
	args   api.ChannelReadArgs
	follow bool
	// latest holds the cursor that a follower has yet to mark.
	latest chan uint64
	done   chan struct{}
}

func (c *cli) startReading(ctx context.Context, f *logFlags) *reading {
	if !f.Unread || f.peek || f.filters() || f.After > 0 {
		return nil
	}
	r := &reading{c, ctx, api.ChannelReadArgs{Name: f.Channel, With: f.With}, f.Follow, make(chan uint64, 1), make(chan struct{})}
	go func(args api.ChannelReadArgs) {
		defer close(r.done)
		for args.UpTo = range r.latest {
			_ = r.mark(args) // finish tries again
			select {
			case <-time.After(markSpacing):
			case <-ctx.Done():
			}
		}
	}(r.args)
	return r
}

func (r *reading) saw(line []byte) error {
	if r == nil {
		return nil
	}
	var entry struct{ Cursor uint64 }
	err := json.Unmarshal(line, &entry)
	if r.follow {
		err = cmp.Or(err, r.out.Flush())
	}
	if err != nil {
		return err
	}
	if r.args.UpTo = max(r.args.UpTo, entry.Cursor); r.follow {
		select {
		case <-r.latest:
		default:
		}
		r.latest <- r.args.UpTo
	}
	return nil
}

// finish marks nothing more if the output may not have reached anyone.
func (r *reading) finish(err error) error {
	if r == nil {
		return err
	}
	close(r.latest)
	<-r.done
	if err = cmp.Or(err, r.out.Flush()); err != nil || r.args.UpTo == 0 || r.ctx.Err() != nil && !r.follow {
		return err
	}
	return r.mark(r.args)
}

func (r *reading) mark(args api.ChannelReadArgs) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.ctx), markTime)
	defer cancel()
	_, err := ask(ctx, r.cli, api.ChannelRead, args)
	return err
}
