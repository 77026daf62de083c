package eventstore

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"sync/atomic"

	"idrelay/chain"
	"idrelay/chain/keyring"
	"idrelay/chain/people"
	"idrelay/chain/seal"
	"idrelay/eventstore/internal/link"
)

// A heldKey is one whose secret the node has learnt.
type heldKey struct {
	secret seal.Secret
	circle chain.Circle
	// last is kept since a writer's events come in runs.
	last atomic.Pointer[seal.Writer]
}

func (k *heldKey) writer(h *chain.Header) *seal.Writer {
	w := k.last.Load()
	if !w.Wrote(h) {
		w = k.secret.Writer(h)
		k.last.Store(w)
	}
	return w
}

type secretName struct {
	log *Log
	key chain.ID
}

// opens reports whether what a tenure has sealed under a key, which may be nil, is for this node to show.
func (k *heldKey) opens(state *people.State, tenure chain.ID) bool {
	if k == nil {
		return false
	}
	d := state.Device(tenure)
	return d != nil && state.Listed(k.circle, d.Person)
}

// heldKey returns nil if the node lacks the secret.
func (c *catalog) heldKey(id chain.ID) (*heldKey, error) {
	s := c.log.store
	if k, ok := s.secrets.Get(secretName{c.log, id}); ok {
		return k, nil
	}
	it, err := c.itemUnder(append(key(keySecret), id[:]...))
	if it == nil {
		return nil, err
	}
	secret, err := s.wrapKey().Unlock(id, it.Secret)
	if err != nil {
		return nil, nil //nolint:nilerr // the store was another node's, whose secrets this one was not given
	}
	k := &heldKey{secret: secret, circle: it.Circle}
	s.secrets.Add(secretName{c.log, id}, k)
	return k, nil
}

func (l *Log) heldKey(id chain.ID) (k *heldKey, err error) {
	err = l.consult(func(c *catalog) (err error) {
		k, err = c.heldKey(id)
		return err
	})
	return k, err
}

// addSecrets drafts those that are neither held nor among the learnt, and adds them to these.
func (l *Log) addSecrets(d *draft, keys []seal.Key, event func(chain.Ref) (*chain.Event, error), learnt map[chain.ID]*heldKey) error {
	for _, k := range keys {
		held, err := l.heldKey(k.Ref.ID)
		made, failure := event(k.Ref)
		if err = cmp.Or(err, failure); err != nil {
			return err
		}
		if circle, ok := keyring.CircleOf(made); ok && held == nil && learnt[k.Ref.ID] == nil {
			learnt[k.Ref.ID] = &heldKey{secret: k.Secret, circle: circle}
			d.add(&item{Kind: itemSecret, Tip: k.Ref.ID, Secret: l.store.wrapKey().Lock(k.Ref.ID, k.Secret), Circle: circle})
		}
	}
	return nil
}

// Recover learns every secret that was wrapped for a person's recovery key, and opens what those seal. The key itself is not kept.
func (l *Log) Recover(person chain.ID, with *seal.WrapKey) error {
	l.committing.Lock()
	defer l.committing.Unlock()
	ring, ok := l.View().Ring()
	if !ok {
		return errors.New("only an encrypted group has keys to recover")
	}
	err := ring.Recover(person, with, func(keys []seal.Key) error {
		d := new(draft)
		if err := l.addSecrets(d, keys, ring.History.Event, map[chain.ID]*heldKey{}); err != nil {
			return err
		}
		return l.amend(d)
	})
	l.chosen, l.revealDue = chosenKeys{}, true
	l.reveal()
	l.publish(l.View().tree, l.View().cursor) // the node may owe shares now
	return err
}

// Ring returns the group's keys as of this view, unless the group is an open one.
func (v *View) Ring() (_ keyring.Ring, encrypted bool) {
	return keyring.Ring{Group: v.log.id, State: v.State().People(), History: keyHistory{v, v.tree}}, v.State().People() != nil
}

// KeyChanges returns a number that differs whenever a key, a share, a complaint or a secret has been stored, or a key has come into use.
func (v *View) KeyChanges() uint64 { return v.keyChanges }

// A keyHistory is a view's events, as a tree that may be later counts them.
type keyHistory struct {
	view *View
	tree *link.Tree
}

func (h keyHistory) Event(ref chain.Ref) (*chain.Event, error) {
	entry, err := h.view.Get(ref)
	return entry.Signed(), skipMissing(err)
}

func (h keyHistory) Counts(ref chain.Ref) bool {
	if branches := h.tree.BranchesOf(ref.Tenure); len(branches) == 1 {
		return h.tree.Counts(link.Spot{Branch: branches[0], Seq: ref.Seq}, ref.ID)
	}
	at, err := h.view.locate(ref)
	return err == nil && h.tree.Counts(at, ref.ID)
}

func (h keyHistory) Scan(prefix []byte, visit func(rest []byte) bool) error {
	return h.view.log.eachKey(append(key(keyRing), prefix...), visit)
}

func (h keyHistory) Secret(id chain.ID) (seal.Secret, bool, error) {
	k, err := h.view.log.heldKey(id)
	if k == nil {
		return seal.Secret{}, false, err
	}
	return k.secret, true, nil
}

func (h keyHistory) Used(id chain.ID) (used bool, err error) {
	err = h.view.log.eachKey(append(key(keyUse), id[:]...), func(rest []byte) bool {
		used = h.tree.Counts(link.Spot{Branch: int(numberOf(rest)), Seq: numberOf(rest[8:])}, chain.ID{})
		return !used
	})
	return used, err
}

// eachKey visits the rest of the index's keys under a prefix, and holds no lock while it does.
func (l *Log) eachKey(prefix []byte, visit func(rest []byte) bool) error {
	for from, limit := []byte(nil), 16; ; limit = min(4*limit, 1024) {
		pairs, err := l.listed(prefix, from, limit)
		if err != nil || slices.ContainsFunc(pairs, func(p Pair) bool { return !visit(p.Key) }) || len(pairs) < limit {
			return err
		}
		from = append(bytes.Clone(pairs[limit-1].Key), 0)
	}
}

func skipMissing(err error) error {
	if errors.Is(err, ErrNotFound) || errors.Is(err, ErrDamaged) {
		return nil
	}
	return err
}
