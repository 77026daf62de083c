package relay

import (
	"slices"
	"testing"

	"github.com/libp2p/go-libp2p/core/event"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/proto"
)

// Beginning to serve circuits waits until libp2p has finished announcing a connection.
// Whatever that announcement needs must be free meanwhile.
func TestAConnectionMayArriveWhileCircuitsBegin(t *testing.T) {
	// The name makes the host public. Nobody looks it up: the caller gets the loopback address alone.
	public := start(t, "public", true, func(c *Config) { c.Announce = []string{"bridge.example.org:7420"} })
	caller := start(t, "caller", false)
	protocols, err := public.h.p2p.EventBus().Subscribe(new(event.EvtLocalProtocolsUpdated))
	check(t, err)
	defer func() { _ = protocols.Close() }()

	arrived, begun, done := make(chan struct{}), make(chan struct{}), make(chan struct{})
	public.h.p2p.Network().Notify(&network.NotifyBundle{ConnectedF: func(_ network.Network, conn network.Conn) {
		close(arrived)
		<-begun
		public.h.p2p.Hold(conn)()
		public.dialler.connected(caller.key())
		close(done)
	}})
	_, err = caller.h.p2p.Dial(t.Context(), public.key(), public.h.p2p.Network().ListenAddresses())
	check(t, err)
	<-arrived
	public.found()
	for !slices.Contains(public.h.p2p.Mux().Protocols(), proto.ProtoIDv2Hop) {
		<-protocols.Out()
	}
	close(begun)
	<-done
	public.await("the offer of circuits", func() bool { return public.PublicMembers()[public.key()] })
}
