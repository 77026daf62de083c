//go:build !js

package p2p

import (
	"bytes"
	"crypto/rand"
	"io"
	"net"
	"testing"

	"github.com/multiformats/go-multistream"

	"idrelay/chain"
	"idrelay/relay/internal/leaf"
)

// socketTo stands for a browser's WebSocket.
func socketTo(t *testing.T, h *Host) net.Conn {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	near, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	far, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = near.Close() })
	h.Accept(far)
	return near
}

func TestABrowsersHandshakeIsLibp2ps(t *testing.T) {
	bridge, browser := chain.GenerateSigner(), chain.GenerateSigner()
	h, err := New(Options{Signer: bridge, Browsers: true, Listen: []string{"127.0.0.1:0"}, Together: func(_, _ chain.Key) bool { return true }})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = h.Close() }()
	_, err = h.Serve(Handlers{Connected: func(Conn) {}, Moved: func() {}, Stream: func(c Conn, s Stream) {
		if PeerOf(c) == browser.Key() {
			_, _ = io.Copy(s, s)
		}
		_ = s.Close()
	}})
	if err != nil {
		t.Fatal(err)
	}
	if _, _, err := leaf.Connect(t.Context(), socketTo(t, h), browser, new(browser.Key())); err == nil {
		t.Error("the wrong key was taken for the one expected")
	}
	session, _, err := leaf.Connect(t.Context(), socketTo(t, h), browser, new(bridge.Key()))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = session.Close() }()
	s, err := session.OpenStream(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	named, sent := multistream.NewMSSelect(s, ProtocolID), make([]byte, 3<<20)
	rand.Read(sent)
	go func() { _, _ = named.Write(sent); _ = s.CloseWrite() }()
	if echoed, err := io.ReadAll(named); err != nil || !bytes.Equal(echoed, sent) {
		t.Errorf("%d bytes came back: %v", len(echoed), err)
	}
}
