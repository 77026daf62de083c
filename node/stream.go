package node

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"idrelay/chain/group"
	"idrelay/node/internal/names"
	"idrelay/relay"
)

const appService = "app/"

// A Stream carries messages of up to 16 MiB to one member and back, privately,
// whether or not it crosses bridges. Keep reading it: a bridge ends a stream
// whose reader has stopped.
type Stream struct {
	stream *relay.Stream
}

// Dial opens a stream to a service that a member has given to Handle. The
// stream ends with ctx, or when either end stops being a member. In an encrypted
// group both must be readers, and no bridge learns the service.
func (g *Group) Dial(ctx context.Context, member MemberID, service string) (Stream, error) {
	if g.Encrypted() && needsToUse(service) == group.Read {
		if err := g.bothRead(member); err != nil {
			return Stream{}, err
		}
	}
	stream, err := g.mesh.DialFor(ctx, member, appService+service, needsToUse(service))
	return Stream{stream}, err
}

func (g *Group) bothRead(other MemberID) error {
	state := g.state()
	if t := state.Member(other); t != nil && !state.May(other, group.Read) {
		return cmp.Or(g.allowed(group.Read), fmt.Errorf("%w: %q has the role %s, and only readers get streams", ErrNotAllowed, t.Name, t.Role))
	}
	return g.allowed(group.Read)
}

func needsToUse(service string) group.Capability {
	if service == names.EdgePresence || service == names.EdgeValues {
		return group.Carry
	}
	return group.Read
}

// Handle serves members' streams to a service, each in its own goroutine, until
// the handler is set to nil. A stream is closed when its handler returns.
// The services "edge-presence" and "edge-values" are package edge's, and the only ones that are open to bridges.
func (g *Group) Handle(service string, handler func(Stream)) {
	if handler == nil {
		g.mesh.Serve(appService+service, needsToUse(service), nil)
		return
	}
	g.mesh.Serve(appService+service, needsToUse(service), func(stream *relay.Stream) error {
		handler(Stream{stream})
		return nil
	})
}

// Peer returns the member at the other end.
func (s Stream) Peer() MemberID { return s.stream.Peer }

// Send writes one message.
func (s Stream) Send(message []byte) error { return s.stream.WriteMessage(message) }

// Receive reads one message, and refuses one of more than limit bytes.
func (s Stream) Receive(limit int) ([]byte, error) { return s.stream.ReadMessage(nil, limit) }

// SetIdleTimeout makes each later Send or Receive fail if it makes no progress for d.
func (s Stream) SetIdleTimeout(d time.Duration) { s.stream.SetIdleTimeout(d) }

// Close ends the stream once what was sent has been delivered.
func (s Stream) Close() error { return s.stream.Close() }
