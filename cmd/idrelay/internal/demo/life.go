package demo

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"idrelay/node"
)

const typed = "Each key that the phone presses is a frame. It crosses the bridge at once, and is provisional. " +
	"Every two seconds the phone signs a checkpoint, and the keys before it are confirmed. "

// live keeps the group busy until stop is called. A part that fails just
// ends, since the visitor is free to remove its actor.
func (c *cast) live(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var parts sync.WaitGroup
	for _, part := range []func(context.Context){c.report, c.answer, c.typeNotes, c.doze, c.phone.talk, c.desktop.talk, c.laptop.talk} {
		parts.Go(func() { part(ctx) })
	}
	return func() {
		cancel()
		parts.Wait()
	}
}

// pause reports whether to go on.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

func (c *cast) report(ctx context.Context) {
	for pause(ctx, 4*time.Second) {
		from, text := c.camera, fmt.Sprintf("Porch: %.1f °C", 17+2*rand.Float64())
		if rand.N(2) == 0 {
			from, text = c.server, fmt.Sprintf("Load: %.2f", rand.Float64())
		}
		_, _ = from.group.Publish(ctx, node.Message{Channel: "sensors", Payload: []byte(text)})
	}
}

// answer has the phone say how each of the visitor's messages reached it.
func (c *cast) answer(ctx context.Context) {
	for e, err := range c.phone.group.Read(ctx, node.Query{After: c.phone.group.Cursor(), Follow: true}) {
		if err != nil {
			return
		}
		if e.Author != c.laptop.ID() || e.Retracted {
			continue
		}
		text := "Got it, by " + string(e.Via)
		for _, hop := range e.Hops() {
			text += ", through " + c.nameOf(hop.Relay)
		}
		_, _ = c.phone.group.Publish(ctx, node.Message{Channel: e.Channel, Payload: []byte(text + ".")})
	}
}

func (c *cast) typeNotes(ctx context.Context) {
	for pause(ctx, 2*time.Second) {
		session, err := c.phone.group.OpenSession(ctx, node.SessionOptions{Channel: "notes"})
		if err != nil {
			return
		}
		for _, key := range []byte(typed) {
			if !pause(ctx, 60*time.Millisecond+rand.N(140*time.Millisecond)) || session.Write([]byte{key}) != nil {
				break
			}
		}
		_, _ = session.Close()
	}
}

// doze switches the tablet on now and then. Nothing else may touch it meanwhile.
func (c *cast) doze(ctx context.Context) {
	for pause(ctx, 30*time.Second) && c.wakeTablet() == nil {
		pause(ctx, 15*time.Second)
		_ = c.tablet.Close()
	}
}

// talk takes part in a call, with packets of silence.
func (a actor) talk(ctx context.Context) {
	call, err := a.group.JoinCall("kitchen", node.AllTracks)
	if err != nil {
		return
	}
	var listener sync.WaitGroup
	defer listener.Wait()
	defer call.Leave()
	listener.Go(func() {
		for err := error(nil); err == nil; {
			_, err = call.Receive(ctx)
		}
	})
	for pause(ctx, 100*time.Millisecond) && call.Send(0, make([]byte, 80)) == nil {
	}
}
