package people

import (
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"slices"

	"idrelay/chain"
)

// WrapKeySize is the length of a public MLKEM768-X25519 key, for which a circle's keys are wrapped.
const WrapKeySize = 1216

const domainCheck chain.Domain = "recovery-check"

// Recovery is what a device keeps of its person's words. None of it can speak or read for them.
type Recovery struct {
	_       struct{} `cbor:",toarray"`
	Key     chain.Key
	WrapKey []byte
	// Check marks a first join as this person's own. It never enters a group.
	Check [32]byte
}

// A Self is what a device says about itself when it joins.
type Self struct {
	_       struct{} `cbor:",toarray"`
	Name    string
	WrapKey []byte
}

func (s *Self) check() error { return errors.Join(checkName(s.Name), checkWrapKey(s.WrapKey)) }

func checkWrapKey(key []byte) error {
	if len(key) != WrapKeySize {
		return errors.New("an encryption key has the wrong length")
	}
	return nil
}

// An identity begins a person.
type identity struct {
	_               struct{} `cbor:",toarray"`
	Name            string
	Device          Self
	RecoveryKey     chain.Key
	RecoveryWrapKey []byte
	MAC             [32]byte
}

func newIdentity(group chain.ID, author chain.Key, name string, device Self, r Recovery) identity {
	i := identity{Name: name, Device: device, RecoveryKey: r.Key, RecoveryWrapKey: r.WrapKey}
	i.MAC = i.mac(r.Check, group, author)
	return i
}

func (i *identity) check() error {
	return errors.Join(checkName(i.Name), i.Device.check(), checkWrapKey(i.RecoveryWrapKey))
}

func (i identity) mac(check [32]byte, group chain.ID, author chain.Key) [32]byte {
	i.MAC = [32]byte{}
	h := hmac.New(sha256.New, check[:])
	h.Write(slices.Concat(domainCheck.Prefix(nil), group[:], author[:], chain.Encode(&i)))
	return [32]byte(h.Sum(nil))
}

func (a *Act) identity() *identity {
	switch b := a.body.(type) {
	case *genesis:
		return &b.Founder
	case *join:
		return &b.Person
	}
	return nil
}

// Owns reports whether an act is a first join, or a genesis, that was made with these words. Anyone
// can copy a recovery key into a join of their own, so the key alone would let a look-alike group pass.
func (r Recovery) Owns(first *Act) bool {
	i := first.identity()
	if i == nil || i.RecoveryKey != r.Key {
		return false
	}
	mac := i.mac(r.Check, first.Event.Group, first.Event.Author)
	return hmac.Equal(mac[:], i.MAC[:])
}
