package media

import (
	"context"
	"time"

	"idrelay/chain"
	"idrelay/chain/group"
)

// A service is a kind of stream, and what both of its ends must be allowed.
type service struct {
	name  string
	needs group.Capability
}

var (
	// Packets are encrypted, so whoever forwards them need not be able to read.
	serviceLeg = service{"call-leg", group.Carry}
	// Each stream of keys also needs what its call does.
	serviceKeys = service{"call-keys", group.Read}
)

// A mesh is all that calls need of a group.
type mesh interface {
	topology
	// serve has handler take each stream to a service. The stream is closed when it returns.
	serve(s service, handler func(peer chain.Key, s stream) error)
	dial(ctx context.Context, member chain.Key, s service) (stream, error)
	may(member chain.Key, c group.Capability) bool
	// state is the same pointer for as long as may gives the same answers.
	state() *group.State
	// encrypted says whether names are for readers only. conceal then encrypts for a circle of those, and reveal opens what a member concealed.
	encrypted() bool
	conceal(ctx context.Context, c chain.Circle, content []byte) ([]byte, error)
	reveal(member chain.Key, concealed []byte) (chain.Circle, []byte, error)

	// OfferWith puts a name and a value in this node's reach note, and EachOffer visits everyone's that begin with prefix.
	OfferWith(name string, value []byte) (withdraw func(), err error)
	EachOffer(prefix string, visit func(member chain.Key, name string, value []byte))
	// Prefer asks for direct links to some members, in place of those last asked for with the same purpose.
	Prefer(purpose string, members []chain.Key)
	// Ended says why this node's stay in the group is over, if it is.
	Ended() string
}

// A topology says who is linked with whom, as far as the reach notes tell.
type topology interface {
	// Routes holds the bridges on the way to each member that is online.
	Routes() map[chain.Key][]chain.Key
	Links() [][2]chain.Key
	// PrivateMembers holds the relay of each member in privacy mode, and PublicMembers those that anyone can dial.
	PrivateMembers() map[chain.Key]chain.Key
	PublicMembers() map[chain.Key]bool
	// Changed returns a channel that is closed at the next change to any of these, to the offers, or to who reads what.
	Changed() <-chan struct{}
}

// A stream carries messages to one member, privately. On a direct QUIC link, datagrams can go beside it.
type stream interface {
	ReadMessage(buf []byte, limit int) ([]byte, error)
	WriteMessage(message []byte) error
	// Send and Receive are the same for a value in CBOR.
	Send(value any) error
	Receive(value any, limit int) error
	// SetIdleTimeout limits how long a read or a write may make no progress, and SetWriteTimeout only a write.
	SetIdleTimeout(time.Duration)
	SetWriteTimeout(time.Duration)
	// Abort makes reads and writes fail, those under way too.
	Abort()
	Close() error

	// require has a stream that is being served last only while both ends have one more capability.
	require(group.Capability) error
	// receiveDatagrams returns the lane that the peer is to send them to, or 0 if the stream's path has none.
	receiveDatagrams(take func(packet []byte)) (lane uint32)
	// DatagramSender returns a function that reports false for a packet that must go as a message instead.
	DatagramSender(lane uint32) func(packet []byte) (sent bool)
	// bridged reports whether the stream crosses any bridges, and distrust has later streams avoid those.
	bridged() bool
	distrust()
}
