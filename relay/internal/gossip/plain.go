//go:build !js

package gossip

import (
	"encoding/binary"
	"errors"
	"io"

	pb "github.com/libp2p/go-libp2p-pubsub/pb"
	"google.golang.org/protobuf/proto"

	"idrelay/chain"
	"idrelay/relay/internal/envelope"
)

// Plain wraps the stream to a member of a group who cannot read packed envelopes.
// The router sends every neighbour the same message, so this is where they can differ.
func Plain(group chain.ID, stream io.ReadWriter) io.ReadWriter { return plainStream{stream, group} }

type plainStream struct {
	io.ReadWriter
	group chain.ID
}

// Write takes one whole RPC, which is how the router writes.
func (s plainStream) Write(p []byte) (int, error) {
	size, start := binary.Uvarint(p)
	if start <= 0 || size != uint64(len(p)-start) {
		return 0, errors.New("the router wrote part of an RPC")
	}
	var rpc pb.RPC
	if err := proto.Unmarshal(p[start:], &rpc); err != nil {
		return 0, err
	}
	for _, m := range rpc.Publish {
		m.Data = envelope.Plain(s.group, m.Data)
	}
	plain, err := proto.MarshalOptions{}.MarshalAppend(binary.AppendUvarint(nil, uint64(proto.Size(&rpc))), &rpc)
	if err == nil {
		_, err = s.ReadWriter.Write(plain)
	}
	if err != nil {
		return 0, err
	}
	return len(p), nil
}
