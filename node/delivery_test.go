package node_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"idrelay/chain/group"
	"idrelay/node"
)

func TestDeliveryIsKnownOnlyOnceSomeoneHasTheMessage(t *testing.T) {
	simulate(t, func(w *world) {
		ann := w.found("ann")
		bo := w.add("bo").join(ann.ticket(1))
		ann.say("one")
		w.check(ann.g.AwaitDelivery(w.Context()))
		bo.stop()
		id := ann.say("two")
		ann.stop()
		ann.start()
		if ann.g.Delivered(w.Context()) {
			t.Fatal("delivered to nobody")
		}
		bo.start()
		w.check(ann.g.AwaitDelivery(w.Context()))
		if bo.entry(id); !ann.g.Delivered(w.Context()) {
			t.Error("not delivered")
		}
	})
}

func TestDeliveryOnALiveChannelCoversTheText(t *testing.T) {
	for name, found := range founders {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(w *world) {
				ann := found(w, "ann")
				bo := w.add("bo").join(ann.ticket(1))
				ann.goesLive(time.Hour)
				w.converge(time.Minute, ann, bo)
				bo.stop()
				id := ann.say("before the lid closes")
				w.pass(time.Minute)
				bo.start()
				w.check(ann.g.AwaitDelivery(w.Context()))
				ann.vanish()
				bo.gets(time.Minute, id)
			})
		})
	}
}

func TestWaitingForDeliveryLetsAKeeperTakeAFileSentLongAgo(t *testing.T) {
	simulate(t, func(w *world) {
		ann := w.foundEncrypted("ann")
		bridge := ann.addBridge("bridge", func(c *node.Config) { c.KeepFiles = 1 << 20 })
		bridge.stop()
		_, _, err := ann.g.PublishFile(w.Context(), node.Message{}, strings.NewReader(bulk()))
		w.check(err)
		w.pass(time.Minute)
		bridge.start()
		w.check(ann.g.AwaitDelivery(w.Context()))
		ann.vanish()
		bridge.tallies(1, 0, 0)
	})
}

func TestASilentNeighbourDoesNotHoldUpDelivery(t *testing.T) {
	simulate(t, func(w *world) {
		team := w.team("ann", "bo", "cy", "di")
		w.within(time.Minute, "ann is linked to all", func() bool { return team[0].links() == 3 })
		team[2].vanish()
		team[3].vanish()
		for range 5 {
			if team[0].say("anyone?"); !team[0].g.Delivered(w.Context()) {
				t.Fatal("not delivered")
			}
		}
	})
}

func TestWaitingForDeliveryEndsWithTheMembership(t *testing.T) {
	simulate(t, func(w *world) {
		team := w.team("ann", "bo")
		ann, bo := team[0], team[1]
		id := bo.ID()
		bo.stop()
		w.check(ann.g.Remove(w.Context(), id))
		ann.stop()
		bo.start()
		bo.say("too late")
		ended := make(chan error)
		go func() { ended <- bo.g.AwaitDelivery(w.Context()) }()
		ann.start()
		if err := <-ended; !errors.Is(err, node.ErrNotMember) {
			t.Errorf("got %v", err)
		}
	})
}

func TestATransferThatBreaksOffDoesNotHoldUpDelivery(t *testing.T) {
	simulate(t, func(w *world) {
		team := w.team("ann", "bo")
		ann, bo := team[0], team[1]
		file := ann.sendsNoise(1000)
		s, err := bo.g.Mesh().DialFor(w.Context(), ann.ID(), "blob", group.Carry)
		w.check(err)
		w.check(s.Send(map[int]any{1: file.Blob, 2: 0, 3: file.Size}))
		_, err = s.ReadMessage(nil, 2000)
		w.check(err)
		s.Abort()
		ctx, cancel := context.WithTimeout(w.Context(), time.Hour)
		defer cancel()
		w.check(ann.g.AwaitDelivery(ctx))
	})
}

func TestTheDeliveredCursorRisesByItselfAndOutlivesARestart(t *testing.T) {
	for _, mode := range []node.Mode{node.Durable, node.Live} {
		t.Run(string(mode), func(t *testing.T) {
			simulate(t, func(w *world) {
				team := w.team("ann", "bo")
				ann, bo := team[0], team[1]
				w.check(ann.g.SetChannel(w.Context(), node.Channel{Name: node.DefaultChannel, Mode: mode}))
				first := ann.entry(ann.say("one")).Cursor
				w.within(time.Minute, "the cursor rises", func() bool { return ann.g.DeliveredUpTo() >= first })
				bo.stop()
				second := ann.entry(ann.say("two")).Cursor
				ann.stop()
				ann.start()
				if w.pass(time.Minute); ann.g.DeliveredUpTo() < first || ann.g.DeliveredUpTo() >= second {
					t.Fatalf("delivered up to %d, with messages at %d and %d", ann.g.DeliveredUpTo(), first, second)
				}
				bo.start()
				end := ann.g.Cursor()
				if w.check(ann.g.AwaitDelivery(w.Context())); ann.g.DeliveredUpTo() < end {
					t.Fatalf("delivered up to %d, not %d", ann.g.DeliveredUpTo(), end)
				}
				bo.stop()
				w.pass(2 * time.Minute)
				if ann.crashes(); ann.g.DeliveredUpTo() < end {
					t.Fatalf("after a crash, delivered up to %d, not %d", ann.g.DeliveredUpTo(), end)
				}
			})
		})
	}
}

func TestACheckpointWithoutItsBlobIsNotDelivered(t *testing.T) {
	simulate(t, func(w *world) {
		ann := w.found("ann")
		bo := w.add("bo", func(c *node.Config) { c.SetAuditQuota(1) }).join(ann.ticket(1))
		w.check(ann.g.SetChannel(w.Context(), node.Channel{Name: "live", Mode: node.Live}))
		w.converge(time.Minute, ann, bo)
		ann.mustPost(node.Message{Channel: "live"}, "bo has no room for this")
		ann.burst("later ", 100)
		w.converge(time.Minute, ann, bo)
		w.pass(5 * time.Minute)
		if ann.g.Delivered(w.Context()) || ann.g.DeliveredUpTo() >= ann.read(node.Query{Channel: "live"})[0].Cursor {
			t.Fatal("the text is on no other node")
		}
	})
}
