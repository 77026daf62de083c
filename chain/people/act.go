package people

import (
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"idrelay/chain"
)

// The kinds of act.
const (
	KindGenesis  = "group.encrypted"
	KindHandover = "group.handover"
	KindList     = "group.list"
	KindPart     = "group.part"
	KindInvite   = "invite.open"
	KindClose    = "invite.close"
	KindJoin     = "member.join"
	KindDevice   = "member.device"
	KindEnrol    = "member.enrol"
	KindRevoke   = "member.revoke"
	KindAdmit    = "member.admit"
	KindWelcome  = "member.welcome"
	KindApprove  = "member.approve"
	KindPromote  = "member.promote"
	KindDemote   = "member.demote"
	KindRemove   = "member.remove"
	KindLeave    = "member.leave"
	KindName     = "member.name"
)

const (
	// MaxDevices is how many current devices a person can have before one of them refuses to link another. It voids nothing.
	MaxDevices = 16
	// MaxStatements is how many statements of one person are linked for their own sake.
	MaxStatements = 256
	// MaxNamed is how many keys one act can let someone back in to, and how many acts it can replace.
	MaxNamed = 64

	maxName    = 64
	maxTips    = 256
	maxListed  = 256
	maxPayload = 30 << 10
)

// An Act is a parsed event that bears on who is in the group.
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

// A place is where in a tenure an act of some kind may stand.
type place uint8

const (
	first place = 1 << iota
	later
)

var kinds = map[string]struct {
	place place
	body  func() body
}{
	KindGenesis:  {first, func() body { return new(genesis) }},
	KindJoin:     {first, func() body { return new(join) }},
	KindDevice:   {first, func() body { return new(deviceJoin) }},
	KindHandover: {first, func() body { return new(handover) }},
	KindEnrol:    {first | later, func() body { return new(enrolment) }},
	KindRevoke:   {first | later, func() body { return new(revocation) }},
	KindList:     {later, func() body { return new(list) }},
	KindPart:     {later, func() body { return new(parting) }},
	KindInvite:   {later, func() body { return new(invite) }},
	KindClose:    {later, func() body { return new(closure) }},
	KindAdmit:    {later, func() body { return new(admit) }},
	KindWelcome:  {later, func() body { return new(welcome) }},
	KindApprove:  {later, func() body { return new(approval) }},
	KindPromote:  {later, func() body { return new(promotion) }},
	KindDemote:   {later, func() body { return new(demotion) }},
	KindRemove:   {later, func() body { return new(removal) }},
	KindLeave:    {later, func() body { return new(leave) }},
	KindName:     {later, func() body { return new(rename) }},
}

// IsAct reports whether Parse reads events of a kind.
func IsAct(kind string) bool { return kinds[kind].body != nil }

// Parse returns the act that an event is, or nil for any other event. An error
// needs no context: no node will ever link that event in an encrypted group.
func Parse(e *chain.Event) (*Act, error) {
	kind, at := kinds[e.Kind], later
	if e.Seq == 0 {
		at = first
	}
	switch {
	case e.Group.IsZero() != (e.Kind == KindGenesis), kind.place&at == 0 && (kind.body != nil || at == first):
		return nil, fmt.Errorf("%w: %s cannot stand at seq %d", chain.ErrMalformed, e.Kind, e.Seq)
	case kind.body == nil:
		return nil, nil
	case e.PayloadSize > maxPayload:
		return nil, fmt.Errorf("%w: %s over %d bytes", chain.ErrMalformed, e.Kind, maxPayload)
	}
	act := &Act{Event: e, ref: e.Ref(), body: kind.body()}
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

// Cut returns the tips that the act's cut names, if it has one.
func (a *Act) Cut() []chain.Ref {
	if b, ok := a.body.(interface{ cut() cut }); ok && len(b.cut()) > 0 {
		return b.cut()
	}
	return nil
}

// IsStatement reports whether the act is in the form that a recovery key speaks in.
func (a *Act) IsStatement() bool {
	_, ok := a.body.(spoken)
	return ok && a.ref.Seq == 0
}

// opening returns the position of a tenure's first event.
func opening(tenure chain.ID) chain.Ref { return chain.Ref{Tenure: tenure, ID: tenure} }

func openings(tenures ...chain.ID) (refs []chain.Ref) {
	for _, id := range tenures {
		refs = append(refs, opening(id))
	}
	return refs
}

func checkName(name string) error {
	if name == "" || len(name) > maxName || !utf8.ValidString(name) {
		return fmt.Errorf("a name is 1 to %d bytes of UTF-8", maxName)
	}
	return nil
}

func atMost[T any](limit int, lists ...[]T) error {
	if slices.ContainsFunc(lists, func(list []T) bool { return len(list) > limit }) {
		return fmt.Errorf("more than %d events named", limit)
	}
	return nil
}

// A basis is what an official act rests on: a promotion or a handover, or nothing for the founder's first term.
type basis []chain.Ref

func (b basis) check() error {
	if len(b) > 1 {
		return errors.New("an act rests on one event")
	}
	return nil
}

// id is zero for an empty basis.
func (b basis) id() chain.ID {
	if len(b) == 0 {
		return chain.ID{}
	}
	return b[0].ID
}

// A cut names the last events that go on counting. Of a tenure that it does not name, only the join does.
type cut []chain.Ref

// Subject returns the ID of the person whom a removal names, or for whom a statement speaks.
func (a *Act) Subject() (person chain.ID) {
	switch b := a.body.(type) {
	case *removal:
		return b.Person
	case spoken:
		return b.speaker()
	}
	return person
}
