package edge_test

import (
	"bytes"
	"crypto/ed25519"
	"slices"
	"testing"

	qr "idrelay/node/edge/internal/quickring"
)

func (s *site) challenged() (*client, *qr.RVersion) {
	c := s.dial(usualAddress, nil).listen()
	return c, c.ok(&qr.TVersion{Version: "quickring.v1"}).GetRVersion()
}

func signedHello(d device, challenge []byte) *qr.THello {
	t := hello(d, nil)
	t.DeviceKeySignature = ed25519.Sign(d.key, slices.Concat(challenge, []byte(d.Account+d.Device)))
	return t
}

func TestAHellosSignatureIsOnlyCountedUnlessTheEdgeChecksIt(t *testing.T) {
	simulate(t, func(w *world) {
		lenient := w.site(func(s *site) { s.options.Version = "1.2.3+abcdef0" })
		d := lenient.account("a")
		c, first := lenient.challenged()
		w.equal("the version", []any{first.ServerVersion, len(first.HelloChallenge)}, []any{"1.2.3+abcdef0", 32})
		c.ok(signedHello(d, first.HelloChallenge))
		w.equal("wrong signatures", lenient.drops("edge_hello_signature"), 0)
		c, second := lenient.challenged()
		w.equal("a challenge comes twice", bytes.Equal(first.HelloChallenge, second.HelloChallenge), false)
		c.ok(signedHello(d, first.HelloChallenge))
		w.equal("wrong signatures", lenient.drops("edge_hello_signature"), 1)

		strict := w.site(func(s *site) { s.options.CheckSignatures = true })
		d = strict.account("a")
		strict.login(d)
		c, version := strict.challenged()
		c.ok(signedHello(d, version.HelloChallenge))
		strict.stranger().expelled(signedHello(d, version.HelloChallenge), qr.ErrorCode_AUTH_INVALID)
		c, version = strict.challenged()
		d.Token += "0"
		c.expelled(signedHello(d, version.HelloChallenge), qr.ErrorCode_AUTH_INVALID)
	})
}
