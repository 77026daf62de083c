package promises

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/cryptotest"
	"time"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/chain/keyring"
	"idrelay/chain/people"
	"idrelay/chain/seal"
	"idrelay/chain/words"
	"idrelay/eventstore/internal/link"
)

// Every message has these, so that a test can look for them in the clear.
const secretKind, secretChannel = "plan.secret", "surprise-party"

var everyone chain.Circle

// A world is one group. Nothing passes between its devices until a test says so, so they are partitioned by default.
type world struct {
	*testing.T
	dice    *rand.Rand
	group   chain.ID
	now     time.Time
	devices []*device
	// events holds all that anyone has ever linked.
	events map[chain.ID]*chain.Event
}

// A device is a node that takes part.
type device struct {
	*replica
	name           string
	words          words.Words
	person, tenure chain.ID
	parent         *device
	// A hostile device does no duties, and nothing is promised to it.
	hostile bool
}

// found returns a world and its founder.
func found(t *testing.T, seed uint64) (*world, *device) {
	cryptotest.SetGlobalRandom(t, seed)
	w := &world{T: t, dice: rand.New(rand.NewPCG(seed, 0)), now: time.UnixMilli(1_767_268_800_000), events: map[chain.ID]*chain.Event{}}
	d := w.device("ann", words.New())
	genesis := must(d.newcomer().Found("team", w.now))
	w.group, d.person, d.tenure = genesis.ID, genesis.ID, genesis.ID
	d.replica = d.copy() // now of the group
	d.hear(genesis)
	return w, d
}

func (w *world) device(name string, its words.Words) *device {
	d := &device{replica: w.replica(), name: name, words: its}
	d.signer = chain.GenerateSigner()
	d.wrap = seal.DeviceKey(d.signer)
	w.devices = append(w.devices, d)
	return d
}

func (d *device) self() people.Self { return people.Self{Name: d.name, WrapKey: d.wrap.Public()} }

func (d *device) newcomer() people.Newcomer {
	return people.Newcomer{Signer: d.signer, Name: d.name, Device: d.self(), Recovery: d.words.Recovery()}
}

// personOf and deviceOf return how a replica sees someone, or nil.
func (r *replica) personOf(d *device) *people.Person { return r.people().Person(d.person) }
func (r *replica) deviceOf(d *device) *people.Device { return r.people().Device(d.tenure) }
func (d *device) me() *people.Person                 { return d.personOf(d) }

func (r *replica) may(d *device, c group.Capability) bool { return r.state().May(d.signer.Key(), c) }

// write is how an honest node adds to its chain.
func (d *device) write(draft chain.Draft) *chain.Event {
	b := d.linker.Begin(d.tree, d.replica, link.Room{}, 1)
	e := must(b.Write(d.signer.Key(), draft, d.w.now))
	d.signer.SignEvents(e)
	d.commit(b)
	return e
}

// forge writes after any event of the device's chain, whatever its standing.
func (d *device) forge(prev chain.Ref, draft chain.Draft, after ...chain.Ref) *chain.Event {
	position := chain.Header{Group: d.w.group, Author: d.signer.Key(), Tenure: d.tenure, Seq: prev.Seq + 1, Prev: prev.ID, After: after, Time: d.w.now.UnixMilli()}
	e := must(chain.Compose(position, draft))
	d.signer.SignEvents(e)
	d.swallow(e)
	return e
}

func (d *device) head() chain.Ref { return d.tree.Branch(d.tree.Longest(d.tenure)).Ref() }

// raw drafts an event from the fields that the protocol lists.
func raw(kind string, fields ...any) chain.Draft {
	return chain.Draft{Kind: kind, Payload: chain.Encode(fields)}
}

var none = []any{}

// smuggle makes everyone who syncs from a member link some events, whether or not those count.
func (d *device) smuggle(from *device, events ...*chain.Event) {
	d.swallow(from.linked...)
	for _, e := range events {
		d.forge(d.head(), chain.Draft{Kind: "group.unknown"}, e.Ref())
	}
}

// speak writes a statement with the person's words.
func (d *device) speak(draft chain.Draft) *chain.Event {
	e := must(people.Statement(d.words.Signer(), d.w.group, draft, d.w.now))
	d.w.now = d.w.now.Add(time.Millisecond)
	d.hear(e)
	return e
}

type ticket struct {
	invite  chain.Ref
	secret  *chain.Signer
	expires time.Time
	bridge  bool
}

func (d *device) ticket(uses uint32, bridge bool) ticket {
	t := ticket{secret: chain.GenerateSigner(), expires: d.w.now.Add(time.Hour), bridge: bridge}
	t.invite = d.write(must(d.people().OpenInvite(d.me(), t.secret.Key(), uses, t.expires.UnixMilli(), bridge))).Ref()
	return t
}

// admit lets someone in, with no look at the ticket's terms.
func (d *device) admit(name string, t ticket) *device {
	joiner := d.w.device(name, words.New())
	join := must(joiner.newcomer().Join(t.secret, d.w.group, t.invite, d.w.now))
	joiner.person, joiner.tenure = join.ID, join.ID
	d.swallow(join)
	d.write(group.Admit(join.ID))
	joiner.pull(d.replica)
	joiner.swallow(join)
	return joiner
}

// add invites, admits, welcomes and serves someone.
func (d *device) add(name string) *device {
	joiner := d.admit(name, d.ticket(1, false))
	d.tend()
	joiner.pull(d.replica)
	return joiner
}

func (d *device) addBridge() *device { return d.admit("bridge", d.ticket(1, true)) }

func (d *device) promote(other *device) {
	d.write(must(d.people().Promote(d.me(), d.personOf(other))))
}

func (d *device) demote(other *device) {
	d.write(must(d.people().Demote(d.me(), d.personOf(other), d.tips)))
}

func (d *device) remove(other *device) *chain.Event {
	return d.write(must(d.people().Remove(d.me(), d.personOf(other), d.tips)))
}

func (d *device) handOver(next *device) *chain.Event {
	return d.speak(must(d.people().Handover(d.me(), d.personOf(next), d.tips)))
}

func (d *device) leave() *chain.Event { return d.write(people.Leave(d.me(), d.tips)) }

// apply signs a further device's join, which nobody has consented to yet.
func (d *device) apply(name string, parent *device, at *replica) (*device, *chain.Event) {
	child := d.w.device(name, d.words)
	var named chain.ID
	if child.person, child.parent = d.person, parent; parent != nil {
		named, child.hostile = parent.tenure, parent.hostile
	}
	join := must(people.NewDevice(child.signer, child.self(), d.w.group, d.person, named, d.w.now))
	child.tenure = join.ID
	child.swallow(append(slices.Clone(at.linked), join)...)
	return child, join
}

func (d *device) enrol(name string) *device {
	child, join := d.apply(name, d, d.replica)
	d.swallow(join)
	d.write(must(people.Enrol(d.deviceOf(d), join.ID)))
	d.tend()
	child.pull(d.replica)
	return child
}

// recover is a new machine with the person's words, which has only one member to ask.
func (d *device) recover(from *replica) *device {
	synced := d.w.replica()
	synced.pull(from)
	back, join := d.apply(d.name+"'s new machine", nil, synced)
	back.speak(people.Recover(back.me(), join.ID, nil))
	check(back.ring().Recover(d.person, d.words.WrapKey(), func(keys []seal.Key) error {
		back.learn(keys)
		return nil
	}))
	return back
}

func (d *device) revocation(by *people.Device, target *device, tips people.Tips, kept []*device) chain.Draft {
	var keep []*people.Device
	for _, k := range kept {
		keep = append(keep, d.deviceOf(k))
	}
	return must(people.Revoke(by, d.deviceOf(target), keep, tips, nil))
}

func (d *device) revoke(target *device, kept ...*device) {
	d.write(d.revocation(d.deviceOf(d), target, d.tips, kept))
}

// disown revokes by the words.
func (d *device) disown(target *device, tips people.Tips, kept ...*device) *chain.Event {
	return d.speak(d.revocation(nil, target, tips, kept))
}

// asOfNow returns tips that go on preserving just what counts now.
func (r *replica) asOfNow() people.Tips { return r.tree.TipsOf }

func nothing(chain.ID) []chain.Ref { return nil }

func (d *device) list(c chain.Circle, keys []chain.Ref, members ...*device) *chain.Event {
	var listed []*people.Person
	for _, m := range members {
		listed = append(listed, d.personOf(m))
	}
	return d.write(must(d.people().List(d.me(), c, listed, keys)))
}

func (d *device) key(c chain.Circle) *seal.Key {
	if key := must(d.ring().Choose(c)); key != nil {
		return key
	}
	return must(d.ring().Make(c, func(draft chain.Draft) (chain.Ref, error) { return d.write(draft).Ref(), nil }))
}

func (d *device) sealed(key *seal.Key, text string) chain.Draft {
	writer := &chain.Header{Group: d.w.group, Author: d.signer.Key(), Tenure: d.tenure}
	return key.Seal(writer, chain.Draft{Kind: secretKind, Channel: secretChannel, Payload: []byte(text)})
}

func (d *device) sayIn(c chain.Circle, text string) *chain.Event {
	return d.write(d.sealed(d.key(c), text))
}

func (d *device) say(text string) *chain.Event { return d.sayIn(everyone, text) }

// tend does what a steward does, and returns whom it welcomed.
func (d *device) tend() (welcomed []chain.ID) {
	if d.people() == nil || !d.may(d, group.Read) {
		return nil
	}
	for _, known := range d.people().People() {
		if p := d.people().Person(known.ID); p.Role == people.Waiting && p.Current() && d.state().WelcomeRefusal(p, d.w.now) == nil {
			d.write(people.Welcome(p))
			welcomed = append(welcomed, p.ID)
		}
	}
	for draft := range must(d.ring().Duties(d.state().Device(d.signer.Key()))).Drafts() {
		d.write(draft)
	}
	return welcomed
}

// barred returns the keys that shut a person out.
func (r *replica) barred(p *people.Person) (keys []chain.Ref) {
	for _, bar := range must(r.ring().Barred())[p] {
		keys = append(keys, bar.Key)
	}
	return keys
}

func (d *device) approve(other *device) *chain.Event {
	return d.write(must(d.people().Approve(d.me(), d.personOf(other), d.barred(d.personOf(other)))))
}

// meet syncs some devices with each other, and has the honest ones do their duties, until nothing more happens.
func (w *world) meet(devices ...*device) { w.settle(devices, func(d *device) { d.tend() }) }

func (w *world) settle(devices []*device, duties func(*device)) {
	w.Helper()
	for range 20 {
		before := len(devices[0].linked)
		for _, d := range devices {
			d.pull(devices[0].replica)
			if !d.hostile {
				duties(d)
			}
			devices[0].pull(d.replica)
		}
		if len(devices[0].linked) == before && !slices.ContainsFunc(devices, func(d *device) bool { return d.digest() != devices[0].digest() }) {
			return
		}
	}
	w.Fatal("the devices never come to rest on one digest")
}

func (w *world) history() []*chain.Event {
	return slices.SortedFunc(maps.Values(w.events), func(a, b *chain.Event) int { return a.ID.Compare(b.ID) })
}

// loot returns the messages that a private key opens, given all that anyone ever wrote. It tries the key on
// every wrap, whomever that is for, and each secret that it gets on every message, whichever key that names.
func (w *world) loot(with *seal.WrapKey) map[chain.ID]string {
	secrets, opened := map[seal.Secret]bool{}, map[chain.ID]string{}
	event := func(ref chain.Ref) (*chain.Event, error) { return w.events[ref.ID], nil }
	for _, e := range w.events {
		for _, k := range must(keyring.Unwrap(e, func(keyring.Recipient) bool { return true }, with, event)) {
			secrets[k.Secret] = true
		}
	}
	for _, e := range w.events {
		for secret := range secrets {
			if plain, _, err := seal.Open(e, secret.EventKey(&e.Header)); err == nil {
				opened[e.ID] = string(plain.Payload())
			}
		}
	}
	return opened
}

func (w *world) sameTexts(what string, got, want []string) {
	w.Helper()
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		w.Fatalf("%s %q, want %q", what, got, want)
	}
}

// reads fails unless a device shows just these.
func (d *device) reads(texts ...string) {
	d.w.Helper()
	d.w.sameTexts(d.name+" reads", d.texts(), texts)
}

// couldRead fails unless some keys, with every bridge's help, open just these.
func (w *world) couldRead(keys []*seal.WrapKey, texts ...string) {
	w.Helper()
	opened := map[chain.ID]string{}
	for _, key := range keys {
		maps.Copy(opened, w.loot(key))
	}
	w.sameTexts("the attacker opens", slices.Collect(maps.Values(opened)), texts)
}

// withWords is all that a person with one device holds, and keysOf what a thief of some devices does.
func (d *device) withWords() []*seal.WrapKey { return []*seal.WrapKey{d.wrap, d.words.WrapKey()} }

func keysOf(devices ...*device) (keys []*seal.WrapKey) {
	for _, d := range devices {
		keys = append(keys, d.wrap)
	}
	return keys
}

// out is the role of a device that is no member.
const out group.Role = ""

// sees fails unless, to one device, others have a role.
func (d *device) sees(role group.Role, others ...*device) {
	d.w.Helper()
	for _, other := range others {
		got := out
		if t := d.state().Member(other.signer.Key()); t != nil {
			got = t.Role
		}
		if got != role {
			d.w.Fatalf("to %s, %s has the role %q, want %q", d.name, other.name, got, role)
		}
	}
}

func (d *device) counts(want bool, events ...*chain.Event) {
	d.w.Helper()
	for _, e := range events {
		if d.Counts(e.Ref()) != want {
			d.w.Fatalf("to %s, it is %v that a %s counts", d.name, !want, e.Kind)
		}
	}
}

// twin is a second holder of a device's key, such as its thief.
func (d *device) twin() *device {
	twin := *d
	twin.replica, twin.hostile = d.copy(), true
	return &twin
}
