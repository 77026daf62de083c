//go:build !js

package p2p

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"

	"github.com/libp2p/go-libp2p/core/event"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/p2p/security/noise"
	"github.com/quic-go/quic-go"

	"idrelay/chain"
)

type (
	// A Conn is a connection to a peer that has proved its key.
	Conn = network.Conn
	// A Stream is one of a connection's.
	Stream = network.Stream
	// Datagrams is the QUIC connection beneath a Conn.
	Datagrams = *quic.Conn
)

// PeerOf returns who is at the other end.
func PeerOf(c Conn) chain.Key {
	key, _ := chain.KeyOf(c.RemotePeer())
	return key
}

// Dialled reports whether this host made a connection.
func Dialled(c Conn) bool { return c.Stat().Direction == network.DirOutbound }

// DatagramsOf returns nil for a connection that carries none.
func DatagramsOf(c Conn) (q Datagrams) {
	if c == nil || !c.As(&q) || !q.ConnectionState().SupportsDatagrams.Remote {
		return nil
	}
	return q
}

// Open starts a stream. Its caller has yet to name the protocol on it.
func Open(ctx context.Context, c Conn) (Stream, error) {
	s, err := c.NewStream(ctx)
	if err != nil {
		return nil, err
	}
	if err := s.SetProtocol(ProtocolID); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Serve sets the handlers. Moved is called only by watch, which runs until its context ends.
func (h *Host) Serve(handlers Handlers) (watch func(context.Context), _ error) {
	moves, err := h.EventBus().Subscribe([]any{new(event.EvtLocalAddressesUpdated), new(event.EvtHostReachableAddrsChanged)})
	if err != nil {
		return nil, err
	}
	h.Network().Notify(&network.NotifyBundle{ConnectedF: func(_ network.Network, c Conn) { handlers.Connected(c) }})
	h.SetStreamHandler(ProtocolID, func(s Stream) { handlers.Stream(s.Conn(), s) })
	return func(ctx context.Context) {
		defer func() { _ = moves.Close() }()
		for {
			select {
			case <-moves.Out():
				handlers.Moved()
			case <-ctx.Done():
				return
			}
		}
	}, nil
}

// Secure runs Noise on a stream that others carry, pinned to both identities and a prologue.
func (h *Host) Secure(ctx context.Context, stream net.Conn, prologue []byte, other chain.Key, initiator bool) (io.ReadWriter, error) {
	transport, err := h.noise.WithSessionOptions(noise.Prologue(prologue))
	if err != nil {
		return nil, err
	} else if initiator {
		return transport.SecureOutbound(ctx, stream, other.PeerID())
	}
	return transport.SecureInbound(ctx, stream, other.PeerID())
}

// Locate returns the node at an address that the user has given.
func (h *Host) Locate(_ context.Context, address string) (*Pin, error) {
	pin, err := ParsePin(address)
	if err != nil {
		return nil, fmt.Errorf("%q is not a node's address; copy one that ends in /p2p/ID from [Node.Status] there", address)
	}
	return pin, nil
}
