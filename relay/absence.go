package relay

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"

	"idrelay/chain"
	"idrelay/relay/internal/dial"
	"idrelay/relay/internal/p2p"
)

// An Absence is what is known of a member that has no route.
type Absence struct {
	// Seen is when it last had one, or zero.
	Seen time.Time
	// Tried says what this node has done about it.
	Tried string
	// Settled says that it is not just between two links.
	Settled bool
}

// A dialFailure is an attempt that got no connection.
type dialFailure struct{ error }

func (f dialFailure) Unwrap() error { return f.error }

func describeFailure(err error, addrs []ma.Multiaddr) string {
	var places []string
	for _, addr := range addrs {
		if _, place, err := manet.DialArgs(addr); err == nil && !slices.Contains(places, place) {
			places = append(places, place)
		}
	}
	switch _, undialled := errors.AsType[dialFailure](err); {
	case errors.Is(err, errNoConsent) || errors.Is(err, errRelayAbsent):
		return err.Error()
	case errors.Is(err, p2p.ErrOtherNode):
		return fmt.Sprintf("%v at %s; if that has replaced it, give its address to [Node.Connect]", p2p.ErrOtherNode, strings.Join(places, " or "))
	case undialled && len(places) > 0:
		return "no answer at " + strings.Join(places, ", ")
	case undialled:
		return "no answer"
	case errors.Is(err, errEnded):
		return "it answered that " + errEnded.Error()
	}
	return "it answered, but made no link in this group"
}

// Absence returns what is known of a member that has no route.
func (g *Group) Absence(member chain.Key) Absence {
	var c dial.Contact
	g.dialler.consult(func(p *dial.Planner) { c = *cmp.Or(p.Contact(member), &dial.Contact{Key: member, Added: time.Now()}) })
	a := Absence{Seen: c.Seen, Settled: time.Since(c.Added) > silence && time.Since(c.Seen) > silence}
	switch pin := g.host.pin; {
	case pin != nil && member != pin.Key:
		a.Tried = "the privacy relay has no path to it"
	case !g.dialler.diallable(&c):
		a.Tried = "no address is known for it, and no member that is online bridges to it"
	case c.Failure == "":
		a.Tried = "dialling it now"
	default:
		a.Tried = fmt.Sprintf("dialled %s ago: %s", time.Since(c.Tried).Round(time.Second), c.Failure)
	}
	return a
}
