package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"idrelay/chain"
	"idrelay/eventstore"
)

// heldTime is how long a write waits for a repair that would let it through.
const heldTime = 5 * time.Second

// ErrHeld means that the node may have lost its own latest events, so that writing could fork its history.
// It writes again once it has synced with a member, or after Group.Resume.
var ErrHeld = eventstore.ErrHeld

func (g *Group) awaitRelease(ctx context.Context) error {
	if !g.log.Damage().Held {
		return nil
	}
	for giveUp := time.After(heldTime); ; {
		changed := g.mesh.Changed()
		if !g.log.Damage().Held {
			return nil
		}
		select {
		case <-changed:
		case <-giveUp:
			return fmt.Errorf("%w; start another member, or go on without them by [Group.Resume]", ErrHeld)
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// Resume makes a node write again that refuses to with ErrHeld, and returns how many of its own events it gave up for that.
// If a member has any of those after all, the node's history shows as forked, and both branches count.
func (g *Group) Resume(ctx context.Context) (givenUp uint64, err error) {
	before := g.log.Damage().Disowned
	err = g.log.Resume(ctx)
	return g.log.Damage().Disowned - before, err
}

// mendFrom replaces damaged events with the copies among some that have been verified. It keeps those that belong to a run that is not whole yet.
func mendFrom(ctx context.Context, log *eventstore.Log, copies map[ID]*chain.Event, damaged []eventstore.Range, events []*chain.Event) error {
	var tips []chain.Ref
	for _, r := range damaged {
		for _, e := range events {
			if ref := e.Ref(); ref.Tenure == r.Tip.Tenure && ref.Seq >= r.From && ref.Seq <= r.Tip.Seq {
				if copies[e.ID] = e; ref == r.Tip {
					tips = append(tips, ref)
				}
			}
		}
	}
	if len(tips) == 0 {
		return nil
	}
	return errors.Join(log.Mend(ctx, tips, copies), log.FinishMending(ctx))
}

// damageWarnings also covers a group of which not even the name is left.
func (g *Group) damageWarnings() (warnings []string) {
	d := g.log.Damage()
	warn := func(when bool, format string, args ...any) {
		if when {
			warnings = append(warnings, fmt.Sprintf("group %q: ", cmp.Or(g.Name(), g.ID().Short()))+fmt.Sprintf(format, args...))
		}
	}
	warn(d.Events+d.Bodies > 0, "%d stored events are damaged, and are left out until a member who has them is online ([Node.Verify with Repair] asks at once); "+
		"if none has, [Node.Import] an export, or members who lack them can get no later event of their authors", d.Events+d.Bodies)
	warn(d.Unplaced, "a stretch of the store is damaged beyond reading, so events are missing until a member who has them is online")
	warn(d.Held, "%v; to go on without them, run [Group.Resume]", ErrHeld)
	warn(d.Disowned > 0, "%d of this node's latest events were damaged before any member had them, and are given up; check the disk", d.Disowned)
	warn(d.Memos, "damage has cost some of the node's own notes, such as members' addresses; check the disk")
	return warnings
}
