package keyring

import (
	"errors"
	"iter"
	"slices"

	"idrelay/chain"
	"idrelay/chain/seal"
)

// What a ref, and a wrap without its secrets, take in a share at most.
const (
	refCost  = 80
	wrapCost = 48
)

// shares drafts as few as will give some keys to some holders.
func (r Ring) shares(keys []seal.Key, to []holder) iter.Seq[chain.Draft] {
	return func(yield func(chain.Draft) bool) {
		for keys := range slices.Chunk(keys, maxShared) {
			var s share
			var secrets []seal.Secret
			for _, k := range keys {
				s.Keys, secrets = append(s.Keys, k.Ref), append(secrets, k.Secret)
			}
			room := chain.MaxPayload - (1+len(keys))*refCost
			for to := range slices.Chunk(to, room/(wrapCost+seal.WrappedSize(len(keys)))) {
				s.Wraps = nil
				for _, h := range to {
					s.Wraps = append(s.Wraps, wrap{To: h.Recipient, Secrets: seal.Wrap(h.wrapKey, s.context(r.Group, h.Recipient), secrets)})
				}
				if !yield(chain.Draft{Kind: KindShare, Payload: chain.Encode(&s)}) {
					return
				}
			}
		}
	}
}

// Unwrap returns the keys that an event gives a recipient, if it is a share. Whoever
// wrote it, a secret is good if it is the one that its key's event commits to.
func Unwrap(e *chain.Event, is func(Recipient) bool, with *seal.WrapKey, event func(chain.Ref) (*chain.Event, error)) (keys []seal.Key, err error) {
	s := read[share](e, KindShare)
	if s == nil {
		return nil, nil
	}
	tried := map[Recipient]bool{}
	for _, w := range s.Wraps {
		if !is(w.To) || tried[w.To] {
			continue
		}
		tried[w.To] = true
		secrets, _ := with.Unwrap(s.context(e.Group, w.To), w.Secrets)
		for i, secret := range secrets {
			made, err := event(s.Keys[i])
			if err != nil {
				return nil, err
			}
			if k := read[key](made, KindKey); k != nil && k.Commitment == secret.Commitment() {
				keys = append(keys, seal.Key{Ref: s.Keys[i], Secret: secret})
			}
		}
	}
	return keys, nil
}

// Recover visits each key that some share holds for a person's recovery key, and that the device lacks.
func (r Ring) Recover(person chain.ID, with *seal.WrapKey, visit func([]seal.Key) error) error {
	to, opened := Recipient{ID: person, Recovery: true}, map[chain.ID]bool{}
	return r.eachKey(nil, func(ref chain.Ref) (bool, error) {
		var failure error
		err := r.History.Scan(slices.Concat([]byte{entryGrant}, ref.ID[:], to.bytes()), func(rest []byte) bool {
			var held bool
			var e *chain.Event
			var keys []seal.Key
			if _, held, failure = r.History.Secret(ref.ID); held || failure != nil || opened[refOf(rest).ID] {
				return !held && failure == nil
			}
			if e, failure = r.History.Event(refOf(rest)); failure == nil {
				keys, failure = Unwrap(e, func(other Recipient) bool { return other == to }, with, r.History.Event)
			}
			if len(keys) > 0 {
				opened[e.ID], failure = true, visit(keys)
			}
			return failure == nil
		})
		return true, errors.Join(err, failure)
	})
}
