package edge_test

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/gobwas/ws"
	"google.golang.org/protobuf/proto"

	qr "idrelay/node/edge/internal/quickring"
)

const (
	online  = qr.PresenceState_PRESENCE_ONLINE
	offline = qr.PresenceState_PRESENCE_OFFLINE
)

func (c *client) sees(want ...qr.PresenceState) {
	c.Helper()
	c.equal("changes of presence", c.presence(), want)
}

func TestHandshakeNeedsThePathAndTheSubprotocolButNoOrigin(t *testing.T) {
	simulate(t, func(w *world) {
		s := w.site()
		w.equal("another path", upgrade(s.pipe(usualAddress), "/v2", "quickring.v1", nil), ws.StatusError(404))
		w.equal("another subprotocol", upgrade(s.pipe(usualAddress), "/v1", "chat", nil), ws.StatusError(400))
		s.dial(usualAddress, http.Header{"Origin": {"https://elsewhere.example"}}).agree()
	})
}

func TestVersionComesFirstAndOnce(t *testing.T) {
	simulate(t, func(w *world) {
		s := w.site()
		for _, first := range []proto.Message{&qr.TPing{}, &qr.TVersion{}, &qr.TVersion{Version: "quickring.v0"}, &qr.TVersion{Version: "v1"}} {
			s.dial(usualAddress, nil).listen().expelled(first, qr.ErrorCode_VERSION_INCOMPATIBLE)
		}
		for offer, want := range map[uint32]int{0: 1 << 20, 4096: 4096, 1 << 30: 1 << 20} {
			c := s.dial(usualAddress, nil)
			agreed := c.ok(&qr.TVersion{Version: "quickring.v7", MaxEnvelopeSize: offer}).GetRVersion()
			w.equal("version and size", []any{agreed.Version, agreed.MaxEnvelopeSize}, []any{"quickring.v1", want})
			c.refused(&qr.TVersion{Version: "quickring.v1"}, qr.ErrorCode_MALFORMED_ENVELOPE)
		}
	})
}

func TestHelloComesSecondAndOnce(t *testing.T) {
	simulate(t, func(w *world) {
		s := w.site()
		d, c := s.account("a"), s.stranger()
		for _, early := range []proto.Message{&qr.TSubscribe{Topic: d.feed()}, &qr.TUnsubscribe{}, post(d.feed(), ""), &qr.TCatchUp{}, initiate, approve("", nil)} {
			c.refused(early, qr.ErrorCode_HELLO_REQUIRED)
		}
		w.equal("the echo", c.ok(&qr.TPing{ClientTimeMs: 7}).GetRPing().ClientTimeMs, 7)
		newer := hello(d, []byte("no token of this edge's, and longer than a host's ID"))
		newer.ProtoReflect().SetUnknown([]byte{5<<3 | 2, 1, 'x', 6<<3 | 2, 1, 'y'})
		w.equal("the account", c.ok(newer).GetRHello().AccountId, d.Account)
		c.refused(hello(d, nil), qr.ErrorCode_ALREADY_HELLOED)
	})
}

func TestTokensAreBoundToADeviceAndEnd(t *testing.T) {
	simulate(t, func(w *world) {
		s := w.site()
		s.stranger().expelled(&qr.THello{}, qr.ErrorCode_AUTH_INVALID) // there is no group yet
		d := s.account("a")
		sibling, wrong, brief := s.pair(d), d, d
		wrong.Token += "0"
		borrowed := sibling
		borrowed.Token = d.Token
		for _, bad := range []*qr.THello{{DeviceId: d.Device}, hello(wrong, nil), hello(borrowed, nil)} {
			s.stranger().expelled(bad, qr.ErrorCode_AUTH_INVALID)
		}
		brief.Credentials = must(s.IssueToken(w.Context(), "a", "first", time.Now().Add(time.Second)))
		c, other := s.login(brief), s.login(sibling)
		w.pass(time.Second)
		s.stranger().expelled(hello(brief, nil), qr.ErrorCode_AUTH_EXPIRED)

		must(s.Revoke(w.Context(), "a", "first"))
		w.equal("the revoked device is closed", c.closed(), true)
		other.sees(offline)
		s.stranger().expelled(hello(d, nil), qr.ErrorCode_AUTH_INVALID)
		w.equal("devices in the digest", len(s.login(sibling).welcome.PresenceDigest), 0)
	})
}

func TestWhatIsNoRequest(t *testing.T) {
	simulate(t, func(w *world) {
		c := w.site().stranger()
		for _, body := range []proto.Message{nil, &qr.RPing{}, &qr.DDeliver{}} {
			c.refused(body, qr.ErrorCode_UNKNOWN_MESSAGE_TYPE)
		}
		c.write(frame(ws.OpBinary, true, append(wrap(9, nil), 0xa2, 0x03, 0))) // field 52
		w.equal("a later variant", c.answer().GetRError().GetCode(), qr.ErrorCode_UNKNOWN_MESSAGE_TYPE)
		c.write(frame(ws.OpBinary, true, wrap(0, &qr.TPing{})))
		w.equal("tag 0", c.answer().GetRError().GetCode(), qr.ErrorCode_MALFORMED_ENVELOPE)

		ping := wrap(77, &qr.TPing{})
		c.write(slices.Concat(frame(ws.OpBinary, false, ping[:1]), frame(ws.OpPing, true, []byte("?")), frame(ws.OpContinuation, true, ping[1:])))
		w.equal("the answer to a fragmented ping", c.answer().GetTag(), 77)
	})
}

func TestSilenceEndsAConnection(t *testing.T) {
	simulate(t, func(w *world) {
		s := w.site()
		d := s.account("a")
		mute, chatty, idle, pinging := s.dial(usualAddress, nil).listen(), s.stranger(), s.login(d), s.login(d)
		w.pass(9 * time.Second)
		chatty.ok(&qr.TPing{})
		w.equal("closed before 10 s", mute.closed(), false)
		w.pass(time.Second)
		w.equal("closed with no hello", mute.closed() && chatty.closed(), true)
		w.pass(79 * time.Second)
		pinging.ok(&qr.TPing{})
		w.equal("closed before 90 s", idle.closed(), false)
		w.pass(time.Second)
		w.equal("closed: the idle and the pinging", []bool{idle.closed(), pinging.closed()}, []bool{true, false})
	})
}

func TestResumeRestoresSubscriptionsOnceForTheSameDevice(t *testing.T) {
	simulate(t, func(w *world) {
		s := w.site()
		d := s.account("a")
		sibling, old := s.pair(d), s.login(d)
		sub, token := old.subscribe(d.feed()), old.welcome.ResumeToken
		page := &qr.TCatchUp{SubscriptionId: sub.SubscriptionId, SinceMs: sub.ServerTimeMs}
		other := s.stranger().greet(sibling, token)
		other.refused(page, qr.ErrorCode_SUBSCRIPTION_NOT_FOUND)

		second := s.stranger().greet(d, token)
		w.equal("the old connection is closed", old.closed(), true)
		other.publish(d.feed(), "live")
		w.equal("the restored ID", second.deliveries()[0].SubscriptionId, sub.SubscriptionId)
		other.sees()
		second.hangUp()
		other.publish(d.feed(), "away")

		third := s.stranger().greet(d, second.welcome.ResumeToken)
		third.hears()
		w.equal("caught up", texts(third.ok(page).GetRCatchup().Deliveries), []string{"live", "away"})
		w.equal("a new ID repeats the old", third.subscribe(d.feed()).SubscriptionId == sub.SubscriptionId, false)
		s.stranger().greet(d, token).refused(page, qr.ErrorCode_SUBSCRIPTION_NOT_FOUND)
	})
}

func TestPresenceFollowsTheFirstAndLastConnection(t *testing.T) {
	simulate(t, func(w *world) {
		s := w.site()
		d := s.account("a")
		tablet, watcher, outsider := s.pair(d), s.login(d), s.login(s.account("b"))
		listed := watcher.welcome.PresenceDigest[0]
		w.equal("the digest", []any{listed.DeviceId, listed.State, listed.ClientInfo.Platform}, []any{tablet.Device, offline, "paired"})
		one, two := s.login(tablet), s.login(tablet)
		one.hangUp()
		watcher.sees(online)
		w.pass(time.Second)
		left := time.Now().UnixMilli()
		two.hangUp()
		watcher.sees(offline)
		outsider.sees()

		s.stop()
		s.start()
		listed = s.login(d).welcome.PresenceDigest[0]
		w.equal("after a restart", []any{listed.State, listed.LastSeenMs, listed.ClientInfo.Platform}, []any{offline, left, "test"})
	})
}
