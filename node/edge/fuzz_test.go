package edge_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/gobwas/ws"
	"google.golang.org/protobuf/proto"

	qr "idrelay/node/edge/internal/quickring"
	"idrelay/node/internal/simnet"
)

// The stages of a session.
const (
	dialled = iota
	agreed
	subscribed
	stages
)

// FuzzInput sends bytes as an envelope or as raw frames, at one stage of a session.
// An envelope gets an answer, and another client goes on being served. All inputs share one hub, since starting a node takes a hundred times as long.
func FuzzInput(f *testing.F) {
	// This stands for the account's ID, which differs in each run.
	const self = "00000000000000000000000000000000"
	const feed = "account/" + self + "/feed"
	for stage := range byte(stages) {
		for _, body := range []proto.Message{
			&qr.TVersion{Version: "quickring.v1"}, hello(device{}, make([]byte, 40)), postAs("id", feed, "text"), ephemeral(feed, "text"), value(feed, "key", "text"),
			&qr.TSubscribe{Topic: feed, SinceMs: new(int64(1 << 40))}, &qr.TCatchUp{SubscriptionId: "s1", SinceMs: 1<<63 - 1}, &qr.TRoster{DeviceIds: []string{"id"}},
			initiate, sealedClaim("id"), approveAt("id", newKey, 1),
		} {
			f.Add(stage, false, wrap(1, body))
		}
		f.Add(stage, true, append(frame(ws.OpPing, true, []byte("?")), frame(ws.OpBinary, false, []byte{8})...))
	}
	w := &world{net: simnet.New(1), dir: f.TempDir()}
	var s *site
	var d device
	var bystander *client
	f.Cleanup(func() {
		if s != nil {
			s.stop()
		}
	})
	f.Fuzz(func(t *testing.T, stage byte, raw bool, input []byte) {
		if w.T = t; s == nil {
			s = w.site(unlimited)
			d = s.account("a")
			bystander = s.dial(usualAddress, nil).agree().greet(s.account("b"), nil)
		}
		w.conns, input = nil, bytes.ReplaceAll(input, []byte(self), []byte(d.Account))
		c := s.dial(usualAddress, nil)
		defer func() { _ = c.conn.Close() }()
		w.check(c.conn.SetDeadline(time.Now().Add(time.Minute)))
		if stage %= stages; stage >= agreed {
			c.agree()
		}
		if stage == subscribed {
			c.greet(d, nil).subscribe("account/" + d.Account + "/broadcast")
		}
		if raw {
			c.listen().write(input)
		} else {
			go c.write(frame(ws.OpBinary, true, input))
			if e := c.answer(); e == nil && len(input) <= 128<<10 || e.GetRError().GetCode() == qr.ErrorCode_INTERNAL {
				t.Fatalf("the answer is %v", e)
			}
		}
		bystander.ok(&qr.TRoster{})
	})
}
