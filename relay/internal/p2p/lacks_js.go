//nolint:revive // each has its comment where a machine's host has it
package p2p

// A browser has no address, no UDP and no privacy mode. This is what a machine's host would answer in that plight.

import (
	"context"
	"errors"
	"net"

	ma "github.com/multiformats/go-multiaddr"

	"idrelay/chain"
)

type Pin struct {
	Key  chain.Key
	Addr ma.Multiaddr
}

type Datagrams interface {
	ReceiveDatagram(context.Context) ([]byte, error)
	SendDatagram([]byte) error
}

var errBrowser = errors.New("a browser cannot do that")

func ParsePin(string) (*Pin, error) { return nil, errBrowser }
func Dialled(Conn) bool             { return true }
func DatagramsOf(Conn) Datagrams    { return nil }

func (*Host) Accept(net.Conn)                                             {}
func (*Host) Advertised() []ma.Multiaddr                                  { return nil }
func (*Host) Public() bool                                                { return false }
func (*Host) Reachability() (reached, failed []ma.Multiaddr)              { return nil, nil }
func (*Host) Mapping() Mapping                                            { return Mapping{} }
func (*Host) Discover(func(chain.Key, []ma.Multiaddr)) error              { return errBrowser }
func (*Host) CanPunch() bool                                              { return false }
func (*Host) AwaitPunching(context.Context) error                         { return errBrowser }
func (*Host) ServeCircuits() error                                        { return errBrowser }
func (*Host) Reserve(context.Context, chain.Key) error                    { return errBrowser }
func (*Host) Circuit(context.Context, chain.Key, chain.Key) (Conn, error) { return nil, errBrowser }
func (*Host) RoomForLink(chain.Key) (release func(), ok bool)             { return func() {}, true }
