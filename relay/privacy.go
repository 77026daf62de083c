package relay

import (
	"context"
	"errors"
	"fmt"

	ma "github.com/multiformats/go-multiaddr"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/relay/internal/p2p"
	"idrelay/relay/internal/ticket"
)

// offerPrivate is in the note of a member in privacy mode, and holds its relay's key.
const offerPrivate = "private"

// A consent answers a private node, which asks before it uses a connection for anything else.
type consent struct {
	Serves bool `cbor:"1,keyasint,omitempty"`
	// Member says whether the relay is in the group that the preface named.
	Member bool `cbor:"2,keyasint,omitempty"`
}

var (
	errNoConsent   = errors.New("the privacy relay has not agreed to be one; run it with [Config.ServePrivacyRelay]")
	errRelayAbsent = errors.New("the privacy relay is not in that group, and this node talks to nobody else; have the relay join first")
	errPrivate     = errors.New("this node talks only to its privacy relay")
)

// CheckPrivacyRelay reports why an address cannot be a privacy relay's, if it cannot.
func CheckPrivacyRelay(address string) error {
	_, err := p2p.ParsePin(address)
	return err
}

func (h *Host) serveConsent(g *Group, s *Stream) error {
	serves := h.config.ServePrivacyRelay
	return s.Send(consent{Serves: serves, Member: serves && g != nil && g.may(group.Carry, h.self)})
}

// dial connects to a peer on behalf of a group. A private host fails closed.
func (h *Host) dial(ctx context.Context, tag chain.ID, peer chain.Key, addrs []ma.Multiaddr) (p2p.Conn, error) {
	if h.pin == nil {
		return h.p2p.Dial(ctx, peer, addrs)
	}
	if peer != h.pin.Key {
		return nil, errPrivate
	}
	conn, answer, err := h.askConsent(ctx, tag)
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.privacyFault = err; err != nil {
		return nil, err
	}
	if h.consented = conn; !answer.Member {
		return nil, errRelayAbsent
	}
	return conn, nil
}

func (h *Host) askConsent(ctx context.Context, tag chain.ID) (conn p2p.Conn, answer consent, err error) {
	var s *Stream
	if conn, err = h.p2p.Dial(ctx, h.pin.Key, []ma.Multiaddr{h.pin.Addr}); err == nil {
		s, err = h.open(ctx, conn, preface{Tag: tag, Service: servicePrivacy})
	}
	if err == nil {
		err = s.Receive(&answer, maxPreface)
		h.closeIfSilent(conn, err)
		_ = s.Close()
	}
	switch {
	case errors.Is(err, p2p.ErrOtherNode):
		err = fmt.Errorf("%w at the privacy relay's address, %s, so this node is offline", err, h.pin.Addr)
	case err != nil:
		err = fmt.Errorf("the privacy relay at %s does not answer, so this node is offline", h.pin.Addr)
	case !answer.Serves:
		_, err = conn.Close(), errNoConsent
	}
	return conn, answer, err
}

// heeds reports whether streams on a connection may be served.
func (h *Host) heeds(conn p2p.Conn) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.pin == nil || conn == h.consented
}

// PrivacyFault returns why a private host could not use its relay when it last tried, or nil.
func (h *Host) PrivacyFault() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.privacyFault
}

// PrivacyRelay returns the member through which the host talks, if it is private.
func (h *Host) PrivacyRelay() (relay chain.Key, private bool) {
	if h.pin == nil {
		return relay, false
	}
	return h.pin.Key, true
}

// pinnedContacts is all that a private host dials to join, and all that its tickets name.
func (h *Host) pinnedContacts() []ticket.Contact {
	return []ticket.Contact{{Member: h.pin.Key, Addrs: [][]byte{h.pin.Addr.Bytes()}}}
}

// PrivateMembers returns each member that is known to be in privacy mode, and its relay.
func (g *Group) PrivateMembers() map[chain.Key]chain.Key {
	relays := map[chain.Key]chain.Key{}
	for member, relay := range g.topology.offersOf(offerPrivate) {
		if len(relay) == len(member) {
			relays[member] = chain.Key(relay)
		}
	}
	return relays
}
