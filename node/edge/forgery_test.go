package edge_test

import (
	"crypto/rand"
	"errors"
	"testing"
	"time"

	"idrelay/chain"
	"idrelay/node"
	qr "idrelay/node/edge/internal/quickring"
)

// fields is an event's payload, by the numbers in docs/edge.md, which these tests thereby pin.
type fields map[int]any

func (s *site) record(kind string, f fields) {
	must(s.group().Publish(s.w.Context(), node.Message{Channel: "edge", Kind: "edge.account." + kind, Payload: chain.Encode(f)}))
}

// mint writes a token for a device, whether or not this node may.
func (s *site) mint(d device) device {
	secret := rand.Text()
	s.record("token", fields{1: d.Account, 3: d.Device, 7: chain.Domain("edge-token").Hash(chain.Encode([]string{d.Device, secret}))})
	d.Token = d.Account + "." + secret
	return d
}

// speakAs writes a publish, whether or not this node may.
func (s *site) speakAs(d device, topic, text string) {
	payload := chain.Encode(fields{1: []byte(rand.Text()[:16]), 2: d.Account, 3: d.Device, 4: topic, 7: []byte(text)})
	must(s.group().Publish(s.w.Context(), node.Message{Channel: "edge", Kind: "edge.publish", Payload: payload, Expires: time.Now().Add(week)}))
}

func TestOnlyAHostSpeaksForAnAccount(t *testing.T) {
	simulate(t, func(w *world) {
		home, host, outsider := w.bridged()
		d, own := home.account("a", host), outsider.account("b")
		c := home.login(d)
		since := c.subscribe(d.feed()).ServerTimeMs
		c.subscribe(dm(d, own))

		_, err := outsider.IssueToken(w.Context(), "a", "first", time.Time{})
		w.equal("issuing is not allowed", errors.Is(err, node.ErrNotAllowed), true)
		outsider.record("host-add", fields{1: d.Account, 10: outsider.Node.ID()})
		host.record("host-add", fields{1: d.Account, 10: outsider.Node.ID()}) // only the creator names hosts
		outsider.record("contact", fields{1: d.Account, 9: own.Account})
		outsider.record("revoke", fields{1: d.Account, 3: d.Device})
		forged, honest := outsider.mint(d), host.mint(d)
		outsider.speakAs(d, d.feed(), "as the account")
		outsider.speakAs(own, d.feed(), "on its topic")
		outsider.speakAs(own, dm(d, own), "not accepted")
		host.speakAs(d, d.feed(), "from a host")
		w.settle()

		for _, s := range w.sites {
			s.stranger().expelled(hello(forged, nil), qr.ErrorCode_AUTH_INVALID)
			w.equal("messages for an app", len(s.messages(0)), 1)
		}
		c.hears("from a host")
		w.equal("caught up", home.login(honest).missed(d.feed(), since), []string{"from a host"})
	})
}

func TestARemovedHostCountsOnlyWithinItsCut(t *testing.T) {
	simulate(t, func(w *world) {
		home, _, former := w.bridged()
		d := home.account("a", former)
		since, there := time.Now().UnixMilli(), former.login(d)
		there.publish(d.feed(), "within")
		early := former.mint(d)
		w.settle()

		w.cutOff(former)
		must(home.SetHost(w.Context(), "a", former.config.Name, false))
		former.skew.Store(int64(-time.Hour)) // backdating does not help
		there.publish(d.feed(), "beyond")
		late := former.mint(d)
		w.settle()

		w.equal("closed on the former host", there.closed(), true)
		former.stranger().expelled(hello(d, nil), qr.ErrorCode_AUTH_INVALID)
		home.stranger().expelled(hello(late, nil), qr.ErrorCode_AUTH_INVALID)
		w.equal("caught up", home.login(early).missed(d.feed(), since), []string{"within"})
		w.equal("messages on the former host", len(former.messages(0)), 1)
	})
}
