package node

import (
	"context"
	"time"

	"idrelay/chain/group"
)

// A Pong is the outcome of a ping.
type Pong struct {
	RoundTrip time.Duration
	Path      Path
	// Via holds the bridges that it crossed, nearest first.
	Via []MemberID
}

// Ping measures the round trip to a member, on the path that a stream would take.
func (g *Group) Ping(ctx context.Context, member MemberID) (Pong, error) {
	if err := g.allowed(group.Carry); err != nil {
		return Pong{}, err
	}
	rtt, via, err := g.mesh.Ping(ctx, member)
	return Pong{RoundTrip: rtt, Path: pathOf(via, err == nil), Via: via}, err
}
