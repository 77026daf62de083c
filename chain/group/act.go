package group

import (
	"errors"
	"fmt"
	"unicode/utf8"

	"idrelay/chain"
)

// The kinds of act.
const (
	kindGenesis = "group.genesis"
	kindSetting = "group.setting"
	kindInvite  = "invite.open"
	kindClose   = "invite.close"
	kindJoin    = "member.join"
	kindAdmit   = "member.admit"
	kindPromote = "member.promote"
	kindDemote  = "member.demote"
	KindRemove  = "member.remove"
	KindLeave   = "member.leave"
	kindName    = "member.name"
	kindFork    = "member.fork"
)

const (
	// MaxCut is how many tips a removal or demotion may name.
	MaxCut = 16

	maxName    = 64
	maxNamed   = 64
	maxPayload = 10 << 10
)

// An Act is a parsed membership or policy event.
type Act struct {
	Event *chain.Event
	ref   chain.Ref
	body  body
}

type body interface {
	// names lists the events that must be linked before the act is.
	names() []chain.Ref
	check(e *chain.Event) error
}

var bodies = map[string]func() body{
	kindGenesis: func() body { return new(genesis) },
	kindSetting: func() body { return new(setting) },
	kindInvite:  func() body { return new(invite) },
	kindClose:   func() body { return new(closure) },
	kindJoin:    func() body { return new(join) },
	kindAdmit:   func() body { return new(admit) },
	kindPromote: func() body { return new(promotion) },
	kindDemote:  func() body { return new(demotion) },
	KindRemove:  func() body { return new(removal) },
	KindLeave:   func() body { return new(leave) },
	kindName:    func() body { return new(rename) },
	kindFork:    func() body { return new(forkProof) },
}

// IsAct reports whether events of a kind bear on membership or policy in an open group.
func IsAct(kind string) bool { return bodies[kind] != nil }

// Parse returns the act that an event of an open group is, or nil for an ordinary
// event. An error needs no context: no node will ever link that event.
func Parse(e *chain.Event) (*Act, error) {
	act, _, err := Open.Parse(e)
	if err != nil {
		return nil, err
	}
	return act, nil
}

func parse(e *chain.Event) (*Act, error) {
	if (e.Seq == 0) != (e.Kind == kindGenesis || e.Kind == kindJoin) || e.Group.IsZero() != (e.Kind == kindGenesis) {
		return nil, fmt.Errorf("%w: only a genesis opens a group, and only it or a join opens a tenure", chain.ErrMalformed)
	}
	if !IsAct(e.Kind) {
		return nil, nil
	}
	if e.PayloadSize > maxPayload {
		return nil, fmt.Errorf("%w: %s over %d bytes", chain.ErrMalformed, e.Kind, maxPayload)
	}
	act := &Act{Event: e, ref: e.Ref(), body: bodies[e.Kind]()}
	if err := chain.Decode(e.Payload(), act.body); err != nil {
		return nil, fmt.Errorf("%s: %w", e.Kind, err)
	}
	if err := act.body.check(e); err != nil {
		return nil, fmt.Errorf("%w: %s: %w", chain.ErrMalformed, e.Kind, err)
	}
	return act, nil
}

// Names returns the events that the act's payload depends on.
func (a *Act) Names() []chain.Ref { return a.body.names() }

// Cut returns the tips that an act such as a removal names.
func (a *Act) Cut() []chain.Ref {
	switch b := a.body.(type) {
	case *removal:
		return b.Cut
	case *demotion:
		return b.Cut
	case personal:
		return b.Cut()
	}
	return nil
}

// mentions returns the IDs of the events and tenures that the act's payload speaks of.
func (a *Act) mentions() (ids []chain.ID) {
	for _, ref := range a.Names() {
		ids = append(ids, ref.ID)
	}
	if cut := a.Cut(); cut != nil {
		ids = append(ids, cut[0].Tenure)
	}
	if f, ok := a.body.(*forkProof); ok {
		ids = append(ids, f.proves.Tenure)
	}
	return ids
}

func compareActs(a, b *Act) int { return a.ref.ID.Compare(b.ref.ID) }

// CheckName reports why a text cannot name a group or a member, if it cannot.
func CheckName(name string) error {
	if name == "" || len(name) > maxName || !utf8.ValidString(name) {
		return fmt.Errorf("a name is 1 to %d bytes of UTF-8", maxName)
	}
	return nil
}

func checkCut(cut []chain.Ref) error {
	if len(cut) == 0 || len(cut) > MaxCut {
		return fmt.Errorf("a cut has 1 to %d tips", MaxCut)
	}
	for _, tip := range cut {
		if tip.Tenure != cut[0].Tenure {
			return errors.New("a cut's tips are of one tenure")
		}
	}
	return nil
}

// opening returns the position of a tenure's join or genesis.
func opening(tenure chain.ID) chain.Ref { return chain.Ref{Tenure: tenure, ID: tenure} }
