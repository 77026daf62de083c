package keyring

import (
	"encoding/binary"
	"slices"

	"idrelay/chain"
	"idrelay/chain/people"
	"idrelay/chain/seal"
)

// A History is a group's linked events, and the secrets that a device has learnt from them.
type History interface {
	// Event returns nil for one that is not linked, or is lost for now.
	Event(chain.Ref) (*chain.Event, error)
	// Counts is asked only about linked events that are not acts.
	Counts(chain.Ref) bool
	// Scan visits, in order and until visit returns false, the rest of each Entries key that has a prefix.
	Scan(prefix []byte, visit func(rest []byte) bool) error
	// Secret returns that of a key, if the device has it.
	Secret(key chain.ID) (s seal.Secret, held bool, err error)
	// Used reports whether a counted event is sealed under a key.
	Used(key chain.ID) (bool, error)
}

// An entry is a letter and the parts beside it. A ref comes last.
const (
	entryKey       = 'k' // circle | the newest first | key
	entryGrant     = 'g' // key's ID | recipient's ID | 1 for a recovery key | share
	entryComplaint = 'c' // device | share

	refSize = 72
)

func entry(letter byte, ref chain.Ref, parts ...[]byte) []byte {
	return slices.Concat([]byte{letter}, slices.Concat(parts...), ref.Tenure[:], binary.BigEndian.AppendUint64(nil, ref.Seq), ref.ID[:])
}

func refOf(entry []byte) chain.Ref {
	ref := entry[len(entry)-refSize:]
	return chain.Ref{Tenure: chain.ID(ref), Seq: binary.BigEndian.Uint64(ref[32:]), ID: chain.ID(ref[40:])}
}

// Entries returns what a History must index for an event. arrival grows with each event that is linked.
func Entries(e *chain.Event, arrival uint64) (keys [][]byte) {
	if k := read[key](e, KindKey); k != nil {
		c := k.circle()
		return [][]byte{entry(entryKey, e.Ref(), c[0][:], c[1][:], binary.BigEndian.AppendUint64(nil, ^arrival))}
	}
	if c := read[complaint](e, KindShut); c != nil {
		return [][]byte{entry(entryComplaint, c.Share, e.Tenure[:])}
	}
	if s := read[share](e, KindShare); s != nil {
		for _, k := range s.Keys {
			for _, w := range s.Wraps {
				keys = append(keys, entry(entryGrant, e.Ref(), k.ID[:], w.To.bytes()))
			}
		}
	}
	return keys
}

func (r Recipient) bytes() []byte {
	if r.Recovery {
		return append(r.ID[:], 1)
	}
	return append(r.ID[:], 0)
}

// A Ring answers questions about a group's keys, as of one state.
type Ring struct {
	Group   chain.ID
	State   *people.State
	History History
}

// A record is what a key's event says, with what it takes over from earlier ones.
type record struct {
	ref        chain.Ref
	circle     chain.Circle
	exclusions []chain.Ref
	ban        people.Ban
	// touched holds everyone whom the ban names, or who has a device that it names.
	touched map[*people.Person]bool
}

// maxEarlier bounds the events of one record. It leaves room for 130,000 exclusions.
const maxEarlier = 256

// record returns nil for what is not a key, or cannot be read in full.
func (r Ring) record(ref chain.Ref) (*record, error) {
	all := &record{ref: ref}
	for i := range maxEarlier {
		e, err := r.History.Event(ref)
		k := read[key](e, KindKey)
		if k == nil {
			return nil, err
		}
		if i == 0 {
			all.circle = k.circle()
		}
		all.exclusions = append(all.exclusions, k.Exclusions...)
		b := &all.ban
		b.Removed, b.Left, b.Devices = append(b.Removed, k.Ban.Removed...), append(b.Left, k.Ban.Left...), append(b.Devices, k.Ban.Devices...)
		if len(k.Earlier) == 0 {
			all.touched = map[*people.Person]bool{}
			for _, id := range slices.Concat(b.Removed, b.Left, b.Devices) {
				if d := r.State.Device(id); d != nil { // a person's ID is also their first device's
					all.touched[d.Person] = true
				}
			}
			return all, nil
		}
		ref = k.Earlier[0]
	}
	return nil, nil
}

// eachKey visits the keys under a prefix, each circle's newest first, until visit returns false.
func (r Ring) eachKey(prefix []byte, visit func(chain.Ref) (more bool, err error)) (err error) {
	failure := r.History.Scan(append([]byte{entryKey}, prefix...), func(rest []byte) (more bool) {
		more, err = visit(refOf(rest))
		return more && err == nil
	})
	if err != nil {
		return err
	}
	return failure
}

// eachGrant visits the recipients of a key, with each share that names them. It leaves out shares by
// those who cannot have been given the key, who could otherwise make it look leaked, or look delivered.
func (r Ring) eachGrant(k *record, visit func(to Recipient, in chain.Ref) (more bool)) error {
	return r.History.Scan(append([]byte{entryGrant}, k.ref.ID[:]...), func(rest []byte) bool {
		in := refOf(rest)
		by := r.State.Device(in.Tenure)
		if by == nil || !by.Enrolled() || !r.State.WasIn(k.circle, by.Person) || r.shutsOut(k, holder{person: by.Person, device: by}) {
			return true
		}
		return visit(Recipient{ID: chain.ID(rest), Recovery: rest[32] == 1}, in)
	})
}

// A holder is a recipient, and whose it is. The device is nil for a recovery key.
type holder struct {
	Recipient
	person  *people.Person
	device  *people.Device
	wrapKey []byte
}

// holders returns each current device and recovery key of a circle.
func (r Ring) holders(c chain.Circle) (all []holder) {
	for _, p := range r.State.Readers(c) {
		all = append(all, holder{Recipient{ID: p.ID, Recovery: true}, p, nil, p.RecoveryWrapKey})
		for _, d := range p.CurrentDevices() {
			all = append(all, holder{Recipient{ID: d.ID}, p, d, d.WrapKey})
		}
	}
	return all
}

func (r Ring) shutsOut(k *record, h holder) bool {
	return k.touched[h.person] && r.State.ShutsOut(k.circle, k.ref.ID, k.ban, h.person, h.device)
}
