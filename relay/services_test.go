package relay

import (
	"errors"
	"testing"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/relay/internal/line"
)

// In these tests, Administer stands for any capability that only some members have.

// appoints makes another member an admin, or a plain member again, and returns once all of some peers know.
func (p *peer) appoints(other *peer, admin bool, told ...*peer) {
	p.Helper()
	view := p.log.View()
	tenure := view.State().Member(other.key())
	var draft chain.Draft
	var err error
	if admin {
		draft, err = view.State().Promote(p.key(), tenure)
	} else {
		draft, err = view.State().Demote(p.key(), tenure, view.Cut(tenure.ID))
	}
	check(p.T, err)
	e, err := p.log.Commit(p.Context(), draft)
	check(p.T, err)
	for _, peer := range told {
		peer.gets(e)
	}
}

// bridged returns a founder and a member who reach each other only through a plain member.
func bridged(t *testing.T) (founder, bridge, far *peer) {
	founder = start(t, "founder", true).found()
	bridge = start(t, "bridge", true).joins(founder)
	founder.await("the bridge's note", func() bool { return len(founder.ticketContacts(false)) == 2 })
	far = start(t, "far", false, func(c *Config) { c.Allow = func(key chain.Key) bool { return key == bridge.key() } }).joins(founder)
	for _, p := range []*peer{founder, bridge, far} {
		p.await("routes to all", func() bool { return len(p.Routes()) == 2 })
	}
	return founder, bridge, far
}

func TestBothEndsNeedAServicesCapability(t *testing.T) {
	t.Parallel()
	founder, bridge, far := bridged(t)
	for _, p := range []*peer{founder, bridge, far} {
		p.Serve("admins", group.Administer, func(*Stream) error {
			t.Errorf("%s served a stream", p.name)
			return nil
		})
	}
	for _, ends := range [][2]*peer{{founder, bridge}, {bridge, founder}, {founder, far}, {far, founder}, {far, far}} {
		from, to := ends[0], ends[1]
		if _, err := from.DialFor(t.Context(), to.key(), "admins", group.Administer); !errors.Is(err, errNotAllowed) {
			t.Errorf("%s dialled %s: %v", from.name, to.name, err)
		}
		// The dialler's word on what a service needs counts for nothing at the other end.
		if s, err := from.DialFor(t.Context(), to.key(), "admins", group.Carry); err == nil {
			_, err = s.ReadMessage(nil, 0)
			if _ = s.Close(); err == nil {
				t.Errorf("%s was answered by %s", from.name, to.name)
			}
		}
	}
}

func TestAStreamCrossesABridgeThatLacksItsCapabilityAndEndsWhenAnEndLosesIt(t *testing.T) {
	t.Parallel()
	for name, needs := range map[string]struct{ dialler, server group.Capability }{
		"the dialler checks": {group.Administer, group.Carry}, "the server checks": {group.Carry, group.Administer},
	} {
		t.Run(name, func(t *testing.T) {
			founder, bridge, far := bridged(t)
			founder.appoints(far, true, bridge, far)
			far.Serve("admins", needs.server, echo)
			far.Handle("echo", echo)
			s, err := founder.DialFor(t.Context(), far.key(), "admins", needs.dialler)
			check(t, err)
			defer func() { _ = s.Close() }()
			plain := founder.dials(far, "echo")
			if check(t, roundTrip(s, []byte("before"))); len(s.Via) != 1 {
				t.Fatalf("it goes via %v", s.Via)
			}

			founder.appoints(far, false)
			s.SetIdleTimeout(patience)
			if _, err := s.ReadMessage(nil, 0); err == nil || line.TimedOut(err) { // with nothing written, only the change can end it
				t.Fatalf("reading gives %v", err)
			}
			check(t, roundTrip(plain, []byte("unharmed")))
		})
	}
}
