//go:build !js

package p2p

import (
	"testing"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/pb"
	"github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/proto"
	"github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/util"

	"idrelay/chain"
)

func TestAReservationStandsWhateverTheBridgesClockSays(t *testing.T) {
	start := func(signer *chain.Signer) *Host {
		h, err := New(Options{Signer: signer, Listen: []string{"127.0.0.1:0"}, Together: func(_, _ chain.Key) bool { return true }})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = h.Close() })
		return h
	}
	signer := chain.GenerateSigner()
	bridge, member := start(signer), start(chain.GenerateSigner())
	bridge.SetStreamHandler(proto.ProtoIDv2Hop, func(s network.Stream) {
		defer func() { _ = s.Close() }()
		var request pb.HopMessage
		if util.NewDelimitedReader(s, maxHopMessage).ReadMsg(&request) == nil && request.GetType() == pb.HopMessage_RESERVE {
			_ = util.NewDelimitedWriter(s).WriteMsg(&pb.HopMessage{
				Type: pb.HopMessage_STATUS.Enum(), Status: pb.Status_OK.Enum(),
				Reservation: &pb.Reservation{Expire: new(uint64(time.Now().Add(-time.Hour).Unix()))},
			})
		}
	})
	if _, err := member.Dial(t.Context(), signer.Key(), bridge.Advertised()); err != nil {
		t.Fatal(err)
	}
	if err := member.Reserve(t.Context(), signer.Key()); err != nil {
		t.Fatal(err)
	}
}
