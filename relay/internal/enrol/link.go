// Package enrol holds the messages by which a node becomes a person's further device: by a link ticket from one that
// they have, or by their recovery words. It does no IO. Each message is a CBOR map, to which later versions may add.
package enrol

import (
	"fmt"
	"slices"

	"idrelay/chain"
	"idrelay/chain/people"
	"idrelay/relay/internal/ticket"
)

const (
	// MaxGroups is how many groups one link or one recovery brings.
	MaxGroups = 1024
	// MaxMessage is the longest Offer or Joins. It has room for MaxGroups.
	MaxMessage = 8 << 20

	domainKnock   chain.Domain = "enrol-knock"
	domainSession chain.Domain = "enrol-session"
)

// A Knock asks any member to pass a stream on to the device that made a link ticket.
type Knock struct {
	Device chain.Key `cbor:"1,keyasint"`
	// Ticket is the public half of the ticket's secret.
	Ticket chain.Key       `cbor:"2,keyasint"`
	Proof  chain.Signature `cbor:"3,keyasint"`
}

// NewKnock proves a ticket for one newcomer, so that whoever passes it on cannot use it.
func NewKnock(t *ticket.Ticket, newcomer chain.Key) Knock {
	secret := chain.NewSigner(t.Secret)
	k := Knock{Device: chain.Key(t.Invite), Ticket: secret.Key()}
	k.Proof = secret.Sign(domainKnock, k.message(t.Group, newcomer))
	return k
}

func (k Knock) message(group chain.ID, newcomer chain.Key) []byte {
	return slices.Concat(group[:], k.Device[:], newcomer[:])
}

// Proves reports whether the knock was made for a newcomer by someone who has the secret.
func (k Knock) Proves(group chain.ID, newcomer chain.Key) bool {
	return k.Ticket.Verify(domainKnock, k.message(group, newcomer), k.Proof)
}

// Prologue binds the Noise session to the ticket.
func (k Knock) Prologue() []byte { return append(domainSession.Prefix(nil), k.Ticket[:]...) }

// Passed is a knock as a member hands it to the device.
type Passed struct {
	Knock    Knock     `cbor:"1,keyasint"`
	Newcomer chain.Key `cbor:"2,keyasint"`
}

// A Verdict is what becomes of a knock. It is a number, since it does not come through Noise and must put no words on a screen.
type Verdict uint8

// The verdicts.
const (
	// Unknown is also given for a wrong group, or a device that is offline, so that a stranger learns neither.
	Unknown Verdict = iota
	// Ready is followed by the Noise handshake.
	Ready
	Used
	Ended
	// Busy says that another newcomer is using the ticket now.
	Busy
)

// An Answer is the reply to a knock.
type Answer struct {
	Verdict Verdict `cbor:"1,keyasint,omitempty"`
}

// An Offer is the first message inside Noise, from the device that made the ticket.
type Offer struct {
	Recovery people.Recovery `cbor:"1,keyasint"`
	Places   []Place         `cbor:"2,keyasint"`
}

// A Place is what a newcomer needs to become a device in one group.
type Place struct {
	// Genesis is a record.
	Genesis []byte   `cbor:"1,keyasint"`
	Person  chain.ID `cbor:"2,keyasint"`
	// Parent is the offering device's tenure.
	Parent   chain.ID         `cbor:"3,keyasint"`
	Contacts []ticket.Contact `cbor:"4,keyasint,omitempty"`
}

// Check returns the genesis of each place, verified.
func (o *Offer) Check() (geneses []*chain.Event, err error) {
	if len(o.Places) == 0 || len(o.Places) > MaxGroups || len(o.Recovery.WrapKey) != people.WrapKeySize {
		return nil, fmt.Errorf("%w: a link's offer", chain.ErrMalformed)
	}
	for _, p := range o.Places {
		act, err := ParseAct(p.Genesis)
		if err != nil {
			return nil, err
		}
		if act.Event.Kind != people.KindGenesis || len(p.Contacts) > ticket.MaxContacts || p.Parent.IsZero() {
			return nil, fmt.Errorf("%w: a place in a link's offer", chain.ErrMalformed)
		}
		geneses = append(geneses, act.Event)
	}
	return geneses, nil
}

// ParseAct reads and verifies the record of one act.
func ParseAct(record []byte) (*people.Act, error) {
	events, err := chain.Parse(record)
	if err != nil {
		return nil, err
	}
	if len(events) != 1 || !people.IsAct(events[0].Kind) {
		return nil, fmt.Errorf("%w: not one act", chain.ErrMalformed)
	}
	act, err := people.Parse(events[0])
	if err != nil {
		return nil, err
	}
	return act, chain.Verify(act.Event)
}

// Joins answers an Offer.
type Joins struct {
	// Records holds a join for each place, in order. It is empty where the newcomer is that person's device already.
	Records [][]byte `cbor:"1,keyasint"`
	// Addrs are the newcomer's, for a group in which it can dial nobody.
	Addrs [][]byte `cbor:"2,keyasint,omitempty"`
}

// Check returns the join for each of an offer's places, or nil. Each is the newcomer's own, for that very place.
func (j *Joins) Check(o *Offer, groups []chain.ID, newcomer chain.Key) ([]*chain.Event, error) {
	if len(j.Records) != len(o.Places) || len(j.Addrs) > ticket.MaxAddrs {
		return nil, fmt.Errorf("%w: not a join for each group", chain.ErrMalformed)
	}
	joins := make([]*chain.Event, len(j.Records))
	for i, record := range j.Records {
		if len(record) == 0 {
			continue
		}
		act, err := ParseAct(record)
		if err != nil {
			return nil, err
		}
		if joins[i] = act.Event; !IsJoin(act, groups[i], o.Places[i].Person, o.Places[i].Parent, newcomer) {
			return nil, fmt.Errorf("%w: not the newcomer's own join", chain.ErrMalformed)
		}
	}
	return joins, nil
}

// IsJoin reports whether an act begins a newcomer's stay as a person's device, under a parent that is zero for the recovery key.
func IsJoin(act *people.Act, group, person, parent chain.ID, newcomer chain.Key) bool {
	names := []chain.Ref{{Tenure: parent, ID: parent}, {Tenure: person, ID: person}}
	if parent.IsZero() {
		names = names[1:]
	}
	e := act.Event
	return e.Kind == people.KindDevice && e.Author == newcomer && e.Group == group && slices.Equal(act.Names(), names)
}

// An Outcome ends a link.
type Outcome struct {
	Refusal string `cbor:"1,keyasint,omitempty"`
	// Tips holds, for each place, the parent's last event. Whoever has that has the enrolment and the keys.
	Tips []chain.Ref `cbor:"2,keyasint,omitempty"`
}
