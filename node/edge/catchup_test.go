package edge_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	qr "idrelay/node/edge/internal/quickring"
)

const week = 7 * 24 * time.Hour

// The simulated clock stands still while there is work, so the whole burst falls in one millisecond.
func TestPagingAmongManyInOneMillisecond(t *testing.T) {
	simulate(t, func(w *world) {
		s := w.site(unlimited)
		d := s.account("a")
		c := s.login(d)
		sub := c.subscribe(d.feed())
		sent := c.burst(d.feed(), "m", 1100)
		c.hears(sent...)
		for limit, want := range map[uint32]int{0: 100, 7: 7, 5000: 1000} {
			page := c.ok(&qr.TCatchUp{SubscriptionId: sub.SubscriptionId, SinceMs: sub.ServerTimeMs, Limit: limit}).GetRCatchup()
			w.equal("the size of a page", len(page.Deliveries), want)
		}
		all, next := c.catchUp(sub.SubscriptionId, sub.ServerTimeMs, 37)
		w.equal("all pages", texts(all), sent)
		c.publish(d.feed(), "behind the last page")
		w.equal("then", c.missed(d.feed(), next), []string{"behind the last page"})
	})
}

func TestAPageFitsTheAgreedSizeButIsNeverEmpty(t *testing.T) {
	simulate(t, func(w *world) {
		s := w.site(unlimited)
		d := s.account("a")
		c := s.dial(usualAddress, nil).listen()
		c.ok(&qr.TVersion{Version: "quickring.v1", MaxEnvelopeSize: 2000})
		sub := c.greet(d, nil).subscribe(d.feed())
		sent := append(c.burst(d.feed(), strings.Repeat("s", 300), 10), c.burst(d.feed(), strings.Repeat("l", 3000), 2)...)
		if e := c.ok(&qr.TCatchUp{SubscriptionId: sub.SubscriptionId, SinceMs: sub.ServerTimeMs}); proto.Size(e) > 2000 {
			w.Fatalf("a page of %d bytes", proto.Size(e))
		}
		w.equal("all pages", c.missed(d.feed(), sub.ServerTimeMs), sent)
	})
}

func TestReplayJoinsTheLiveFlowAtTheClientsPace(t *testing.T) {
	simulate(t, func(w *world) {
		s := w.site(unlimited)
		d := s.account("a")
		writer, reader := s.login(d), s.dial(usualAddress, nil).agree().greet(d, nil)
		since := time.Now().UnixMilli() - 1
		sent := writer.burst(d.feed(), strings.Repeat("x", 60_000), 80) // more than may be queued
		reader.ok(&qr.TSubscribe{Topic: d.feed(), SinceMs: &since})
		w.equal("pushes before the answer", len(reader.pushes), 0)
		sent = append(sent, writer.burst(d.feed(), "stalled", 50)...)
		reader.listen()
		sent = append(sent, writer.burst(d.feed(), "racing", 300)...)
		w.equal("each once and in order", slices.Equal(texts(reader.deliveries()), sent), true)
	})
}

func TestTheHorizonIsSevenDays(t *testing.T) {
	simulate(t, func(w *world) {
		s := w.site()
		d := s.account("a")
		c := s.login(d)
		sub := c.subscribe(d.feed())
		c.publish(d.feed(), "kept")
		s.skew.Store(int64(week - time.Second))
		w.equal("just within", c.missed(d.feed(), sub.ServerTimeMs), []string{"kept"})
		s.skew.Store(int64(week + time.Second))
		for _, since := range []int64{-1, 0, sub.ServerTimeMs} {
			c.refused(&qr.TCatchUp{SubscriptionId: sub.SubscriptionId, SinceMs: since}, qr.ErrorCode_CATCHUP_HORIZON_EXCEEDED)
			c.refused(&qr.TSubscribe{Topic: d.feed(), SinceMs: &since}, qr.ErrorCode_CATCHUP_HORIZON_EXCEEDED)
		}
		w.equal("at the horizon", c.missed(d.feed(), s.now().Add(-week).UnixMilli()), []string{})
	})
}

func TestTheClockStepsBackAcrossARestart(t *testing.T) {
	simulate(t, func(w *world) {
		s := w.site()
		d := s.account("a")
		c, quiet := s.login(d), "account/"+d.Account+"/broadcast"
		anchors := map[string]int64{d.feed(): c.publish(d.feed(), "before").ServerTimeMs}
		w.pass(5 * time.Second)
		anchors[quiet] = c.subscribe(quiet).ServerTimeMs // no message bears this time out
		s.stop()
		s.skew.Store(int64(-time.Hour))
		s.start()
		c = s.login(d)
		for topic, since := range anchors {
			c.publish(topic, "after")
			w.equal(topic, c.missed(topic, since), []string{"after"})
		}
	})
}

// A copy of a running node's home is what a kill would leave.
func (s *site) crashCopy() func(*site) {
	home := filepath.Join(s.w.dir, "copy")
	s.w.check(os.CopyFS(home, os.DirFS(s.config.Home)))
	return func(s *site) { s.config.Home = home }
}

func TestAKillRightBehindAnRPublishLosesNothing(t *testing.T) {
	simulate(t, func(w *world) {
		s := w.site(unlimited)
		d := s.account("a")
		c := s.login(d)
		since := c.subscribe(d.feed()).ServerTimeMs
		w.pass(2 * time.Second) // presence has been saved, so nothing writes during the copy
		sent := append(c.burst(d.feed(), "m", 200), "last")
		receipt := c.ok(postAs("id", d.feed(), "last")).GetRPublish()
		left := s.crashCopy()
		s.stop()

		c = w.site(left).login(d)
		w.equal("the retry", c.ok(postAs("id", d.feed(), "last")).GetRPublish(), receipt)
		all, _ := c.catchUp(c.subscribe(d.feed()).SubscriptionId, since, 0)
		w.equal("messages", texts(all), sent)
		w.equal("the last stamp", all[200].ServerTimeMs, receipt.ServerTimeMs)
	})
}
