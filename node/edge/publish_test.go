package edge_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gobwas/ws"
	"github.com/oklog/ulid/v2"

	"idrelay/node/edge"
	qr "idrelay/node/edge/internal/quickring"
)

func TestEachSubscriptionGetsAPublishUntilItEnds(t *testing.T) {
	simulate(t, func(w *world) {
		s := w.site()
		d := s.account("a")
		c := s.login(d)
		first, second := c.subscribe(d.feed()), c.subscribe(d.feed())
		receipt := c.ok(&qr.TPublish{Topic: d.feed(), Payload: []byte{0, 255}, PayloadType: new("post")}).GetRPublish()
		must(ulid.ParseStrict(receipt.MessageId))
		got := c.deliveries()
		w.equal("deliveries", len(got), 2)
		w.equal("a delivery", got[0], &qr.DDeliver{
			SubscriptionId: got[0].SubscriptionId, Topic: d.feed(), MessageId: receipt.MessageId, SenderDeviceId: d.Device,
			SenderAccountId: d.Account, ServerTimeMs: receipt.ServerTimeMs, Payload: []byte{0, 255}, PayloadType: new("post"),
		})
		c.ok(&qr.TUnsubscribe{SubscriptionId: first.SubscriptionId})
		c.refused(&qr.TUnsubscribe{SubscriptionId: first.SubscriptionId}, qr.ErrorCode_SUBSCRIPTION_NOT_FOUND)
		c.publish(d.feed(), "")
		got = c.deliveries()
		w.equal("what is left", []any{len(got), got[0].SubscriptionId, got[0].PayloadType}, []any{1, second.SubscriptionId, nil})
	})
}

func TestTopicsHaveFourShapesAndAnOwner(t *testing.T) {
	simulate(t, func(w *world) {
		s := w.site()
		a, b, third := s.account("a"), s.account("b"), s.account("c")
		c, own := s.login(a), "account/"+a.Account
		for _, topic := range []string{
			"", "team/t/feed", "dm/b/a", "dm/a/a", "dm/a", "account//feed", own, own + "/*", own + "/feed/", own + "/feed\n",
			own + "/device/é", own + "/device/" + strings.Repeat("x", 129),
		} {
			c.refused(&qr.TSubscribe{Topic: topic}, qr.ErrorCode_TOPIC_INVALID)
			c.refused(post(topic, ""), qr.ErrorCode_TOPIC_INVALID)
		}
		for _, topic := range []string{own + "/broadcast", own + "/device/" + strings.Repeat("x", 128)} {
			c.subscribe(topic)
			c.publish(topic, "")
		}
		must(s.AcceptContact(w.Context(), "a", "b"))
		for _, topic := range []string{b.feed(), "account/" + b.Account + "/device/" + a.Device, dm(b, third)} {
			c.refused(&qr.TSubscribe{Topic: topic}, qr.ErrorCode_TOPIC_UNAUTHORIZED)
			c.refused(post(topic, ""), qr.ErrorCode_TOPIC_UNAUTHORIZED)
		}
		c.deliveries()
		c.subscribe(dm(a, b))
		c.refused(post(dm(a, b), "b has not accepted a"), qr.ErrorCode_TOPIC_UNAUTHORIZED)
		s.login(b).publish(dm(a, b), "a has accepted b")
		c.hears("a has accepted b")
	})
}

func TestSizes(t *testing.T) {
	simulate(t, func(w *world) {
		s := w.site()
		d := s.account("a")
		c, topic := s.login(d), "account/"+d.Account+"/device/"+strings.Repeat("x", 128)
		c.subscribe(topic)
		payload, label := strings.Repeat("p", 64<<10), strings.Repeat("l", 512)
		c.refused(post(topic, payload+"p"), qr.ErrorCode_ENVELOPE_TOO_LARGE)
		c.refused(postAs(label+"l", topic, ""), qr.ErrorCode_MALFORMED_ENVELOPE)
		c.refused(&qr.TPublish{Topic: topic, PayloadType: new(label + "l")}, qr.ErrorCode_MALFORMED_ENVELOPE)
		c.ok(&qr.TPublish{Topic: topic, Payload: []byte(payload), PayloadType: &label, ClientMessageId: &label})
		c.hears(payload)
	})
}

func TestATagInFlightIsRefused(t *testing.T) {
	simulate(t, func(w *world) {
		s := w.site()
		d := s.account("a")
		c := s.login(d)
		release := s.hub.HoldAnswers()
		c.write(slices.Concat(frame(ws.OpBinary, true, wrap(50, post(d.feed(), ""))), frame(ws.OpBinary, true, wrap(50, &qr.TPing{}))))
		repeat := c.answer()
		release()
		w.equal("the repeat", []any{repeat.Tag, repeat.GetRError().GetCode()}, []any{50, qr.ErrorCode_TAG_IN_USE})
		w.equal("the first is answered", c.answer().GetRPublish() != nil, true)
		c.lastTag = 49
		c.ok(&qr.TPing{})
	})
}

func TestARetryIsOneMessageForTenMinutes(t *testing.T) {
	simulate(t, func(w *world) {
		s := w.site()
		d, other := s.account("a"), s.account("b")
		one, two, retry := s.login(d), s.login(d), postAs("id", d.feed(), "once")
		since := one.subscribe(d.feed()).ServerTimeMs
		one.send(retry)
		two.send(retry)
		receipt := one.answer().GetRPublish()
		w.equal("a concurrent retry", two.answer().GetRPublish(), receipt)
		one.ok(postAs("", d.feed(), "no ID"))
		one.ok(postAs("", d.feed(), "no ID"))
		w.equal("another account shares the ID", s.login(other).ok(postAs("id", other.feed(), "")).GetRPublish().MessageId == receipt.MessageId, false)

		s.stop()
		s.start()
		c := s.login(d)
		s.skew.Store(int64(9 * time.Minute))
		w.equal("a retry after a restart", c.ok(retry).GetRPublish(), receipt)
		s.skew.Store(int64(11 * time.Minute))
		c.ok(retry)
		w.equal("messages", c.missed(d.feed(), since), []string{"once", "no ID", "no ID", "once"})
	})
}

func (s *site) messages(after uint64) (all []edge.Message) {
	for m, err := range edge.Messages(s.w.Context(), s.group(), after, false) {
		s.w.check(err)
		all = append(all, m)
	}
	return all
}

func TestAnAppReadsAndFollowsMessages(t *testing.T) {
	simulate(t, func(w *world) {
		s := w.site()
		d := s.account("a")
		receipt := s.login(d).ok(&qr.TPublish{Topic: d.feed(), Payload: []byte("old"), ClientMessageId: new("id"), PayloadType: new("post")}).GetRPublish()
		all := s.messages(0)
		w.equal("messages", all, []edge.Message{{
			Cursor: all[0].Cursor, ID: receipt.MessageId, Topic: d.feed(), Account: d.Account, Device: d.Device,
			ClientID: "id", PayloadType: "post", Payload: []byte("old"),
		}})
		ctx, cancel := context.WithCancel(w.Context())
		defer cancel()
		followed := make(chan string, 2)
		go func() {
			for m, err := range edge.Messages(ctx, s.group(), all[0].Cursor, true) {
				if err == nil {
					followed <- string(m.Payload)
				}
			}
		}()
		w.pass(time.Second)
		later := s.account("b")
		s.login(later).publish(later.feed(), "new")
		w.equal("followed", <-followed, "new")
	})
}
