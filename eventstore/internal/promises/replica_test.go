// Package promises holds the rules of encrypted groups to what they promise, in a world with no disk, network or clock.
// Each device has a linker of its own, so what is linked, what counts and what sync would carry are all the node's own answers.
package promises

import (
	"bytes"
	"maps"
	"slices"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/chain/keyring"
	"idrelay/chain/people"
	"idrelay/chain/seal"
	"idrelay/eventstore/internal/link"
)

// A replica is one node's linked events. It is a link.Archive and a keyring.History.
type replica struct {
	w      *world
	linker *link.Linker
	tree   *link.Tree
	// linked is in the order of linking, and index is sorted.
	linked  []*chain.Event
	byID    map[chain.ID]link.Link
	bySpot  map[link.Spot]link.Link
	index   [][]byte
	secrets map[chain.ID]seal.Secret
	// signer and wrap are nil for a replica that only looks on.
	signer *chain.Signer
	wrap   *seal.WrapKey
}

func (w *world) replica() *replica {
	r := &replica{
		w: w, linker: link.NewLinker(func(string) {}), tree: link.NewTree(w.group, nil),
		byID: map[chain.ID]link.Link{}, bySpot: map[link.Spot]link.Link{}, secrets: map[chain.ID]seal.Secret{},
	}
	r.tree.Evaluate()
	return r
}

func (r *replica) state() *group.State   { return r.tree.State }
func (r *replica) people() *people.State { return r.tree.State.People() }
func (r *replica) ring() keyring.Ring {
	return keyring.Ring{Group: r.w.group, State: r.people(), History: r}
}

func (r *replica) digest() chain.ID {
	_, digest := r.tree.Tips()
	return digest
}

func (r *replica) has(e *chain.Event) bool { return r.byID[e.ID].Event != nil }

func (r *replica) At(at link.Spot) (chain.ID, link.Order, error) {
	return r.bySpot[at].ID, r.bySpot[at].Order, nil
}

func (r *replica) Event(ref chain.Ref) (*chain.Event, error) { return r.byID[ref.ID].Event, nil }

func (r *replica) Counts(ref chain.Ref) bool {
	l, linked := r.byID[ref.ID]
	return linked && r.tree.Counts(l.At, ref.ID)
}

func (r *replica) Scan(prefix []byte, visit func([]byte) bool) error {
	from, _ := slices.BinarySearchFunc(r.index, prefix, bytes.Compare)
	for _, entry := range r.index[from:] {
		if rest, ok := bytes.CutPrefix(entry, prefix); !ok || !visit(rest) {
			break
		}
	}
	return nil
}

func (r *replica) Secret(key chain.ID) (seal.Secret, bool, error) {
	s, held := r.secrets[key]
	return s, held, nil
}

func (r *replica) Used(key chain.ID) (bool, error) {
	return slices.ContainsFunc(r.linked, func(e *chain.Event) bool {
		return e.Kind == chain.KindSealed && keyOf(e).ID == key && r.Counts(e.Ref())
	}), nil
}

func keyOf(sealed *chain.Event) chain.Ref { return must(seal.KeyOf(&sealed.Header)) }

func (r *replica) commit(b *link.Batch) {
	check(b.Drain(1 << 30))
	r.tree = b.Finish()
	for _, l := range b.Linked {
		r.linked, r.byID[l.ID], r.bySpot[l.At], r.w.events[l.ID] = append(r.linked, l.Event), l, l, l.Event
		for _, entry := range keyring.Entries(l.Event, uint64(len(r.linked))) {
			at, _ := slices.BinarySearchFunc(r.index, entry, bytes.Compare)
			r.index = slices.Insert(r.index, at, entry)
		}
		own := func(to keyring.Recipient) bool {
			return r.signer != nil && !to.Recovery && r.byID[to.ID].Author == r.signer.Key()
		}
		r.learn(must(keyring.Unwrap(l.Event, own, r.wrap, r.Event)))
	}
	r.linker.Tidy(r.w.now)
}

func (r *replica) learn(keys []seal.Key) {
	for _, k := range keys {
		r.secrets[k.Ref.ID] = k.Secret
	}
}

// offer hands over events in any order and in batches of any size.
func (r *replica) offer(source link.Source, events []*chain.Event) {
	events = slices.DeleteFunc(slices.Clone(events), r.has)
	r.w.dice.Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
	for some := range slices.Chunk(events, 1+len(events)/(1+r.w.dice.IntN(4))) {
		r.linker.Offer(must(link.Arrive(r.tree, source, some)))
		r.commit(r.linker.Begin(r.tree, r, link.Room{}, 0))
	}
}

// hear links those of some events that a node would take from a peer.
func (r *replica) hear(events ...*chain.Event) { r.offer(link.Source{}, events) }

// swallow links events whether or not they count, as an import does.
func (r *replica) swallow(events ...*chain.Event) { r.offer(link.Source{Complete: true}, events) }

// pull is sync: it asks for the chains that end in the other's tips, and then for what those lack.
func (r *replica) pull(from *replica) {
	tips, _ := from.tree.Tips()
	r.fetch(from, tips...)
}

// fetch takes some events and what they depend on, and nothing else.
func (r *replica) fetch(from *replica, wanted ...chain.Ref) {
	defer r.linker.Reset()
	for sent := map[chain.ID]bool{}; ; wanted = r.linker.Missing(nil, 1<<20) {
		var events []*chain.Event
		for _, ref := range wanted {
			for e := from.byID[ref.ID].Event; e != nil && !r.has(e) && !sent[e.ID]; e = from.byID[e.Prev].Event {
				sent[e.ID], events = true, append(events, e)
			}
		}
		if len(events) == 0 {
			return
		}
		r.hear(events...)
	}
}

// copy returns a replica that has what this one has, and goes its own way.
func (r *replica) copy() *replica {
	c := r.w.replica()
	c.swallow(r.linked...)
	c.signer, c.wrap, c.secrets = r.signer, r.wrap, maps.Clone(r.secrets)
	return c
}

// tips is what a cut would preserve of a tenure: all that counts.
func (r *replica) tips(tenure chain.ID) []chain.Ref { return r.tree.TipsOf(tenure) }

// open returns the text of a counted message, if a node would show it.
func (r *replica) open(e *chain.Event) (text string, shown bool) {
	if e.Kind != chain.KindSealed || !r.Counts(e.Ref()) {
		return "", false
	}
	secret, held := r.secrets[keyOf(e).ID]
	circle, _ := keyring.CircleOf(r.byID[keyOf(e).ID].Event)
	if !held || !r.people().Listed(circle, r.people().Device(e.Tenure).Person) {
		return "", false
	}
	opened, _, err := seal.Open(e, secret.EventKey(&e.Header))
	if err != nil {
		return "", false
	}
	return string(opened.Payload()), true
}

// texts returns all that a node would show, sorted.
func (r *replica) texts() (texts []string) {
	for _, e := range r.linked {
		if text, shown := r.open(e); shown {
			texts = append(texts, text)
		}
	}
	slices.Sort(texts)
	return texts
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
