package promises

import (
	"fmt"
	"slices"
	"time"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/chain/keyring"
	"idrelay/chain/people"
)

// A brawl is a random history, and what the test knows of it apart from the rules.
type brawl struct {
	*world
	bridge  *device
	circles []chain.Circle
	tickets []ticket
	// stale holds the people who joined by a ticket that had expired, or was a bridge's.
	stale    map[chain.ID]bool
	messages []message
	pardons  []*pardon
	// healed is how many devices there were when the partitions ended.
	healed int
}

// A message is one that an honest device wrote, with those whose exclusion it had heard of.
type message struct {
	*chain.Event
	text   string
	circle chain.Circle
	// removed holds those whom others put out, and gone those ended by their own person. goneWords are people who left.
	removed, gone, goneWords []*device
}

// A pardon is an act that lets a person back in to keys, or keeps devices.
type pardon struct {
	act    *chain.Event
	people []*device
	keys   []chain.Ref
	kept   []*device
	// heeded says that it counted for an honest reader.
	heeded bool
}

const mostDevices = 20

func pick[T any](w *world, from []T) (one T) {
	if len(from) == 0 {
		return one
	}
	return from[w.dice.IntN(len(from))]
}

func (b *brawl) where(is func(*device) bool) []*device {
	return slices.DeleteFunc(slices.Clone(b.devices), func(d *device) bool { return !is(d) })
}

func (b *brawl) oneIn(n int) bool { return b.dice.IntN(n) == 0 }

func newBrawl(w *world, ann *device) *brawl {
	b := &brawl{world: w, bridge: ann.addBridge(), circles: []chain.Circle{everyone}, stale: map[chain.ID]bool{}}
	bob, cat, eve := ann.add("bob"), ann.add("cat"), ann.add("eve")
	ann.promote(bob)
	ann.promote(eve)
	ann.enrol("ann's phone").enrol("ann's watch")
	w.meet(w.devices...)
	bob.enrol("bob's phone")
	b.circles = append(b.circles, chain.Circle{ann.list(everyone, nil, ann, bob, eve).ID}, chain.Pair(bob.person, cat.person))
	w.meet(w.devices...)
	eve.hostile, b.bridge.hostile = true, true
	return b
}

func (b *brawl) step() {
	d := pick(b.world, b.devices)
	b.now = b.now.Add(time.Duration(b.dice.IntN(120)) * time.Second)
	switch other := pick(b.world, b.devices); b.dice.IntN(4) {
	case 0:
		d.pull(other.replica)
	case 1: // a bridge passes on some things, and withholds the rest
		d.fetch(other.replica, pick(b.world, other.linked).Ref(), other.linked[len(other.linked)-1].Ref())
	case 2:
		b.bridge.pull(other.replica)
		d.pull(b.bridge.replica)
	}
	if d.hostile && b.oneIn(2) {
		b.misbehave(d)
	} else if d.may(d, group.Carry) {
		b.behave(d)
	}
	if !d.hostile && b.oneIn(2) {
		b.duties(d)
	}
}

func (b *brawl) duties(d *device) {
	for _, p := range b.pardons {
		p.heeded = p.heeded || d.Counts(p.act.Ref())
	}
	for _, id := range d.tend() {
		if b.stale[id] {
			b.Fatalf("%s welcomed someone whose ticket makes no reader", d.name)
		}
	}
}

// try writes a draft unless the rules refused it.
func (d *device) try(draft chain.Draft, err error) *chain.Event {
	if err != nil {
		return nil
	}
	return d.write(draft)
}

func (b *brawl) pardoned(p pardon) {
	if p.act != nil {
		b.pardons = append(b.pardons, &p)
	}
}

// behave does something that a node's commands can.
func (b *brawl) behave(d *device) {
	s, me, name := d.people(), d.me(), fmt.Sprint("device ", len(b.devices))
	other := pick(b.world, b.where(func(o *device) bool { return d.deviceOf(o) != nil }))
	own := pick(b.world, b.where(func(o *device) bool { return d.deviceOf(o) != nil && o.person == d.person }))
	c, them, room := pick(b.world, b.circles), d.personOf(other), len(b.devices) < mostDevices
	switch n := b.dice.IntN(33); {
	case n < 10 && s.In(c, me):
		b.say(d, c)
	case n == 10 && d.may(d, group.Administer):
		b.tickets = append(b.tickets, d.ticket(1+b.dice.Uint32N(2), b.oneIn(5)))
	case n <= 13 && n > 10 && room:
		b.admit(d, name)
	case n == 14 && room && me.Reads():
		b.duties(d)
		d.enrol(name)
	case n == 15 && room && d != b.bridge:
		d.recover(d.replica).hostile = d.hostile && d.name == "eve"
	case n == 16 || n == 17:
		b.revoke(d, own)
	case n == 18 && other != b.bridge:
		d.try(s.Remove(me, them, b.someTips(d)))
	case n >= 30 && other != b.bridge:
		b.overrule(d, other)
	case n == 19:
		d.try(s.Promote(me, them))
	case n == 20:
		d.try(s.Demote(me, them, b.someTips(d)))
	case n == 21 && !d.hostile && !other.hostile && them.Reads():
		if draft, err := s.Handover(me, them, d.tips); err == nil {
			d.speak(draft)
		}
	case n == 22 && d != b.bridge && b.oneIn(2):
		d.write(people.Leave(me, b.someTips(d)))
	case n == 23:
		keys := d.barred(them)
		b.pardoned(pardon{act: d.try(s.Approve(me, them, keys)), people: []*device{other}, keys: keys})
	case n == 24 && c != everyone:
		third, keys := pick(b.world, b.devices[:5]), d.barred(them)
		act := d.try(s.List(me, c, []*people.Person{me, them, d.personOf(third)}[b.dice.IntN(2):], keys))
		b.pardoned(pardon{act: act, people: []*device{d, other, third}, keys: keys})
	case n == 25 && b.oneIn(2):
		d.try(s.Part(c))
	case n == 26:
		d.write(people.Rename(me, fmt.Sprint("name ", len(b.events))))
	case n == 27:
		d.try(d.state().Set(d.signer.Key(), group.MaxHops, 1+b.dice.Uint64N(16)))
	case n == 28 && d != b.bridge && d.person != b.group: // it is stolen, and its owner goes on elsewhere or not at all
		d.hostile = true
	case n == 29 && !d.hostile:
		b.letBack(d)
	}
}

// overrule has a device exclude someone and write, while one above it, or the owner, voids that.
func (b *brawl) overrule(d, other *device) {
	before, p := d.asOfNow(), d.me()
	if child := pick(b.world, b.where(func(o *device) bool { return o.parent == d && d.deviceOf(o) != nil })); child != nil && b.oneIn(2) {
		d.revoke(child)
	} else if d.try(d.people().Remove(p, d.personOf(other), d.tips)) == nil {
		return
	}
	if witness := pick(b.world, b.honestReaders(everyone)); witness != nil {
		if witness.pull(d.replica); witness.may(witness, group.Read) {
			b.say(witness, everyone)
		}
	}
	above := pick(b.world, b.where(func(o *device) bool {
		return o.may(o, group.Read) && o.deviceOf(d) != nil && (o == d.parent || o.me().Role == people.Owner && p.Role == people.Admin)
	}))
	if above == nil {
		return
	}
	if above.swallow(d.linked...); !above.may(above, group.Read) {
		return
	}
	if above == d.parent {
		above.try(people.Revoke(above.deviceOf(above), above.deviceOf(d), nil, before, nil))
	} else if above.try(above.people().Demote(above.me(), above.personOf(d), before)) != nil && b.oneIn(2) {
		above.try(above.people().Promote(above.me(), above.personOf(d)))
	}
}

func (b *brawl) letBack(d *device) {
	if keys, root := d.barred(d.me()), d.me().ID; len(keys) > 0 {
		b.pardoned(pardon{act: d.speak(people.Recover(d.me(), root, keys)), people: []*device{d}, keys: keys})
	}
}

func (b *brawl) admit(d *device, name string) {
	if t := pick(b.world, b.tickets); d.byID[t.invite.ID].Event != nil {
		joiner := d.admit(name, t)
		joiner.hostile, b.stale[joiner.person] = d.hostile || b.oneIn(4), t.bridge || !b.now.Before(t.expires)
	}
}

func (b *brawl) revoke(d, target *device) {
	p, by := pardon{}, d.deviceOf(d)
	var kept []*people.Device
	for _, child := range b.where(func(o *device) bool { return o.parent == target && d.deviceOf(o) != nil && b.oneIn(2) }) {
		p.kept, kept = append(p.kept, child), append(kept, d.deviceOf(child))
	}
	if !d.hostile && target != d && b.oneIn(2) {
		p.act = d.speak(must(people.Revoke(nil, d.deviceOf(target), kept, b.someTips(d), nil)))
	} else {
		p.act = d.try(people.Revoke(by, d.deviceOf(target), kept, b.someTips(d), nil))
	}
	b.pardoned(p)
}

// someTips now and then cuts a chain short of what counts.
func (b *brawl) someTips(d *device) people.Tips {
	if !b.oneIn(3) {
		return d.tips
	}
	return func(tenure chain.ID) []chain.Ref { return []chain.Ref{b.eventOf(d, tenure)} }
}

func (b *brawl) eventOf(d *device, tenure chain.ID) chain.Ref {
	return pick(b.world, slices.DeleteFunc(slices.Clone(d.linked), func(e *chain.Event) bool { return e.Ref().Tenure != tenure })).Ref()
}

func (b *brawl) say(d *device, c chain.Circle) {
	m := message{text: fmt.Sprint("secret text ", len(b.events)), circle: c}
	if m.Event = d.sayIn(c, m.text); d.hostile {
		return
	}
	for _, o := range b.devices {
		p, known := d.personOf(o), o
		for known != nil && d.deviceOf(known) == nil {
			known = known.parent
		}
		switch s := d.people(); {
		case p == nil || !p.Admitted:
		case p.Removed() || s.WasIn(c, p) && p.Current() && !s.In(c, p):
			m.removed = append(m.removed, o)
		case p.Left():
			m.gone, m.goneWords = append(m.gone, o), append(m.goneWords, o)
		case known != nil && d.deviceOf(known).Revoked():
			m.gone = append(m.gone, o)
		}
	}
	b.messages = append(b.messages, m)
}

// misbehave writes something well formed that no node would, on any branch, and may have the bridge force it on the others.
// It passes on no secret, since nothing is promised against a reader who does.
func (b *brawl) misbehave(d *device) {
	ofKind := func(kinds ...string) []chain.Ref {
		e := pick(b.world, slices.DeleteFunc(slices.Clone(d.linked), func(e *chain.Event) bool { return !slices.Contains(kinds, e.Kind) }))
		if e == nil {
			return nil
		}
		return []chain.Ref{e.Ref()}
	}
	known := b.where(func(o *device) bool { return d.deviceOf(o) != nil })
	victim, own := pick(b.world, known), pick(b.world, slices.DeleteFunc(slices.Clone(known), func(o *device) bool { return o.person != d.person }))
	basis, err := d.people().Basis(d.me(), "")
	if err != nil || b.oneIn(4) {
		basis = ofKind(people.KindPromote, people.KindHandover)
	}
	cut := []chain.Ref{b.eventOf(d, victim.tenure), b.eventOf(d, own.tenure)}
	keys := ofKind(keyring.KindKey)
	drafts := []chain.Draft{
		raw(people.KindAdmit, victim.person),
		raw(people.KindWelcome, victim.person),
		raw(people.KindApprove, basis, d.person, keys),
		raw(people.KindPromote, basis, d.person),
		raw(people.KindDemote, basis, ofKind(people.KindPromote)[0], cut),
		raw(people.KindRemove, basis, victim.person, cut, ofKind(people.KindDemote)),
		raw(people.KindEnrol, d.person, own.tenure, keys),
		raw(people.KindRevoke, d.person, own.tenure, cut, none, ofKind(people.KindRevoke), keys),
		raw(people.KindRevoke, victim.person, victim.tenure, none, none, none, none),
		raw(people.KindLeave, cut),
		raw(people.KindList, ofKind(people.KindList), []chain.ID{d.person}, ofKind(people.KindList, people.KindPart), keys),
		raw(people.KindName, "impostor", ofKind(people.KindName)),
	}
	prev := d.head()
	if b.oneIn(3) {
		prev = b.eventOf(d, d.tenure)
	}
	var e *chain.Event
	switch n := b.dice.IntN(len(drafts) + 4); {
	case n < len(drafts):
		e = d.forge(prev, drafts[n])
		if n == 2 || n == 10 {
			b.pardoned(pardon{act: e, people: []*device{d}, keys: keys})
		}
	case d.me().Role == people.Bridge:
	case n == len(drafts): // a key that looks fit for use, which it may make whatever its standing
		key := must(d.ring().Make(pick(b.world, b.circles), func(draft chain.Draft) (chain.Ref, error) {
			e = d.forge(d.head(), draft)
			return e.Ref(), nil
		}))
		d.secrets[key.Ref.ID] = key.Secret
	case keys != nil:
		e = d.forge(prev, garbage(keys[0], victim))
	}
	if e != nil && d.has(e) && d != b.bridge && b.oneIn(2) {
		b.bridge.smuggle(d, e)
	}
}
