package eventstore

import (
	"bytes"
	"fmt"
	"slices"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/chain/keyring"
	"idrelay/chain/people"
	"idrelay/chain/seal"
)

// In an encrypted group the store seals each draft inside the commit that gives it its position. So no
// removal can be linked between the choice of a key and the event, and callers write as in an open group.

// chosenKeys holds for as long as no act, key or share is linked.
type chosenKeys struct {
	state    *people.State
	byCircle map[chain.Circle]chosenKey
}

type chosenKey struct {
	made   chain.Ref
	writer *seal.Writer
}

// seal returns what is to be written for a draft, and first writes a new key if there is none that may be used.
func (b *batch) seal(d chain.Draft) (chain.Draft, *seal.Label, error) {
	if rules, _ := b.Rules(); rules == group.Open || !seal.Sealable(d.Kind) {
		if d.Circle != (chain.Circle{}) {
			return d, nil, fmt.Errorf("%w: only an encrypted group's messages can be for a few", group.ErrNotAllowed)
		}
		return d, nil, nil
	}
	self := b.log.store.signer.Key()
	tenure, err := b.Writer(self, chain.KindSealed)
	if err != nil {
		return d, nil, err
	}
	if !b.State.May(self, group.ReadIn(d.Circle)) {
		return d, nil, fmt.Errorf("%w: this node is not among those who read there", group.ErrNotAllowed)
	}
	key, err := b.keyOf(d.Circle, &chain.Header{Group: b.Group, Author: self, Tenure: tenure.ID})
	if err != nil {
		return d, nil, err
	}
	sealed, label := key.writer.Seal(key.made, d)
	return sealed, label, nil
}

func (b *batch) keyOf(c chain.Circle, own *chain.Header) (chosenKey, error) {
	chosen := &b.log.chosen
	if chosen.state != b.State.People() {
		*chosen = chosenKeys{b.State.People(), map[chain.Circle]chosenKey{}}
	}
	if key := chosen.byCircle[c]; key.writer.Wrote(own) {
		return key, nil
	}
	ring := keyring.Ring{Group: b.Group, State: chosen.state, History: keyHistory{b.base, &b.Tree}}
	key, err := ring.Choose(c)
	if key == nil && err == nil {
		key, err = ring.Make(c, func(d chain.Draft) (chain.Ref, error) {
			e, err := b.writeOwn(d)
			if err != nil {
				return chain.Ref{}, err
			}
			return e.Ref(), nil
		})
	}
	if err != nil {
		return chosenKey{}, err
	}
	chosen.byCircle[c] = chosenKey{key.Ref, key.Secret.Writer(own)}
	return chosen.byCircle[c], nil
}

// takeKeys learns the secrets that the batch's shares hold for this node, and says which of its sealed events stay shut.
func (b *batch) takeKeys(d *draft, all []arrived) error {
	l, state := b.log, b.State.People()
	if state == nil {
		return nil
	}
	learnt, err := b.unwrapShares(d, all)
	if err != nil {
		return err
	}
	// With a new secret, older events may open too. They must get their cursors first, so all wait for the reveal.
	late := slices.ContainsFunc(all, func(a arrived) bool { return a.Kind == keyring.KindShare && a.from != ownSource }) && len(learnt) > 0
	l.revealDue = l.revealDue || len(learnt) > 0 || b.State != b.base.State()
	var name []byte
	var held *heldKey
	for i := range all {
		a := &all[i]
		if a.sealed = a.Kind == chain.KindSealed; !a.sealed {
			continue
		}
		if !bytes.Equal(a.Channel, name) {
			key, _ := seal.KeyOf(&a.Header)
			if name, held = a.Channel, learnt[key.ID]; held == nil {
				if held, err = l.heldKey(key.ID); err != nil {
					return err
				}
			}
		}
		a.shut = !held.opens(state, a.Tenure) || late && a.from != ownSource
	}
	return nil
}

func (b *batch) unwrapShares(d *draft, all []arrived) (learnt map[chain.ID]*heldKey, err error) {
	l, fresh := b.log, map[chain.Ref]*chain.Event{}
	event := func(ref chain.Ref) (*chain.Event, error) {
		if e := fresh[ref]; e != nil {
			return e, nil
		}
		return keyHistory{b.base, b.base.tree}.Event(ref)
	}
	own := func(to keyring.Recipient) bool {
		t := b.State.Tenure(to.ID)
		return !to.Recovery && t != nil && t.Author == l.store.signer.Key()
	}
	learnt = map[chain.ID]*heldKey{}
	for _, a := range all {
		if a.Kind == keyring.KindKey {
			fresh[a.Ref()] = a.Event
		} else if a.Kind != keyring.KindShare {
			continue
		}
		l.chosen = chosenKeys{}
		keys, err := keyring.Unwrap(a.Event, own, l.store.wrapKey(), event)
		if err == nil {
			err = l.addSecrets(d, keys, event, learnt)
		}
		if err != nil {
			return nil, err
		}
	}
	return learnt, nil
}
