package keyring

import (
	"slices"

	"idrelay/chain"
	"idrelay/chain/seal"
)

// candidates is how many of a circle's newest keys a writer looks at.
const candidates = 64

// Choose returns the key that a writer must use in a circle, or nil if it must Make one.
func (r Ring) Choose(c chain.Circle) (chosen *seal.Key, err error) {
	var refs []chain.Ref
	err = r.eachKey(slices.Concat(c[0][:], c[1][:]), func(ref chain.Ref) (bool, error) {
		if by := r.State.Device(ref.Tenure); by != nil && by.Current() && r.State.In(c, by.Person) && r.History.Counts(ref) {
			refs = append(refs, ref)
		}
		return len(refs) < candidates, nil
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(refs, func(a, b chain.Ref) int { return a.ID.Compare(b.ID) })
	now := record{circle: c, exclusions: r.State.Exclusions(c), ban: r.State.Ban(c)}
	holders := r.holders(c)
	for _, ref := range refs {
		secret, held, err := r.History.Secret(ref.ID)
		if held {
			held, err = r.usable(ref, &now, holders)
		}
		if err != nil {
			return nil, err
		} else if held {
			return &seal.Key{Ref: ref, Secret: secret}, nil
		}
	}
	return nil, nil
}

// usable reports whether exactly those in the circle now have the key, or may be given it.
func (r Ring) usable(ref chain.Ref, now *record, holders []holder) (bool, error) {
	k, err := r.record(ref)
	if k == nil || !covers(k.exclusions, now.exclusions) || slices.ContainsFunc(holders, func(h holder) bool { return r.shutsOut(k, h) }) {
		return false, err
	}
	// A share may have been withheld, so it is not enough that none is known for someone who is out.
	if !covers(slices.Concat(k.ban.Removed, k.ban.Left), slices.Concat(now.ban.Removed, now.ban.Left)) || !covers(k.ban.Devices, now.ban.Devices) {
		return false, nil
	}
	in, contained := make(map[Recipient]bool, len(holders)), true
	for _, h := range holders {
		in[h.Recipient] = true
	}
	err = r.eachGrant(k, func(to Recipient, _ chain.Ref) bool {
		contained = in[to]
		return contained
	})
	return contained && err == nil, err
}

func covers[T comparable](all, some []T) bool {
	set := make(map[T]bool, len(all))
	for _, item := range all {
		set[item] = true
	}
	return !slices.ContainsFunc(some, func(item T) bool { return !set[item] })
}

// Make writes a new key of a circle, and its shares for everyone in that. They must all be committed before anything that is sealed under it.
func (r Ring) Make(c chain.Circle, write func(chain.Draft) (chain.Ref, error)) (*seal.Key, error) {
	exclusions, ban, made := r.State.Exclusions(c), r.State.Ban(c), new(seal.Key)
	for earlier, more := []chain.Ref(nil), true; more; earlier = []chain.Ref{made.Ref} {
		made.Secret = seal.NewSecret() // nobody is given that of an event which only makes room
		k := &key{Circle: slices.DeleteFunc(slices.Clone(c[:]), chain.ID.IsZero), Commitment: made.Secret.Commitment(), Earlier: earlier}
		k.Exclusions = take(&exclusions, maxExclusions)
		k.Ban.Removed = take(&ban.Removed, maxBanned)
		k.Ban.Left = take(&ban.Left, maxBanned-len(k.Ban.Removed))
		k.Ban.Devices = take(&ban.Devices, maxBanned-len(k.Ban.Removed)-len(k.Ban.Left))
		more = len(exclusions)+len(ban.Removed)+len(ban.Left)+len(ban.Devices) > 0
		var err error
		if made.Ref, err = write(chain.Draft{Kind: KindKey, Payload: chain.Encode(k)}); err != nil {
			return nil, err
		}
	}
	for d := range r.shares([]seal.Key{*made}, r.holders(c)) {
		if _, err := write(d); err != nil {
			return nil, err
		}
	}
	return made, nil
}

func take[T any](from *[]T, most int) (taken []T) {
	n := min(len(*from), most)
	taken, *from = (*from)[:n], (*from)[n:]
	return taken
}
