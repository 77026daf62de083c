package relay

import (
	"context"
	"fmt"
	"time"

	"idrelay/chain"
	"idrelay/chain/group"
)

// Ping returns the round trip to a member, and the bridges that it crossed.
func (g *Group) Ping(ctx context.Context, member chain.Key) (rtt time.Duration, via []chain.Key, err error) {
	s, err := g.DialFor(ctx, member, servicePing, group.Carry)
	if err != nil {
		return 0, nil, err
	}
	defer func() { _ = s.Close() }()
	s.SetIdleTimeout(handshakeTime)
	for range 2 { // the first also sets the stream up
		began := time.Now()
		if err = s.WriteMessage(nil); err == nil {
			_, err = s.ReadMessage(nil, 0)
		}
		if rtt = time.Since(began); err != nil {
			return 0, nil, fmt.Errorf("the member did not answer: %w", err)
		}
	}
	return rtt, s.Via, nil
}

func servePing(s *Stream) (err error) {
	s.SetIdleTimeout(handshakeTime)
	for range 2 {
		if _, err = s.ReadMessage(nil, 0); err == nil {
			err = s.WriteMessage(nil)
		}
	}
	return err
}
