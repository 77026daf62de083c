//go:build !js

package p2p

import (
	"context"
	"fmt"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/pb"
	"github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/proto"
	"github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/util"

	"idrelay/chain"
)

const maxHopMessage = 4 << 10

// Reserve lets others reach the host through a circuit relay that it is connected to.
//
// libp2p's own client holds the relay's date of expiry against this machine's clock.
// A reservation is used at once and never renewed, so only the relay's yes matters.
func (h *Host) Reserve(ctx context.Context, through chain.Key) error {
	s, err := h.NewStream(network.WithNoDial(ctx, "reserve"), through.PeerID(), proto.ProtoIDv2Hop)
	if err != nil {
		return err
	}
	defer func() { _ = s.Close() }()
	defer context.AfterFunc(ctx, func() { _ = s.Reset() })()
	if err := util.NewDelimitedWriter(s).WriteMsg(&pb.HopMessage{Type: pb.HopMessage_RESERVE.Enum()}); err != nil {
		return err
	}
	reader := util.NewDelimitedReader(s, maxHopMessage)
	defer reader.Close()
	var answer pb.HopMessage
	if err := reader.ReadMsg(&answer); err != nil {
		return err
	}
	if answer.GetType() != pb.HopMessage_STATUS || answer.GetStatus() != pb.Status_OK {
		return fmt.Errorf("the bridge refused a circuit: %s", answer.GetStatus())
	}
	return nil
}
