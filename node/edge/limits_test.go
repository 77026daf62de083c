package edge_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	qr "idrelay/node/edge/internal/quickring"
)

func TestPublishRateOfAConnection(t *testing.T) {
	simulate(t, func(w *world) {
		s := w.site()
		d := s.account("a")
		c := s.login(d)
		c.refused(post("invalid", ""), qr.ErrorCode_TOPIC_INVALID)
		for range 60 { // refusals use none of the 600
			c.burst(d.feed(), "", 10)
			c.refused(post(d.feed(), ""), qr.ErrorCode_PUBLISH_RATE_LIMITED)
			w.pass(time.Second)
		}
		for range 59 {
			c.refused(post(d.feed(), ""), qr.ErrorCode_PUBLISH_RATE_LIMITED)
			w.pass(time.Minute)
		}
		c.burst(d.feed(), "an hour after the first", 10)
	})
}

func TestPublishRateOfAnAccount(t *testing.T) {
	simulate(t, func(w *world) {
		s := w.site()
		d, other := s.account("a"), s.account("b")
		probe := s.login(d)
		for range 2 {
			clients := []*client{s.login(d), s.login(d), s.login(d), s.login(d), s.login(d)}
			for range 60 {
				for _, c := range clients {
					c.burst(d.feed(), "", 10)
				}
				probe.refused(post(d.feed(), ""), qr.ErrorCode_PUBLISH_RATE_LIMITED)
				w.pass(time.Second)
			}
		}
		s.login(d).refused(post(d.feed(), "the 6,001st"), qr.ErrorCode_PUBLISH_RATE_LIMITED)
		s.login(other).publish(other.feed(), "")
	})
}

func TestCountsOfSubscriptions(t *testing.T) {
	simulate(t, func(w *world) {
		s := w.site()
		d := s.account("a")
		more := &qr.TSubscribe{Topic: d.feed()}
		var full *client
		var last *qr.RSubscribe
		for range 4 {
			full = s.login(d)
			for range 50 {
				last = full.subscribe(d.feed())
			}
			full.refused(more, qr.ErrorCode_SUBSCRIBE_RATE_LIMITED)
		}
		full = s.stranger().greet(d, full.welcome.ResumeToken) // which counts them once
		fifth := s.login(d)
		fifth.refused(more, qr.ErrorCode_SUBSCRIBE_RATE_LIMITED)
		full.ok(&qr.TUnsubscribe{SubscriptionId: last.SubscriptionId})
		fifth.ok(more)
		fifth.refused(more, qr.ErrorCode_SUBSCRIBE_RATE_LIMITED)
		full.hangUp()
		fifth.ok(more)
	})
}

func TestCountOfPairSessions(t *testing.T) {
	simulate(t, func(w *world) {
		s := w.site()
		d := s.account("a")
		for range 2 {
			for range 3 {
				s.login(d).beginPairing()
			}
			s.login(d).refused(initiate, qr.ErrorCode_TEMPORARILY_UNAVAILABLE)
			w.pass(time.Minute)
		}
	})
}

func TestRateOfNewAddresses(t *testing.T) {
	simulate(t, func(w *world) {
		s := w.site()
		d := s.account("a")
		from := func(address string) *client { return s.dial(address, nil).listen().agree() }
		for _, address := range []string{"192.0.2.1", "192.0.2.2", "192.0.2.3", "192.0.2.4", "2001:db8::1", "2001:db8::2", "192.0.2.1"} {
			from(address).greet(d, nil)
		}
		from("192.0.2.6").expelled(hello(d, nil), qr.ErrorCode_TEMPORARILY_UNAVAILABLE)
		w.pass(time.Minute)
		from("192.0.2.6").greet(d, nil)
	})
}

func TestTheAddressHeaderCountsOnlyWhenTrusted(t *testing.T) {
	simulate(t, func(w *world) {
		sixthIsNew := func(s *site, name, format string) bool {
			d := s.account(name)
			var e *qr.Envelope
			for i := range 6 {
				e = s.dial(usualAddress, http.Header{"X-Forwarded-For": {fmt.Sprintf(format, i)}}).agree().ask(hello(d, nil))
			}
			return e.GetRError().GetCode() == qr.ErrorCode_TEMPORARILY_UNAVAILABLE
		}
		proxied := w.site(func(s *site) { s.options.AddressHeader = "x-forwarded-for" })
		w.equal("not trusted", sixthIsNew(w.site(), "a", "198.51.100.%d"), false)
		w.equal("trusted", sixthIsNew(proxied, "a", "203.0.113.1, 198.51.100.%d"), true)
		w.equal("the part that a client wrote", sixthIsNew(proxied, "b", "198.51.100.%d, 203.0.113.1"), false)
	})
}

func TestAbuse(t *testing.T) {
	simulate(t, func(w *world) {
		s := w.site()
		d, guesser := s.account("a"), s.stranger()
		for range 18 {
			guesser.refused(claim("guess", newKey), qr.ErrorCode_PAIR_SESSION_NOT_FOUND)
		}
		s.stranger().expelled(&qr.THello{}, qr.ErrorCode_AUTH_INVALID)
		s.stranger().expelled(&qr.THello{}, qr.ErrorCode_ABUSE_DETECTED)
		guesser.expelled(claim("guess", newKey), qr.ErrorCode_ABUSE_DETECTED)
		s.dial("192.0.2.2", nil).listen().agree().expelled(&qr.THello{}, qr.ErrorCode_AUTH_INVALID)

		c := s.login(d)
		for range 99 {
			c.refused(post("invalid", ""), qr.ErrorCode_TOPIC_INVALID)
		}
		c.expelled(post("invalid", ""), qr.ErrorCode_ABUSE_DETECTED)
		w.pass(time.Minute)
		s.stranger().expelled(&qr.THello{}, qr.ErrorCode_AUTH_INVALID)
	})
}

func TestLimitsCanBeLifted(t *testing.T) {
	simulate(t, func(w *world) {
		s := w.site(unlimited)
		d := s.account("a")
		for i := range 6 {
			s.dial(fmt.Sprint("198.51.100.", i), nil).agree().greet(d, nil).beginPairing()
		}
		c := s.login(d)
		c.burst(d.feed(), "", 100)
		for range 201 {
			c.subscribe(d.feed())
			c.refused(post("invalid", ""), qr.ErrorCode_TOPIC_INVALID)
			c.refused(claim("guess", newKey), qr.ErrorCode_PAIR_SESSION_NOT_FOUND)
		}
		c.refused(post(d.feed(), string(make([]byte, 64<<10+1))), qr.ErrorCode_ENVELOPE_TOO_LARGE)
	})
}

func TestARateLimitSaysWhichItIsAndHowLongToWait(t *testing.T) {
	simulate(t, func(w *world) {
		s := w.site()
		d := s.account("a")
		advice := func(c *client, t *qr.TPublish) []any {
			var details qr.ErrorDetails
			w.check(proto.Unmarshal(c.ask(t).GetRError().GetDetails(), &details))
			return []any{details.GetRateLimit().GetRetryAfterMs(), details.GetRateLimit().GetScope()}
		}
		c := s.login(d)
		c.burst(d.feed(), "", 10)
		w.pass(300*time.Millisecond + time.Microsecond)
		w.equal("for a connection", advice(c, ephemeral(d.feed(), "")), []any{700, qr.RateLimitScope_RATE_LIMIT_SCOPE_CONNECTION})
		for range 4 {
			s.login(d).burst(d.feed(), "", 10)
		}
		w.equal("for an account", advice(s.login(d), value(d.feed(), "", "x")), []any{700, qr.RateLimitScope_RATE_LIMIT_SCOPE_ACCOUNT})
		w.pass(700 * time.Millisecond)
		c.publish(d.feed(), "")
	})
}
