package media

import (
	"context"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/relay"
)

// This is the only file that knows package relay.

// NewSwitch serves a group's calls until Close. dropped hears of each packet that is lost, and why.
func NewSwitch(g *relay.Group, self chain.Key, dropped func(reason string)) *Switch {
	return newSwitch(relayMesh{g}, self, dropped)
}

type relayMesh struct{ *relay.Group }

func (m relayMesh) serve(s service, handler func(chain.Key, stream) error) {
	m.Serve(s.name, s.needs, func(opened *relay.Stream) error { return handler(opened.Peer, relayStream{opened, m.Group}) })
}

func (m relayMesh) dial(ctx context.Context, member chain.Key, s service) (stream, error) {
	opened, err := m.DialFor(ctx, member, s.name, s.needs)
	if err != nil {
		return nil, err
	}
	return relayStream{opened, m.Group}, nil
}

func (m relayMesh) may(member chain.Key, c group.Capability) bool {
	return m.state().May(member, c)
}

func (m relayMesh) state() *group.State { return m.Log().View().State() }
func (m relayMesh) encrypted() bool     { return m.state().Rules() == group.Encrypted }

func (m relayMesh) conceal(ctx context.Context, c chain.Circle, content []byte) ([]byte, error) {
	return m.Log().SealNotice(ctx, c, content, m.AwaitFirstWrite)
}

func (m relayMesh) reveal(member chain.Key, concealed []byte) (c chain.Circle, content []byte, err error) {
	if c, err = m.Log().NoticeCircle(concealed); err == nil {
		content, err = m.Log().OpenNotice(c, member, concealed)
	}
	return c, content, err
}

type relayStream struct {
	*relay.Stream
	group *relay.Group
}

func (s relayStream) receiveDatagrams(take func([]byte)) uint32 {
	return s.group.ReceiveDatagrams(s.Stream, take)
}

func (s relayStream) require(c group.Capability) error { return s.group.Require(s.Stream, c) }

func (s relayStream) bridged() bool { return len(s.Via) > 0 }
func (s relayStream) distrust()     { s.group.Distrust(s.Via) }
