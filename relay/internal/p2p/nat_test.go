//go:build !js

package p2p

import (
	"testing"

	ma "github.com/multiformats/go-multiaddr"

	"idrelay/chain"
)

func TestCircuitsJoinOnlyMembers(t *testing.T) {
	signers := []*chain.Signer{chain.GenerateSigner(), chain.GenerateSigner(), chain.GenerateSigner(), chain.GenerateSigner()}
	through, outsiderKey := signers[0].Key(), signers[3].Key()
	var hosts []*Host
	for i, signer := range signers {
		// Only the relay knows who is a member, so that every refusal is its own.
		h, err := New(Options{Signer: signer, Listen: []string{"127.0.0.1:0"}, Together: func(a, b chain.Key) bool {
			return i > 0 || a != outsiderKey && b != outsiderKey
		}})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = h.Close() })
		if hosts = append(hosts, h); i == 0 {
			err = h.ServeCircuits()
		} else {
			_, err = h.Dial(t.Context(), through, hosts[0].Advertised())
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	called, caller, outsider := hosts[1], hosts[2], hosts[3]
	if err := called.Reserve(t.Context(), through); err != nil {
		t.Fatal(err)
	}
	if outsider.Reserve(t.Context(), through) == nil {
		t.Error("an outsider reserved a circuit")
	}
	if _, err := outsider.Circuit(t.Context(), through, signers[1].Key()); err == nil {
		t.Error("an outsider reached a member")
	}
	if _, err := caller.Circuit(t.Context(), through, signers[1].Key()); err != nil {
		t.Error(err)
	}
}

// AutoNAT tests only what libp2p takes for a listener's own addresses.
func TestAnAnnouncedAddressIsEachListenersMapping(t *testing.T) {
	announced, err := parseEndpoints([]string{"bridge.invalid:1", "192.0.2.7:9000"})
	if err != nil {
		t.Fatal(err)
	}
	for listener, want := range map[string]string{
		"/ip4/0.0.0.0/udp/7420/quic-v1": "/ip4/192.0.2.7/udp/9000/quic-v1",
		"/ip4/10.0.0.2/tcp/7420":        "/ip4/192.0.2.7/tcp/9000",
		"/ip4/127.0.0.1/tcp/7420":       "",
		"/ip6/::/tcp/7420":              "",
		"/p2p-circuit":                  "",
	} {
		if got := newPortMapper(announced).GetMapping(ma.StringCast(listener)).String(); got != want {
			t.Errorf("%s is mapped to %q, want %q", listener, got, want)
		}
	}
}
