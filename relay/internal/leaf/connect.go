// Package leaf is a browser's end of a libp2p connection: Noise and yamux, over a WebSocket.
//
// It uses the libraries that go-libp2p uses for those. go-libp2p itself would more than fill the page's download.
package leaf

import (
	"context"
	"errors"
	"io"
	"net"
	"time"

	"github.com/libp2p/go-yamux/v5"
	"github.com/multiformats/go-multistream"

	"idrelay/chain"
)

// Connect proves this host's key to a peer, and has the peer prove its own, which must be wanted if that is set. It closes a socket that fails.
func Connect(ctx context.Context, socket net.Conn, signer *chain.Signer, wanted *chain.Key) (*yamux.Session, chain.Key, error) {
	secured, peer, err := Secure(ctx, naming(socket, "/noise"), Terms{Signer: signer, Peer: wanted, Initiator: true})
	if err != nil {
		return nil, peer, errors.Join(err, socket.Close())
	}
	config := yamux.DefaultConfig()
	config.LogOutput, config.EnableKeepAlive, config.ReadBufSize = io.Discard, false, 0 // links have heartbeats
	config.MaxStreamWindowSize, config.MaxMessageSize, config.MaxIncomingStreams = 2<<20, 16<<10, 256
	config.ConnectionWriteTimeout = 2 * time.Minute
	session, err := yamux.Client(naming(secured, "/yamux/1.0.0"), config, nil)
	return session, peer, err
}

// named sends the name of its protocol with its first bytes, which saves a round trip.
type named struct {
	net.Conn
	lazy io.ReadWriter
}

func naming(conn net.Conn, protocol string) net.Conn {
	return named{conn, multistream.NewMSSelect(conn, protocol)}
}

func (n named) Read(p []byte) (int, error)  { return n.lazy.Read(p) }
func (n named) Write(p []byte) (int, error) { return n.lazy.Write(p) }
