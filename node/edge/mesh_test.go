package edge_test

import (
	"slices"
	"testing"
	"time"

	qr "idrelay/node/edge/internal/quickring"
)

func TestDirectMessagesAndPresenceCrossABridge(t *testing.T) {
	simulate(t, func(w *world) {
		west, bridge, east := w.bridged()
		a, b := west.account("a", east), east.account("b")
		tablet := west.pair(a)
		w.settle()
		must(west.AcceptContact(w.Context(), "a", "b"))
		must(east.AcceptContact(w.Context(), "b", "a"))
		w.settle()
		bridge.stranger().expelled(hello(a, nil), qr.ErrorCode_AUTH_INVALID)

		onWest, onEast := west.login(a), east.login(b)
		onWest.subscribe(dm(a, b))
		onEast.subscribe(dm(a, b))
		receipt := onWest.publish(dm(a, b), "there")
		w.settle()
		got := onEast.deliveries()[0]
		w.equal("the delivery", []string{got.MessageId, got.SenderAccountId}, []string{receipt.MessageId, a.Account})
		onEast.publish(dm(a, b), "back")
		w.settle()
		onWest.hears("there", "back")

		sibling := east.login(tablet)
		w.equal("the digest on the other host", sibling.welcome.PresenceDigest[0].State, online)
		w.pass(time.Second)
		onWest.sees(online)
		sibling.hangUp()
		w.pass(time.Second)
		onWest.sees(offline)

		sibling = east.login(tablet)
		must(west.Revoke(w.Context(), "a", "tablet"))
		w.settle()
		w.equal("revoked on the other host", sibling.closed(), true)
	})
}

func TestASilentHostsDevicesGoOfflineAndComeBack(t *testing.T) {
	simulate(t, func(w *world) {
		west, _, east := w.bridged()
		d := west.account("a", east)
		tablet := west.pair(d)
		w.settle()
		watcher, far := west.login(d), east.login(tablet)
		w.pass(40 * time.Second)
		watcher.sees(online)
		w.cutOff(east)
		w.pass(24 * time.Second) // the last heartbeat was up to 5 s before the cut
		watcher.sees()
		w.pass(7 * time.Second)
		watcher.sees(offline)
		w.net.Route(nil)
		w.until("online again", func() bool {
			watcher.ok(&qr.TPing{})
			far.ok(&qr.TPing{})
			return slices.Contains(watcher.presence(), online)
		})
	})
}

func TestADeviceMovesHostAndMissesNothing(t *testing.T) {
	for _, skew := range []time.Duration{0, time.Hour, -time.Hour} {
		t.Run(skew.String(), func(t *testing.T) {
			simulate(t, func(w *world) {
				west, _, east := w.bridged(skewed(skew))
				d := east.account("a", west)
				tablet := east.pair(d)
				w.settle()
				mover, writer := west.login(d), east.login(tablet)
				sub := mover.subscribe(d.feed())
				mover.ok(postAs("id", d.feed(), "retried"))
				w.settle()

				// East stamps this one before the time that the device takes away from west.
				w.cutOff(west)
				writer.publish(d.feed(), "held up")
				w.pass(5 * time.Second)
				_, since := mover.catchUp(sub.SubscriptionId, sub.ServerTimeMs, 0)
				west.stop()
				writer.publish(d.feed(), "meanwhile")

				mover = east.stranger().greet(d, mover.welcome.ResumeToken)
				mover.refused(&qr.TCatchUp{SubscriptionId: sub.SubscriptionId, SinceMs: since}, qr.ErrorCode_SUBSCRIPTION_NOT_FOUND)
				mover.ok(postAs("id", d.feed(), "retried"))
				all, next := mover.catchUp(mover.subscribe(d.feed()).SubscriptionId, since, 1)
				w.equal("the first catch-up", texts(all), []string{"retried", "held up", "meanwhile"})
				w.equal("the second", mover.missed(d.feed(), next), []string{})
			})
		})
	}
}

func TestWhatAPartitionHeldUpComesAfterTheClientsTime(t *testing.T) {
	for _, skew := range []time.Duration{0, time.Hour, -time.Hour} {
		t.Run(skew.String(), func(t *testing.T) {
			simulate(t, func(w *world) {
				west, _, east := w.bridged(skewed(skew))
				d := east.account("a", west)
				w.cutOff(west)
				far, near := west.login(d), east.login(d)
				near.ok(postAs("id", d.feed(), "on both sides"))
				far.ok(postAs("id", d.feed(), "on both sides"))
				sent := far.burst(d.feed(), "held", 20)
				w.pass(5 * time.Second)
				since := near.subscribe(d.feed()).ServerTimeMs
				near.hangUp()
				w.settle()
				near = east.login(d)
				all, next := near.catchUp(near.subscribe(d.feed()).SubscriptionId, since, 3)
				w.equal("caught up", texts(all), sent)
				w.equal("the time is east's own", next, time.Now().UnixMilli())
			})
		})
	}
}

func TestAClientIDReusedAfterTenMinutesIsNotLostInABacklog(t *testing.T) {
	simulate(t, func(w *world) {
		west, bridge, east := w.bridged()
		d := west.account("a", bridge, east)
		since := time.Now().UnixMilli()
		east.stop()
		west.login(d).ok(postAs("1", d.feed(), "first"))
		w.settle()
		for _, s := range w.sites {
			s.skew.Store(int64(time.Hour))
		}
		bridge.login(d).ok(postAs("1", d.feed(), "an hour later"))
		east.start()
		w.settle()
		w.equal("on the host that got both at once", east.login(d).missed(d.feed(), since), []string{"first", "an hour later"})
	})
}

func TestAnEdgeStopsServingAGroupThatItsNodeHasLeft(t *testing.T) {
	simulate(t, func(w *world) {
		west, bridge, _ := w.bridged()
		d := bridge.account("a", west)
		c := west.login(d)
		w.check(bridge.group().Remove(w.Context(), west.Node.ID()))
		w.pass(10 * time.Second)
		w.equal("closed", c.closed(), true)
		w.equal("connections", west.connections(), 0)
		west.stranger().expelled(hello(d, nil), qr.ErrorCode_AUTH_INVALID)
	})
}
