package promises

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/chain/keyring"
	"idrelay/chain/people"
	"idrelay/chain/seal"
	"idrelay/chain/words"
)

// scene returns a world with a founder and a dishonest bridge. Whatever a test does in it, the state must not depend on arrival.
func scene(t *testing.T) (w *world, ann, bridge *device) {
	w, ann = found(t, 1)
	bridge = ann.addBridge()
	bridge.hostile = true
	t.Cleanup(func() {
		if !t.Failed() {
			w.checkPurity(w.history())
			w.couldRead(bridge.withWords())
		}
	})
	return w, ann, bridge
}

func TestARevokedDeviceSignsANewJoinWithItsOldKeys(t *testing.T) {
	w, ann, bridge := scene(t)
	phone := ann.enrol("phone")
	ann.say("before")
	ann.revoke(phone)
	w.meet(ann, bridge, phone)
	for _, parent := range []chain.ID{{}, ann.tenure, phone.tenure} {
		join := must(people.NewDevice(phone.signer, phone.self(), w.group, ann.person, parent, w.now))
		phone.swallow(join)
		consent := people.Recover(phone.me(), join.ID, nil)
		asIfTheWords := must(people.Statement(phone.signer, w.group, consent, w.now))
		phone.swallow(asIfTheWords)
		bridge.smuggle(phone, phone.forge(phone.head(), consent), asIfTheWords)
		bridge.write(group.Admit(join.ID))
	}
	w.meet(ann, bridge)
	ann.say("after")
	ann.sees(out, phone)
	w.couldRead(keysOf(phone), "before")
}

func TestARemovedPersonComesBackByATicketWithUsesLeft(t *testing.T) {
	w, ann, bridge := scene(t)
	reusable, unused := ann.ticket(5, false), ann.ticket(1, false)
	eve := ann.admit("eve", reusable)
	ann.say("before")
	w.meet(ann, bridge, eve)
	ann.remove(eve)
	again, yetAgain := bridge.admit("eve again", reusable), bridge.admit("eve by another's ticket", unused)
	ann.say("after")
	w.meet(ann, bridge, again, yetAgain)
	ann.sees(group.Waiting, again, yetAgain)
	w.couldRead(slices.Concat(eve.withWords(), again.withWords(), yetAgain.withWords()), "before")

	ann.approve(yetAgain)
	w.meet(ann, yetAgain)
	yetAgain.reads("before", "after")
}

func TestASpentOrExpiredTicketReachesADishonestBridge(t *testing.T) {
	w, ann, bridge := scene(t)
	spent, expired := ann.ticket(1, false), ann.ticket(1, false)
	ann.say("hello")
	w.meet(ann, bridge)
	bob := bridge.admit("bob", spent)
	w.meet(ann, bridge, bob)
	second := bridge.admit("second", spent)
	w.meet(ann, bridge, bob)
	w.now = expired.expires
	late := bridge.admit("late", expired)
	for _, d := range []*device{bridge, second, late} {
		d.pull(bridge.replica)
		if e := d.write(people.Welcome(d.personOf(late))); d != bridge {
			bridge.smuggle(d, e)
		}
	}
	w.meet(ann, bridge, bob)
	bob.reads("hello")
	ann.sees(group.Waiting, second, late)
	w.couldRead(slices.Concat(second.withWords(), late.withWords()))
}

func TestADeviceForksBeforeItsPersonsLeaveAndLinksAChild(t *testing.T) {
	w, ann, bridge := scene(t)
	bob := ann.add("bob")
	ann.say("before")
	w.meet(ann, bridge, bob)
	fork := bob.twin()
	bob.leave()
	child := fork.enrol("child")
	said := child.say("from the child")
	bridge.smuggle(child, said)
	ann.pull(bob.replica)
	ann.say("after")
	w.meet(ann, bridge)
	ann.sees(out, bob, child)
	ann.reads("before", "after")
	w.couldRead(append(bob.withWords(), child.wrap), "before", "from the child")
}

func TestAChildLinksItsOwnParent(t *testing.T) {
	w, ann, bridge := scene(t)
	phone := ann.enrol("phone")
	phone.hostile = true
	sibling := ann.enrol("sibling")
	w.meet(ann, phone, sibling)
	phone.write(must(people.Enrol(phone.deviceOf(phone), ann.tenure)))
	if _, err := people.Revoke(phone.deviceOf(phone), phone.deviceOf(ann), nil, nothing, nil); !errors.Is(err, group.ErrNotAllowed) {
		t.Fatalf("a child drafts its parent's revocation: %v", err)
	}
	for _, target := range []*device{ann, sibling, phone} {
		bridge.smuggle(phone, phone.write(raw(people.KindRevoke, ann.person, target.tenure, none, none, none, none)))
	}
	w.meet(ann, bridge)
	ann.sees(group.Founder, ann, sibling, phone)
	ann.revoke(phone)
	ann.sees(out, phone)
}

func TestAnExAdminRevokesADeviceAfterBeingRemoved(t *testing.T) {
	w, ann, bridge := scene(t)
	bob, eve := ann.add("bob"), ann.add("eve")
	ann.promote(bob)
	w.meet(ann, bob)
	laptop := bob.enrol("laptop")
	cat := laptop.add("cat")
	removal := laptop.remove(eve)
	laptop.say("from the laptop")
	w.meet(ann, bridge, bob, laptop, cat)
	ann.remove(bob)
	bridge.smuggle(bob, bob.write(bob.revocation(bob.deviceOf(bob), laptop, nothing, nil)), bob.disown(bob, nothing))
	w.meet(ann, bridge, cat)
	cat.counts(true, removal)
	cat.sees(out, eve, bob, laptop)
	cat.sees(group.Member, cat)
	cat.reads("from the laptop")
}

func TestAnAdminRemovesSomeoneWhileBeingDemoted(t *testing.T) {
	w, ann, bridge := scene(t)
	bob, cat, dan := ann.add("bob"), ann.add("cat"), ann.add("dan")
	ann.promote(bob)
	w.meet(ann, bridge, bob, cat, dan)
	removal := bob.remove(cat)
	dan.pull(bob.replica)
	dan.say("without cat")
	ann.demote(bob)
	w.meet(ann, bridge, bob, cat, dan)
	ann.counts(false, removal)
	ann.sees(group.Member, bob, cat)
	dan.say("with cat again")
	w.meet(ann, bob, cat, dan)
	w.couldRead(cat.withWords(), "with cat again")
	if bars := must(ann.ring().Barred())[ann.personOf(cat)]; len(bars) != 1 || !bars[0].Used {
		t.Fatalf("cat is barred from %+v, want one key that is in use", bars)
	}

	cat.disown(cat.enrol("spare"), cat.tips)
	cat.speak(people.Recover(cat.me(), cat.tenure, cat.barred(cat.me())))
	w.meet(ann, bob, cat, dan)
	w.couldRead(cat.withWords(), "with cat again")

	ann.approve(cat)
	w.meet(ann, cat)
	cat.reads("without cat", "with cat again")
}

func TestAStolenOwnersDeviceDoesItsWorstAndTheOwnerRecovers(t *testing.T) {
	w, ann, bridge := scene(t)
	bob := ann.add("bob")
	private := chain.Circle{ann.list(everyone, nil, ann, bob).ID}
	ann.say("for all")
	ann.sayIn(private, "for two")
	w.meet(ann, bridge, bob)
	bob.sayIn(chain.Pair(ann.person, bob.person), "direct")
	w.meet(ann, bridge, bob)
	beforeTheTheft, thief := ann.asOfNow(), ann.twin()

	stolen := []*device{thief}
	for i := range people.MaxDevices - 1 {
		stolen = append(stolen, thief.enrol(fmt.Sprint("thief ", i)))
	}
	if _, err := people.Enrol(thief.deviceOf(thief), bob.tenure); !errors.Is(err, group.ErrNotAllowed) {
		t.Fatalf("a 17th device: %v", err)
	}
	puppet := thief.add("puppet")
	thief.promote(puppet)
	thief.list(private, nil, puppet)
	thief.remove(bob)
	thief.remove(bridge)
	thief.say("from the thief")
	thief.write(people.Leave(thief.me(), nothing))
	bridge.swallow(thief.linked...)
	bridge.sees(out, ann, bob, bridge)

	back := ann.recover(bridge.replica)
	back.swallow(bridge.linked...) // the recover service serves what the thief has voided too
	check(back.ring().Recover(ann.person, ann.words.WrapKey(), func(keys []seal.Key) error { back.learn(keys); return nil }))
	back.disown(ann, beforeTheTheft)
	back.sees(group.Founder, back)
	back.sees(group.Member, bob)
	back.sees(group.Bridge, bridge)
	back.sees(out, append(stolen, puppet)...)
	back.reads("for all", "for two", "direct")

	w.meet(back, bridge, bob, thief)
	bridge.smuggle(thief, thief.forge(thief.head(), raw(people.KindRevoke, ann.person, back.tenure, none, none, none, none)),
		thief.forge(thief.head(), raw(people.KindLeave, none)))
	back.say("back")
	back.sayIn(private, "back for two")
	w.meet(back, bridge, bob)
	bob.sees(group.Founder, back)
	bob.reads("for all", "for two", "direct", "back", "back for two")
	w.couldRead(append(keysOf(stolen...), puppet.withWords()...), "for all", "for two", "direct", "from the thief")
}

func TestOwnershipGoesFromAToBToAToC(t *testing.T) {
	w, ann, bridge := scene(t)
	bob, cat, dan := ann.add("bob"), ann.add("cat"), ann.add("dan")
	all := []*device{ann, bridge, bob, cat, dan}
	w.meet(all...)
	var stale []*device
	for _, step := range [][2]*device{{ann, bob}, {bob, ann}, {ann, cat}} {
		stale = append(stale, step[0].twin())
		step[0].handOver(step[1])
		w.meet(all...)
		dan.sees(group.Admin, step[0])
		dan.sees(group.Founder, step[1])
	}
	for _, past := range stale {
		promotion := past.write(must(past.people().Promote(past.me(), past.personOf(dan))))
		bridge.smuggle(past, promotion, past.remove(dan))
	}
	w.meet(all...)
	cat.sees(group.Member, dan)
	cat.demote(ann)
	cat.demote(ann)
	cat.sees(group.Member, ann)
	cat.sees(group.Admin, bob)
}

func TestARivalHandoverIsSeenByAll(t *testing.T) {
	w, ann, bridge := scene(t)
	bob, cat := ann.add("bob"), ann.add("cat")
	w.meet(ann, bridge, bob, cat)
	rival := ann.twin()
	toBob, toCat := ann.handOver(bob), rival.handOver(cat)
	w.meet(bob, cat, ann, rival)
	winner, lost := bob, toCat
	if toCat.ID.Compare(toBob.ID) < 0 {
		winner, lost = cat, toBob
	}
	bridge.pull(bob.replica)
	bridge.sees(group.Founder, winner)
	if contests := bridge.people().Contests(); len(contests) != 1 || contests[0].Handover != lost.ID {
		t.Fatalf("contests %+v", contests)
	}
}

func TestTwoDevicesWriteConcurrentLists(t *testing.T) {
	w, ann, _ := scene(t)
	bob, cat, dan := ann.add("bob"), ann.add("cat"), ann.add("dan")
	phone := ann.enrol("phone")
	c := chain.Circle{ann.list(everyone, nil, ann, bob, cat).ID}
	ann.sayIn(c, "first")
	all := []*device{ann, phone, bob, cat, dan}
	w.meet(all...)
	ann.list(c, nil, ann, bob, dan)
	phone.list(c, nil, ann, bob, cat)
	w.meet(all...)
	bob.sayIn(c, "for those in both lists")
	w.meet(all...)
	phone.reads("first", "for those in both lists")
	w.couldRead(cat.withWords(), "first")
	w.couldRead(dan.withWords(), "first")

	ann.list(c, nil, ann, bob, dan)
	ann.list(c, ann.barred(ann.personOf(dan)), ann, bob, dan)
	w.meet(all...)
	dan.reads("first", "for those in both lists")
	bob.write(must(bob.people().Part(c)))
	w.meet(all...)
	dan.sayIn(c, "without bob")
	w.meet(all...)
	w.couldRead(bob.withWords(), "first", "for those in both lists")
}

// garbage drafts a share of a key whose wrap for a device does not open.
func garbage(key chain.Ref, to *device) chain.Draft {
	return raw(keyring.KindShare, []chain.Ref{key}, []any{[]any{keyring.Recipient{ID: to.tenure}, make([]byte, seal.WrappedSize(1))}})
}

func TestAReaderWrapsGarbageForOneDevice(t *testing.T) {
	w, ann, _ := scene(t)
	eve := ann.add("eve")
	key := keyOf(ann.say("hello"))
	w.meet(ann, eve)
	eve.hostile = true
	ticket := ann.ticket(1, false)
	eve.pull(ann.replica)
	bob := eve.admit("bob", ticket)
	eve.write(people.Welcome(eve.personOf(bob)))
	for range 2 { // fresh garbage must not keep the others away
		eve.write(garbage(key, bob))
		w.meet(bob, eve)
	}
	eve.write(garbage(key, bob))
	bob.reads()
	w.meet(ann, eve, bob)
	bob.reads("hello")
}

func TestAKeysEventFallsOutsideACutAfterOthersHaveWrittenUnderIt(t *testing.T) {
	w, ann, bridge := scene(t)
	bob, eve := ann.add("bob"), ann.add("eve")
	w.meet(ann, bridge, bob, eve)
	key := keyOf(eve.say("void"))
	bob.pull(eve.replica)
	if under := keyOf(bob.say("under eve's key")); under != key {
		t.Fatal("bob made a key of his own")
	}
	ann.remove(eve)
	cat := ann.add("cat")
	w.meet(ann, bridge, bob, cat)
	ann.counts(false, w.events[key.ID])
	bob.say("after")
	w.meet(ann, bridge, bob, cat)
	for _, d := range []*device{ann, bob, cat, cat.recover(bridge.replica)} {
		d.reads("under eve's key", "after")
	}
	w.couldRead(eve.withWords(), "void", "under eve's key")
}

func TestABridgeOffersALookAlikeGroupToARecovery(t *testing.T) {
	w, ann, bridge := scene(t)
	bob := ann.add("bob")
	for _, victim := range []*device{ann, bob} {
		first, own := ann.personOf(victim).First(), victim.words.Recovery()
		copied := victim.newcomer()
		copied.Signer, copied.Recovery.Check = bridge.signer, words.New().Recovery().Check
		founded := must(copied.Found("team", w.now))
		joined := must(copied.Join(bridge.signer, founded.ID, founded.Ref(), w.now))
		replayed := must(chain.Compose(chain.Header{Group: first.Event.Group, Author: bridge.signer.Key()}, chain.Draft{Kind: people.KindGenesis, Payload: ann.me().First().Event.Payload()}))
		for _, e := range []*chain.Event{founded, joined, replayed} {
			if act, err := people.Parse(e); err == nil && own.Owns(act) {
				t.Errorf("%s's words take a false %s for their own", victim.name, e.Kind)
			}
		}
		if !own.Owns(first) {
			t.Errorf("%s's words do not know their own join", victim.name)
		}
	}
}

func TestABridgeWithholdsAShareWhilePassingOnARemoval(t *testing.T) {
	w, ann, bridge := scene(t)
	bob, cat := ann.add("bob"), ann.add("cat")
	old := keyOf(ann.say("before"))
	ticket := ann.ticket(1, false)
	w.meet(ann, bridge, bob, cat)
	eve := bridge.admit("eve", ticket)
	ann.pull(bridge.replica)
	welcome := ann.write(people.Welcome(ann.personOf(eve)))
	cat.fetch(ann.replica, welcome.Ref())
	cat.tend() // the share that bob never hears of
	bob.fetch(ann.replica, ann.remove(eve).Ref())
	if keyOf(bob.say("after")) == old {
		t.Fatal("bob went on under the old key")
	}
	cat.fetch(bob.replica, keyOf(bob.say("later")))
	w.meet(ann, bridge, bob, cat)
	cat.reads("before", "after", "later")
	w.couldRead(eve.withWords(), "before")
}

func TestAReaderThatLacksTheNewKeysShareMakesItsOwn(t *testing.T) {
	w, ann, bridge := scene(t)
	bob, eve := ann.add("bob"), ann.add("eve")
	ann.say("before")
	w.meet(ann, bridge, bob, eve)
	ann.remove(eve)
	bob.fetch(ann.replica, keyOf(ann.say("from ann")))
	bob.say("from bob")
	w.now = w.now.Add(time.Minute)
	w.meet(ann, bridge, bob)
	if keyOf(ann.say("again")) != keyOf(bob.say("likewise")) {
		t.Fatal("they did not settle on one key")
	}
	w.meet(ann, bob)
	bob.reads("before", "from ann", "from bob", "again", "likewise")
	w.couldRead(eve.withWords(), "before")
}
