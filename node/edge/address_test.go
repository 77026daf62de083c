package edge_test

import (
	"fmt"
	"net/http"
	"testing"

	qr "idrelay/node/edge/internal/quickring"
)

func TestEveryFormOfAProxysAddressTellsClientsApart(t *testing.T) {
	simulate(t, func(w *world) {
		s := w.site(func(s *site) { s.options.AddressHeader = " X-Client:\r" })
		sixthIsNew := func(format string) bool {
			d := s.account("a")
			var e *qr.Envelope
			for i := range 6 {
				e = s.dial(usualAddress, http.Header{"X-Client": {"203.0.113.1", fmt.Sprintf(format, i+1)}}).agree().ask(hello(d, nil))
			}
			return e.GetRError().GetCode() == qr.ErrorCode_TEMPORARILY_UNAVAILABLE
		}
		for format, distinct := range map[string]bool{
			"192.0.2.%d:51000": true, "[2001:db8:%d::1]": true, "[2001:db8:%d::1]:51000": true, "2001:db8:%d::1": true,
			"[::ffff:192.0.2.%d]": true, `"192.0.2.%d"`: true, "203.0.113.2,192.0.2.%d:1": true,
			"for=192.0.2.%d": true, `proto=https; For="[2001:db8:%d::1]:_hidden";by=203.0.113.3`: true,
			"192.0.2.1:5100%d": false, "[2001:db8::%d]": false, `host="x;for=192.0.2.%d";for=203.0.113.4`: false,
		} {
			w.equal(format, sixthIsNew(format), distinct)
		}
		w.equal("unknown addresses", s.drops("edge_address_unknown"), 0)
		w.equal("no address", sixthIsNew("for=_hidden%d"), false)
		s.dial(usualAddress, nil)
		w.equal("unknown addresses", s.drops("edge_address_unknown"), 7)
	})
}
