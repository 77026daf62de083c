package edge_test

import (
	"bytes"
	"testing"

	"github.com/gobwas/ws"
	"google.golang.org/protobuf/proto"

	qr "idrelay/node/edge/internal/quickring"
)

// FuzzInput sends bytes as an envelope and as raw frames, at each stage of a
// session. An envelope gets one answer, and another client goes on being served.
func FuzzInput(f *testing.F) {
	// This stands for the account's ID, which differs in each run.
	const self = "00000000000000000000000000000000"
	const feed = "account/" + self + "/feed"
	for _, body := range []proto.Message{
		&qr.TVersion{Version: "quickring.v1"}, hello(device{}, make([]byte, 40)), postAs("id", feed, "text"),
		&qr.TSubscribe{Topic: feed, SinceMs: new(int64(1 << 40))}, &qr.TCatchUp{SubscriptionId: "s1", SinceMs: 1<<63 - 1}, claim("id", newKey),
	} {
		f.Add(wrap(1, body))
	}
	f.Add(append(frame(ws.OpPing, true, []byte("?")), frame(ws.OpBinary, false, []byte{8})...))
	f.Fuzz(func(t *testing.T, input []byte) {
		inWorld(t, func(w *world) {
			s := w.site(unlimited)
			d := s.account("a")
			input := bytes.ReplaceAll(input, []byte(self), []byte(d.Account))
			bystander := s.login(d)
			for _, open := range []func() *client{
				func() *client { return s.dial(usualAddress, nil).listen() },
				s.stranger,
				func() *client { c := s.login(d); c.subscribe(d.feed()); return c },
			} {
				c := open()
				c.write(frame(ws.OpBinary, true, input))
				if e := c.answer(); e == nil && len(input) <= 128<<10 || e.GetRError().GetCode() == qr.ErrorCode_INTERNAL {
					w.Fatalf("the answer is %v", e)
				}
				c.closed()
				c = open()
				c.write(input)
				c.hangUp()
			}
			bystander.publish(d.feed(), "")
		})
	})
}
