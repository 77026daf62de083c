package people

import (
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"idrelay/chain"
)

// ErrNotAllowed marks an act that its author's role does not permit.
var ErrNotAllowed = errors.New("not allowed")

// Tips returns the last events of a tenure that a cut is to preserve, the one that matters most first.
type Tips func(tenure chain.ID) []chain.Ref

func draft(kind string, b body) chain.Draft { return chain.Draft{Kind: kind, Payload: chain.Encode(b)} }

// open signs the first event of a tenure.
func open(signer *chain.Signer, group chain.ID, now time.Time, d chain.Draft) (*chain.Event, error) {
	e, err := chain.Compose(chain.Header{Group: group, Author: signer.Key(), Time: max(now.UnixMilli(), 0)}, d)
	if err != nil {
		return nil, err
	}
	signer.SignEvents(e)
	_, err = Parse(e)
	return e, err
}

// A Newcomer is someone who is about to become a person of a group.
type Newcomer struct {
	Signer   *chain.Signer
	Name     string
	Device   Self
	Recovery Recovery
}

func (n Newcomer) identity(group chain.ID) identity {
	return newIdentity(group, n.Signer.Key(), n.Name, n.Device, n.Recovery)
}

// Found signs the event that founds an encrypted group.
func (n Newcomer) Found(groupName string, now time.Time) (*chain.Event, error) {
	b := &genesis{Group: groupName, Founder: n.identity(chain.ID{})}
	if err := b.check(nil); err != nil {
		return nil, err
	}
	rand.Read(b.Nonce[:])
	return open(n.Signer, chain.ID{}, now, draft(KindGenesis, b))
}

// Join signs the event that asks to join by an invite, whose secret the newcomer holds.
func (n Newcomer) Join(secret *chain.Signer, group chain.ID, by chain.Ref, now time.Time) (*chain.Event, error) {
	b := &join{Invite: by, Key: secret.Key(), Proof: secret.Sign(domainJoin, joinMessage(group, by.ID, n.Signer.Key())), Person: n.identity(group)}
	if err := b.Person.check(); err != nil {
		return nil, err
	}
	return open(n.Signer, group, now, draft(KindJoin, b))
}

// NewDevice signs the join of a person's further device. Its parent is a device's tenure, or zero for the recovery key.
func NewDevice(signer *chain.Signer, self Self, group, person, parent chain.ID, now time.Time) (*chain.Event, error) {
	b := &deviceJoin{Person: person, Device: self}
	if !parent.IsZero() {
		b.Parent = []chain.ID{parent}
	}
	return open(signer, group, now, draft(KindDevice, b))
}

// Statement signs a draft of Recover, Revoke or Handover with a recovery key.
func Statement(recovery *chain.Signer, group chain.ID, d chain.Draft, now time.Time) (*chain.Event, error) {
	return open(recovery, group, now, d)
}

// Welcome drafts the act that makes a person a reader.
func Welcome(p *Person) chain.Draft { return draft(KindWelcome, &welcome{Person: p.ID}) }

// Enrol drafts the act by which a device takes another, whose join names it as the parent.
func Enrol(by *Device, join chain.ID) (chain.Draft, error) {
	var err error
	if !by.Person.Reads() {
		err = fmt.Errorf("%w: only a reader can link a device", ErrNotAllowed)
	} else if len(by.Person.CurrentDevices()) >= MaxDevices {
		err = fmt.Errorf("%w: a person has at most %d devices; revoke one first", ErrNotAllowed, MaxDevices)
	}
	return draft(KindEnrol, &enrolment{Person: by.Person.ID, Device: join}), err
}

// Recover drafts the statement that takes a device, and lets its person back in to some keys.
func Recover(p *Person, join chain.ID, keys []chain.Ref) chain.Draft {
	return draft(KindEnrol, &enrolment{Person: p.ID, Device: join, Keys: some(keys)})
}

func some[T any](all []T) []T { return all[:min(len(all), MaxNamed)] }

// Revoke drafts the act that ends a device and those below it, but for the kept. It replaces
// the earlier revocations that it can, and goes on keeping those that its author kept. With no author it is a statement, which may name keys as Recover does.
func Revoke(by, d *Device, kept []*Device, tips Tips, keys []chain.Ref) (chain.Draft, error) {
	if by != nil && (by.Person != d.Person || !d.Under(by)) {
		return chain.Draft{}, fmt.Errorf("%w: a device can revoke only those that it linked, and theirs; for any other it takes the recovery words", ErrNotAllowed)
	}
	b := &revocation{Person: d.Person.ID, Device: d.ID, Keys: some(keys)}
	for _, k := range kept {
		if k.Person != d.Person || !k.node().namedUnder(d.node()) {
			return chain.Draft{}, fmt.Errorf("the device %q was not linked through %q, so there is no need to keep it", k.Name, d.Name)
		}
		b.Kept = append(b.Kept, k.ID)
	}
	for _, old := range d.node().revocations {
		r := old.body.(*revocation)
		if r.Device != d.ID || slices.Contains(b.Replaces, old.ref) {
			continue
		}
		// Whom another kept is not taken over: it may be a thief's, and would be lifted out of reach of their revocation.
		if b.Replaces = append(b.Replaces, old.ref); by == nil && old.IsStatement() || by != nil && old.ref.Tenure == by.ID {
			b.Kept = append(b.Kept, slices.DeleteFunc(slices.Clone(r.Kept), func(id chain.ID) bool { return slices.Contains(b.Kept, id) })...)
		}
	}
	b.Kept, b.Replaces = some(b.Kept), some(b.Replaces)
	ended := slices.DeleteFunc(d.Person.byImportance(), func(below *Device) bool {
		return below != d && !below.node().namedUnder(d.node()) || slices.ContainsFunc(kept, func(k *Device) bool { return below == k || below.Under(k) })
	})
	b.Cut = cutOf(ended, nil, tips)
	return draft(KindRevoke, b), nil
}

// byImportance returns the devices whose joins count: those that are not revoked, and then the others.
func (p *Person) byImportance() (devices []*Device) {
	for _, revoked := range []bool{false, true} {
		for _, d := range p.devices {
			if d.Enrolled() && d.Revoked() == revoked {
				devices = append(devices, d)
			}
		}
	}
	return devices
}

// cutOf gives up forks first if there is no room for all, so that nobody can make themselves too large to cut.
func cutOf(devices []*Device, statements []*Act, tips Tips) cut {
	var main, forks cut
	for _, d := range devices {
		if all := tips(d.ID); len(all) > 0 {
			main, forks = append(main, all[0]), append(forks, all[1:]...)
		}
	}
	first := min(len(main), MaxDevices)
	c := slices.Clone(main[:first])
	for _, act := range statements {
		c = append(c, act.ref)
	}
	c = slices.Concat(c, main[first:], forks)
	return c[:min(len(c), maxTips)]
}

func (p *Person) cut(tips Tips) cut { return cutOf(p.byImportance(), p.statements, tips) }

// Leave drafts the act that ends its author's person.
func Leave(p *Person, tips Tips) chain.Draft {
	return draft(KindLeave, &leave{Cut: cutOf(p.byImportance(), nil, tips)})
}

// Rename drafts the act that changes the name of its author's person.
func Rename(p *Person, name string) chain.Draft {
	b := &rename{Name: name}
	for _, old := range some(p.named) {
		b.Replaces = append(b.Replaces, old.ref)
	}
	return draft(KindName, b)
}

// List drafts the act that says who is in a private circle, or that makes a new one if the circle is zero.
func (s *State) List(by *Person, c chain.Circle, people []*Person, keys []chain.Ref) (chain.Draft, error) {
	b := &list{Keys: some(keys)}
	for _, p := range people {
		b.People = append(b.People, p.ID)
	}
	if c != (chain.Circle{}) {
		private := s.privateOf(c)
		if private == nil || private.maker != by {
			return chain.Draft{}, fmt.Errorf("%w: only the person who made a private channel can change who is in it", ErrNotAllowed)
		}
		b.Circle = basis{private.first.ref}
		for _, old := range slices.Concat(private.current, private.partings) {
			if !private.replaced[old.ref.ID] && (old.Event.Kind == KindList || slices.Contains(people, s.authorOf(old))) {
				b.Replaces = some(append(b.Replaces, old.ref))
			}
		}
	}
	if len(people) > maxListed {
		return chain.Draft{}, fmt.Errorf("a private channel has at most %d people", maxListed)
	}
	return draft(KindList, b), nil
}

// Part drafts the act that takes its author's person out of a private circle.
func (s *State) Part(c chain.Circle) (chain.Draft, error) {
	private := s.privateOf(c)
	if private == nil {
		return chain.Draft{}, errors.New("only a private channel can be left")
	}
	return draft(KindPart, &parting{Circle: private.first.ref}), nil
}
