package promises

import (
	"fmt"
	"testing"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/chain/keyring"
	"idrelay/chain/people"
	"idrelay/chain/seal"
)

func TestKeepingADeviceRevivesNoneBelowIt(t *testing.T) {
	w, ann, _ := scene(t)
	laptop := ann.enrol("laptop")
	stolen := laptop.enrol("stolen")
	watch := stolen.enrol("watch")
	w.meet(ann, laptop, stolen, watch)
	ann.revoke(stolen, watch)
	watch.pull(ann.replica)
	watch.say("from the watch")
	w.meet(laptop, ann, watch)
	laptop.disown(ann, laptop.tips, laptop)
	laptop.sees(group.Founder, laptop)
	laptop.sees(out, ann, stolen, watch)
	laptop.reads("from the watch")
}

func TestARevocationKeepsNoDeviceThatAThiefKept(t *testing.T) {
	w, ann, _ := scene(t)
	thief := ann.twin()
	decoy := thief.enrol("decoy")
	hidden := decoy.enrol("hidden")
	hidden.say("from the hidden one")
	w.meet(thief, decoy, hidden)
	thief.revoke(decoy, hidden)
	back := ann.recover(thief.replica)
	back.disown(decoy, back.tips)
	back.disown(ann, back.tips)
	back.sees(out, ann, decoy, hidden)
	back.reads("from the hidden one")
}

func TestACutCanBeNarrowedAndWidened(t *testing.T) {
	w, ann, _ := scene(t)
	phone := ann.enrol("phone")
	phone.say("one")
	early := phone.asOfNow()
	phone.say("two")
	w.meet(ann, phone)
	late := ann.asOfNow()
	ann.revoke(phone)
	ann.reads("one", "two")
	ann.write(ann.revocation(ann.deviceOf(ann), phone, early, nil))
	ann.reads("one")
	ann.disown(phone, late)
	ann.reads("one", "two")
}

func TestAParentUndoesAThiefsLeave(t *testing.T) {
	w, ann, bridge := scene(t)
	bob := ann.add("bob")
	phone := bob.enrol("phone")
	bob.say("before")
	w.meet(ann, bridge, bob, phone)
	apart := bob.twin()
	phone.write(people.Leave(phone.me(), nothing))
	ann.pull(phone.replica)
	ann.sees(out, bob)
	ann.say("meanwhile")
	apart.say("apart")
	apart.revoke(phone)
	w.meet(ann, bridge, apart, bob)
	ann.sees(group.Member, bob)
	bob.reads("before", "apart")

	bob.speak(people.Recover(bob.me(), bob.tenure, bob.barred(bob.me())))
	w.meet(ann, bob)
	bob.reads("before", "apart", "meanwhile")
	w.couldRead(keysOf(phone), "before", "apart")
}

func TestABridgeCannotPutOutTheReadersThatItAdmitted(t *testing.T) {
	w, ann, bridge := scene(t)
	ticket := ann.ticket(1, false)
	w.meet(ann, bridge)
	bob := bridge.admit("bob", ticket)
	w.meet(ann, bridge, bob)
	bob.say("hello")
	second := bridge.recover(bridge.replica)
	second.disown(bridge, nothing)
	eve := second.admit("eve", ticket)
	w.meet(ann, second, bob)
	ann.sees(group.Member, bob)
	ann.sees(group.Waiting, eve)
	ann.reads("hello")
	w.checkProofs(ann.replica)
}

func TestOutsidersCannotForceANewKeyOrShutANewcomerOut(t *testing.T) {
	w, ann, bridge := scene(t)
	eve := ann.add("eve")
	ann.remove(eve)
	key, ticket := keyOf(ann.say("first")), ann.ticket(1, false)
	w.meet(ann, bridge, eve)
	w.now = ticket.expires
	bob, waiter := bridge.admit("bob", ticket), bridge.admit("waiter", ticket)
	impostor, _ := ann.apply("impostor", ann, bridge.replica)
	eve.pull(bridge.replica)
	for _, d := range []*device{impostor, waiter} {
		bridge.smuggle(d, d.forge(d.head(), people.Welcome(d.personOf(bob))), d.forge(d.head(), garbage(key, eve)))
	}
	bridge.smuggle(eve, eve.forge(eve.head(), garbage(key, eve)))
	w.meet(ann, bridge)
	if keyOf(ann.say("second")) != key {
		t.Fatal("the key was changed")
	}
}

func TestAHandoverOverrulesAnEarlierRemovalForGood(t *testing.T) {
	w, ann, _ := scene(t)
	bob, cat := ann.add("bob"), ann.add("cat")
	ann.remove(bob)
	ann.handOver(bob)
	w.meet(ann, bob, cat)
	bob.handOver(cat)
	w.meet(ann, bob, cat)
	cat.sees(group.Admin, bob)
}

func TestABridgeIsNeverAReader(t *testing.T) {
	w, ann, bridge := scene(t)
	ann.say("hello")
	ann.write(people.Welcome(ann.personOf(bridge)))
	ann.write(raw(people.KindApprove, none, bridge.person, none))
	ann.write(raw(people.KindPromote, none, bridge.person))
	ann.speak(raw(people.KindHandover, ann.person, none, bridge.person, none))
	ann.list(everyone, nil, ann, bridge)
	w.meet(ann, bridge)
	ann.sees(group.Bridge, bridge)
	if e := bridge.forge(bridge.head(), ann.sealed(ann.key(everyone), "from the bridge")); bridge.has(e) {
		t.Fatal("a bridge's sealed event was linked")
	}
}

func TestAJoinOfNobodysDeviceDoesNoHarm(t *testing.T) {
	w, ann, bridge := scene(t)
	statement := bridge.speak(people.Recover(bridge.me(), bridge.tenure, nil))
	for _, named := range [][2]chain.ID{{statement.ID, {}}, {ann.person, statement.ID}, {ann.person, bridge.tenure}} {
		join := must(people.NewDevice(bridge.signer, bridge.self(), w.group, named[0], named[1], w.now))
		bridge.swallow(join)
		bridge.smuggle(bridge, join)
		ann.pull(bridge.replica)
		ann.counts(false, join)
		if name := ann.people().NameIn(must(people.Parse(join))); name != "" && name != "ann" {
			t.Fatalf("it is named %q", name)
		}
	}
	ann.sees(group.Bridge, bridge)
}

func TestMoreExclusionsAndKeysThanOneEventHolds(t *testing.T) {
	w, ann := found(t, 1)
	phone := ann.enrol("phone")
	var texts []string
	for i := range 260 {
		key := must(ann.ring().Make(everyone, func(draft chain.Draft) (chain.Ref, error) { return ann.write(draft).Ref(), nil }))
		texts = append(texts, fmt.Sprint(i))
		ann.write(ann.sealed(key, texts[i]))
	}
	for range 520 {
		ann.write(raw(people.KindRevoke, ann.person, phone.tenure, none, none, none, none))
	}
	key := keyOf(ann.say("after"))
	if w.events[w.events[key.ID].Prev].Kind != keyring.KindKey {
		t.Fatal("the key has no earlier one to take its exclusions over from")
	}
	bob := ann.add("bob")
	bob.reads(append(texts, "after")...)
	if keyOf(bob.say("again")) != key {
		t.Fatal("the key was changed")
	}
}

func TestAVoidShareServesNobody(t *testing.T) {
	w, ann, _ := scene(t)
	eve := ann.add("eve")
	ann.say("hello")
	bob := ann.admit("bob", ann.ticket(1, false))
	ann.write(people.Welcome(ann.personOf(bob)))
	eve.pull(ann.replica)
	eve.tend()
	ann.remove(eve)
	ann.swallow(eve.linked...)
	w.meet(ann, bob)
	bob.reads("hello")
}

// banning makes a key with a ban that nothing called for, and shares it with nobody.
func (d *device) banning(ban people.Ban) *seal.Key {
	secret := seal.NewSecret()
	return &seal.Key{Ref: d.write(raw(keyring.KindKey, none, secret.Commitment(), none, none, ban)).Ref(), Secret: secret}
}

func TestADeviceOwesNoShareOfAKeyThatShutsItOut(t *testing.T) {
	w, ann, _ := scene(t)
	bob := ann.add("bob")
	w.meet(ann, bob)
	duties := func() *keyring.Duties { return must(bob.ring().Duties(bob.deviceOf(bob))) }
	idle := duties().Digest()
	shutting, plain := ann.banning(people.Ban{Left: []chain.ID{bob.person}}), ann.banning(people.Ban{})
	bob.pull(ann.replica)
	if bob.learn([]seal.Key{*shutting}); duties().Any() {
		t.Fatal("it owes shares that nobody would heed")
	}
	if bob.learn([]seal.Key{*plain}); duties().Digest() == idle {
		t.Fatal("new duties have the old digest")
	}
	if bob.tend(); duties().Digest() != idle {
		t.Fatal("a round of shares left duties")
	}
}

func TestOnlyABarThatIsNoRemovalsIsLiftable(t *testing.T) {
	w, ann, _ := scene(t)
	bob := ann.add("bob")
	left := ann.banning(people.Ban{Left: []chain.ID{bob.person}})
	ann.banning(people.Ban{Removed: []chain.ID{bob.person}})
	w.meet(ann, bob)
	bars := must(bob.ring().Barred())[bob.me()]
	if len(bars) != 2 || bars[0].Liftable != (bars[0].Key == left.Ref) || bars[1].Liftable != (bars[1].Key == left.Ref) {
		t.Fatalf("the bars are %+v", bars)
	}
}
