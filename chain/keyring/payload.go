package keyring

import (
	"errors"
	"fmt"
	"slices"

	"idrelay/chain"
	"idrelay/chain/people"
	"idrelay/chain/seal"
)

// The kinds of event that carry keys. None is an act.
const (
	KindKey   = "group.key"
	KindShare = "group.share"
	// KindShut says that a device's copy in a share does not open.
	KindShut = "group.shut"
)

const (
	// A key's event names at most so many exclusions, and so many whom it shuts out. The rest go in earlier ones.
	maxExclusions = 512
	maxBanned     = 512
	// maxShared is how many keys one share holds.
	maxShared = 256
)

type key struct {
	_ struct{} `cbor:",toarray"`
	// Circle leaves out the zero IDs.
	Circle     []chain.ID
	Commitment chain.ID
	// Earlier is a key whose exclusions and ban are this one's too.
	Earlier    []chain.Ref
	Exclusions []chain.Ref
	Ban        people.Ban
}

func (k *key) circle() (c chain.Circle) {
	copy(c[:], k.Circle)
	return c
}

func (k *key) needs() ([]chain.Ref, error) {
	switch c := k.Circle; {
	case len(c) > 2 || slices.ContainsFunc(c, chain.ID.IsZero) || len(c) == 2 && c[0].Compare(c[1]) > 0:
		return nil, errors.New("a circle is no ID, one, or two in ascending order")
	case len(k.Earlier) > 1 || len(k.Exclusions) > maxExclusions || len(k.Ban.Removed)+len(k.Ban.Left)+len(k.Ban.Devices) > maxBanned:
		return nil, errors.New("it names too many")
	}
	return slices.Concat(k.Earlier, k.Exclusions), nil
}

// A Recipient is a device, by its tenure, or with Recovery the recovery key of the person who has that ID.
type Recipient struct {
	_        struct{} `cbor:",toarray"`
	ID       chain.ID
	Recovery bool
}

// A share gives each of its recipients all of its keys.
type share struct {
	_     struct{} `cbor:",toarray"`
	Keys  []chain.Ref
	Wraps []wrap
}

type wrap struct {
	_       struct{} `cbor:",toarray"`
	To      Recipient
	Secrets []byte
}

func (s *share) needs() ([]chain.Ref, error) {
	if len(s.Keys) == 0 || len(s.Keys) > maxShared {
		return nil, fmt.Errorf("it holds 1 to %d keys", maxShared)
	}
	needs := slices.Clone(s.Keys)
	for _, w := range s.Wraps {
		if len(w.Secrets) != seal.WrappedSize(len(s.Keys)) {
			return nil, errors.New("a wrap has the wrong length")
		}
		needs = append(needs, chain.Ref{Tenure: w.To.ID, ID: w.To.ID})
	}
	return needs, nil
}

// context ties a wrap to its keys. Else a copy of it could be passed off as the secret of a wider circle's key.
func (s *share) context(group chain.ID, to Recipient) []byte {
	return slices.Concat(group[:], chain.Encode(&to), chain.Encode(s.Keys))
}

type complaint struct {
	_     struct{} `cbor:",toarray"`
	Share chain.Ref
}

func (c *complaint) needs() ([]chain.Ref, error) { return []chain.Ref{c.Share}, nil }

// Needs returns the events that a key, a share, a complaint or a sealed event depends on
// beside those in its header, and none for any other kind. An error needs no context.
func Needs(e *chain.Event) (needs []chain.Ref, err error) {
	var b interface{ needs() ([]chain.Ref, error) }
	switch e.Kind {
	case chain.KindSealed:
		needs = make([]chain.Ref, 1)
		needs[0], err = seal.KeyOf(&e.Header)
	case KindKey:
		b = new(key)
	case KindShare:
		b = new(share)
	case KindShut:
		b = new(complaint)
	}
	if b != nil {
		if err = chain.Decode(e.Payload(), b); err == nil {
			needs, err = b.needs()
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %s: %w", chain.ErrMalformed, e.Kind, err)
	}
	return needs, nil
}

// read returns the payload of an event of one kind, or nil for any other.
func read[B any](e *chain.Event, kind string) *B {
	if e == nil || e.Kind != kind {
		return nil
	}
	if b := new(B); chain.Decode(e.Payload(), b) == nil {
		return b
	}
	return nil
}

// CircleOf returns the circle of a key's event.
func CircleOf(e *chain.Event) (c chain.Circle, ok bool) {
	k := read[key](e, KindKey)
	if k == nil {
		return c, false
	}
	return k.circle(), true
}

// ForReaders reports whether events of a kind hold keys or need one. A bridge's are never linked.
func ForReaders(kind string) bool {
	return kind == chain.KindSealed || kind == KindKey || kind == KindShare || kind == KindShut
}
