package seal

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hpke"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"slices"

	"idrelay/chain"
)

const (
	domainCommitment chain.Domain = "key-commitment"
	domainWrap       chain.Domain = "key-wrap"
	domainDevice     chain.Domain = "device-wrap-key"
	domainAtRest     chain.Domain = "keys-at-rest"

	tagSize = 16
	// encapsulationSize is what MLKEM768-X25519 puts before a ciphertext.
	encapsulationSize = 1120
)

// ErrShut is returned for a ciphertext that does not open.
var ErrShut = errors.New("it does not open with this key")

// A Secret is a symmetric key.
type Secret [32]byte

// NewSecret returns a random one.
func NewSecret() (s Secret) {
	rand.Read(s[:])
	return s
}

// Commitment names the secret without giving it away.
func (s Secret) Commitment() chain.ID { return domainCommitment.Hash(s[:]) }

// Derive returns a secret for one purpose, from which this one cannot be learnt.
func (s Secret) Derive(purpose chain.Domain, context ...[]byte) Secret {
	info := purpose.Prefix(make([]byte, 0, 160))
	for _, part := range context {
		info = append(info, part...)
	}
	return Secret(must(hkdf.Expand(sha256.New, s[:], string(info), len(s))))
}

func (s Secret) cipher() cipher.AEAD { return must(cipher.NewGCM(must(aes.NewCipher(s[:])))) }

// must is for calls that fail only on a size that the types rule out.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A WrapKey is the private key for which secrets are wrapped. It resists a quantum computer, since ciphertext lies on others' disks for years.
type WrapKey struct {
	private hpke.PrivateKey
	atRest  cipher.AEAD
}

// NewWrapKey returns the key that a seed stands for.
func NewWrapKey(seed Secret) *WrapKey {
	atRest := seed.Derive(domainAtRest)
	return &WrapKey{must(hpke.MLKEM768X25519().DeriveKeyPair(seed[:])), must(cipher.NewGCMWithRandomNonce(must(aes.NewCipher(atRest[:]))))}
}

// DeviceKey returns the one that belongs to a node's signing key.
func DeviceKey(signer *chain.Signer) *WrapKey {
	return NewWrapKey(Secret(signer.Seed()).Derive(domainDevice))
}

// Public returns what others wrap secrets with.
func (k *WrapKey) Public() []byte { return k.private.PublicKey().Bytes() }

// WrappedSize returns the length of so many secrets, wrapped together.
func WrappedSize(secrets int) int { return encapsulationSize + secrets*len(Secret{}) + tagSize }

// Wrap encrypts secrets for the holder of a public key, who must give the same context. For a
// key that is not valid it returns zeros, so that nobody can block a change of key by publishing one.
func Wrap(public, context []byte, secrets []Secret) []byte {
	var plain []byte
	for _, s := range secrets {
		plain = append(plain, s[:]...)
	}
	if key, err := hpke.MLKEM768X25519().NewPublicKey(public); err == nil {
		if wrapped, err := hpke.Seal(key, hpke.HKDFSHA256(), hpke.AES256GCM(), append(domainWrap.Prefix(nil), context...), plain); err == nil {
			return wrapped
		}
	}
	return make([]byte, WrappedSize(len(secrets)))
}

// Unwrap is the inverse of Wrap.
func (k *WrapKey) Unwrap(context, wrapped []byte) (secrets []Secret, err error) {
	plain, err := hpke.Open(k.private, hpke.HKDFSHA256(), hpke.AES256GCM(), append(domainWrap.Prefix(nil), context...), wrapped)
	if err != nil || len(plain)%len(Secret{}) != 0 {
		return nil, ErrShut
	}
	for s := range slices.Chunk(plain, len(Secret{})) {
		secrets = append(secrets, Secret(s))
	}
	return secrets, nil
}

// Lock encrypts the secret of a key for this device's own disk, so that a copy of the store opens nothing.
func (k *WrapKey) Lock(key chain.ID, s Secret) []byte { return k.atRest.Seal(nil, nil, s[:], key[:]) }

// Unlock is the inverse of Lock.
func (k *WrapKey) Unlock(key chain.ID, locked []byte) (Secret, error) {
	plain, err := k.atRest.Open(nil, nil, locked, key[:])
	if err != nil || len(plain) != len(Secret{}) {
		return Secret{}, ErrShut
	}
	return Secret(plain), nil
}
