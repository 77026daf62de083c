package promises

import (
	"bytes"
	"flag"
	"fmt"
	"slices"
	"testing"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/chain/people"
	"idrelay/chain/seal"
)

var (
	seeds     = flag.Uint64("seeds", 4, "how many random histories to hold to the promises")
	firstSeed = flag.Uint64("seed", 1, "the first of them")
	steps     = flag.Int("steps", 200, "how many things happen in each")
)

func TestThePromisesHoldInRandomHistories(t *testing.T) {
	var tried tally
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			b := newBrawl(found(t, seed))
			for i := range *steps {
				if b.step(); i%50 == 25 {
					b.checkPurity(pick(b.world, b.devices).linked)
				}
			}
			b.heal()
			b.checkPurity(b.history())
			b.checkEveryReaderReads(&tried)
			b.checkTheWordsRestore(&tried)
			b.checkSecrecy(&tried)
		})
	}
	if t.Logf("%+v", tried); *seeds > 1 && !t.Failed() && (tried.kept == 0 || tried.read == 0 || tried.restored == 0) {
		t.Error("the histories put some promise to no test")
	}
}

// A tally counts the cases that were judged, and those that the promises leave out.
type tally struct{ kept, pardoned, read, orphaned, restored int }

// heal ends all partitions, and has the owner approve whoever a void exclusion has left barred.
func (b *brawl) heal() {
	for _, d := range b.devices {
		b.bridge.swallow(d.linked...)
	}
	b.settle(append([]*device{b.bridge}, b.devices...), func(d *device) {
		b.duties(d)
		if !d.may(d, group.Administer) {
			return
		}
		for _, other := range b.where(func(o *device) bool { return !o.hostile && d.personOf(o) != nil }) {
			if keys := d.barred(d.personOf(other)); len(keys) > 0 {
				b.pardoned(pardon{act: d.approve(other), people: []*device{other}, keys: keys})
			}
		}
	})
}

func (b *brawl) honestReaders(c chain.Circle) []*device {
	return b.where(func(d *device) bool { return !d.hostile && d.may(d, group.ReadIn(c)) })
}

// due reports whether a device is owed a message. It is not if no honest reader is left who has the key, or no admin to let it back in.
func (b *brawl) due(m message, to *device) bool {
	return !slices.Contains(to.barred(to.me()), keyOf(m.Event)) && slices.ContainsFunc(b.honestReaders(m.circle), func(d *device) bool {
		_, held := d.secrets[keyOf(m.Event).ID]
		return held && slices.Contains(b.devices[:b.healed], d)
	})
}

// checkEveryReaderReads is the fourth promise.
func (b *brawl) checkEveryReaderReads(tried *tally) {
	b.healed = len(b.devices)
	for _, m := range b.messages {
		for _, d := range b.honestReaders(m.circle) {
			b.checkReads(d, m, tried)
		}
	}
}

func (b *brawl) checkReads(d *device, m message, tried *tally) {
	if !d.Counts(m.Ref()) || !d.people().Listed(m.circle, d.people().Device(m.Tenure).Person) {
		return
	}
	if text, _ := d.open(m.Event); text == m.text {
		tried.read++
	} else if tried.orphaned++; b.due(m, d) {
		b.Fatalf("%s cannot open %q", d.name, m.text)
	}
}

// checkTheWordsRestore is the fifth. Only the bridge is online, and then every old device turns thief.
func (b *brawl) checkTheWordsRestore(tried *tally) {
	lost := pick(b.world, b.honestReaders(everyone))
	if lost == nil {
		return
	}
	role, old := lost.me().Role, b.where(func(d *device) bool { return d.person == lost.person })
	back := lost.recover(b.bridge.replica)
	for _, m := range b.messages {
		if back.people().In(m.circle, back.me()) {
			b.checkReads(back, m, tried)
		}
	}
	for _, d := range old {
		if known := back.deviceOf(d); known != nil && known.Current() {
			back.disown(d, back.tips)
		}
	}
	texts := back.texts()
	for _, d := range old {
		d.pull(back.replica)
		for range 4 {
			b.misbehave(d)
		}
		back.swallow(d.linked...)
	}
	back.sees(group.Role(role), back)
	back.sees(out, old...)
	back.reads(texts...)
	b.say(back, everyone)
	tried.restored++
}

// checkSecrecy is the second and the third.
func (b *brawl) checkSecrecy(tried *tally) {
	for _, e := range b.events {
		for _, secret := range []string{"secret text", secretKind, secretChannel} {
			if bytes.Contains(chain.Append(nil, e), []byte(secret)) {
				b.Fatalf("a %s shows %q", e.Kind, secret)
			}
		}
	}
	loot := map[string]map[chain.ID]string{}
	opens := func(key *seal.WrapKey, m message) bool {
		name := string(key.Public())
		if loot[name] == nil {
			loot[name] = b.loot(key)
		}
		return loot[name][m.ID] != ""
	}
	for _, d := range b.where(func(d *device) bool { return d.me().Role == people.Bridge }) {
		b.couldRead(d.withWords())
	}
	for _, m := range b.messages {
		for _, d := range slices.Concat(m.removed, m.gone) {
			removed := slices.Contains(m.removed, d)
			switch {
			case !opens(d.wrap, m) && (!removed && !slices.Contains(m.goneWords, d) || !opens(d.words.WrapKey(), m)):
				tried.kept++
			case b.letBackIn(d, m, removed):
				tried.pardoned++
			default:
				b.Fatalf("%s opens %q, whose writer had heard of its exclusion", d.name, m.text)
			}
		}
	}
}

// letBackIn reports whether someone with the right to has given a device a message on purpose.
func (b *brawl) letBackIn(d *device, m message, removed bool) bool {
	return slices.ContainsFunc(b.pardons, func(p *pardon) bool {
		for above := d; above != nil && !removed && p.heeded; above = above.parent {
			if slices.Contains(p.kept, above) {
				return true
			}
		}
		return p.heeded && slices.Contains(p.keys, keyOf(m.Event)) && (!removed || p.act.Seq > 0) &&
			slices.ContainsFunc(p.people, func(o *device) bool { return o.person == d.person })
	})
}
