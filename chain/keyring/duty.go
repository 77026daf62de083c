package keyring

import (
	"crypto/sha256"
	"errors"
	"iter"
	"slices"

	"idrelay/chain"
	"idrelay/chain/people"
	"idrelay/chain/seal"
)

// mostOwed bounds one round of duties. What is left shows in the next.
const mostOwed = 1 << 16

// Duties are what a reader's device owes the others, so that everyone can read with nobody doing anything.
type Duties struct {
	ring Ring
	self *people.Device
	// owed holds the keys that each of lacking has no share of.
	lacking []holder
	owed    map[Recipient][]seal.Key
	size    int
	// shut holds the shares whose copy for this device does not open.
	shut []chain.Ref
	// spoilers holds, for a device, the devices whose shares it has complained of. None of theirs
	// is taken to serve it any more, or one could keep the others away with new garbage for ever.
	spoilers map[[2]chain.ID]bool
}

// Duties returns those of a current device.
func (r Ring) Duties(self *people.Device) (*Duties, error) {
	d := &Duties{ring: r, self: self, owed: map[Recipient][]seal.Key{}, spoilers: map[[2]chain.ID]bool{}}
	err := r.History.Scan([]byte{entryComplaint}, func(rest []byte) bool {
		d.spoilers[[2]chain.ID{chain.ID(rest), refOf(rest).Tenure}] = true
		return true
	})
	if err != nil {
		return nil, err
	}
	var circle chain.Circle
	holders := r.holders(circle)
	return d, r.eachKey(nil, func(ref chain.Ref) (bool, error) {
		k, err := r.record(ref)
		if k == nil || !r.State.In(k.circle, self.Person) {
			return true, err
		}
		if k.circle != circle {
			circle, holders = k.circle, r.holders(k.circle)
		}
		return d.size < mostOwed, d.consider(k, holders)
	})
}

func (d *Duties) spoilt(to Recipient, by chain.ID) bool {
	return !to.Recovery && d.spoilers[[2]chain.ID{to.ID, by}]
}

func (d *Duties) consider(k *record, holders []holder) error {
	secret, held, err := d.ring.History.Secret(k.ref.ID)
	if err != nil {
		return err
	}
	served := map[Recipient]bool{}
	err = d.ring.eachGrant(k, func(to Recipient, in chain.Ref) bool {
		if !d.ring.History.Counts(in) || d.spoilt(to, in.Tenure) {
			return true
		}
		if served[to] = true; !held && to == (Recipient{ID: d.self.ID}) {
			d.shut, d.spoilers[[2]chain.ID{to.ID, in.Tenure}] = append(d.shut, in), true
		}
		return true
	})
	if d.ring.shutsOut(k, holder{person: d.self.Person, device: d.self}) {
		return err // its shares would be passed over, so the duty would never be met
	}
	for _, h := range holders {
		if !held || served[h.Recipient] || d.spoilt(h.Recipient, d.self.ID) || d.ring.shutsOut(k, h) {
			continue
		}
		if d.owed[h.Recipient] == nil {
			d.lacking = append(d.lacking, h)
		}
		d.owed[h.Recipient], d.size = append(d.owed[h.Recipient], seal.Key{Ref: k.ref, Secret: secret}), d.size+1
	}
	return err
}

// Any reports whether there is anything to do.
func (d *Duties) Any() bool { return d.size+len(d.shut) > 0 }

// Digest is the same for the same duties of one device.
func (d *Duties) Digest() chain.ID {
	sum := sha256.New()
	sum.Write(d.self.ID[:])
	for _, share := range d.shut {
		sum.Write(share.ID[:])
	}
	for _, h := range d.lacking {
		sum.Write(h.bytes())
		for _, k := range d.owed[h.Recipient] {
			sum.Write(k.Ref.ID[:])
		}
	}
	return chain.ID(sum.Sum(nil))
}

// Drafts gives the events that do it. Those who lack the same keys are served together.
func (d *Duties) Drafts() iter.Seq[chain.Draft] {
	return func(yield func(chain.Draft) bool) {
		for _, share := range d.shut {
			if !yield(chain.Draft{Kind: KindShut, Payload: chain.Encode(&complaint{Share: share})}) {
				return
			}
		}
		for rest := slices.Clone(d.lacking); len(rest) > 0; {
			keys, alike := d.owed[rest[0].Recipient], []holder(nil)
			rest = slices.DeleteFunc(rest, func(h holder) bool {
				same := slices.Equal(d.owed[h.Recipient], keys)
				if same {
					alike = append(alike, h)
				}
				return same
			})
			for draft := range d.ring.shares(keys, alike) {
				if !yield(draft) {
					return
				}
			}
		}
	}
}

// A Bar is a key that shuts out a reader, or a device of theirs, that has no share of it.
type Bar struct {
	Key    chain.Ref
	Circle chain.Circle
	// Used says that a counted message needs it.
	Used bool
	// Liftable says that the person's own words can lift it, since it does not ban them as removed.
	Liftable bool
}

// Barred returns the readers who need someone to let them back in to some keys, as happens when an exclusion stops counting.
func (r Ring) Barred() (map[*people.Person][]Bar, error) {
	barred := map[*people.Person][]Bar{}
	var circle chain.Circle
	holders := r.holders(circle)
	return barred, r.eachKey(nil, func(ref chain.Ref) (bool, error) {
		k, err := r.record(ref)
		if k == nil {
			return true, err
		}
		if k.circle != circle {
			circle, holders = k.circle, r.holders(k.circle)
		}
		lacking := map[Recipient]*people.Person{}
		for _, h := range holders {
			if r.shutsOut(k, h) {
				lacking[h.Recipient] = h.person
			}
		}
		if len(lacking) == 0 {
			return true, nil
		}
		err = r.eachGrant(k, func(to Recipient, in chain.Ref) bool {
			if r.History.Counts(in) {
				delete(lacking, to)
			}
			return true
		})
		used, failure := r.History.Used(ref.ID)
		for _, p := range lacking {
			if bars := barred[p]; len(bars) < mostOwed && (len(bars) == 0 || bars[len(bars)-1].Key != ref) {
				barred[p] = append(bars, Bar{ref, k.circle, used, !slices.Contains(k.ban.Removed, p.ID)})
			}
		}
		return true, errors.Join(err, failure)
	})
}

// Banning returns the keys of a circle that shut a reader of the group out, for the list that is to take them back in.
func (r Ring) Banning(c chain.Circle, p *people.Person) (keys []chain.Ref, err error) {
	own := slices.DeleteFunc(r.holders(chain.Circle{}), func(h holder) bool { return h.person != p })
	err = r.eachKey(nil, func(ref chain.Ref) (bool, error) {
		k, err := r.record(ref)
		if k != nil && k.circle == c && slices.ContainsFunc(own, func(h holder) bool { return r.shutsOut(k, h) }) {
			keys = append(keys, ref)
		}
		return len(keys) < people.MaxNamed, err
	})
	return keys, err
}
