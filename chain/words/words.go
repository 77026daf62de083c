// Package words turns twelve BIP-39 words into a person's recovery key.
//
// This package is a part of the node. Apps use [idrelay/node].
package words

import (
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"

	"github.com/blinklabs-io/go-bip39"

	"idrelay/chain"
	"idrelay/chain/people"
	"idrelay/chain/seal"
)

const (
	domainWords   chain.Domain = "recovery-words"
	domainSigning chain.Domain = "recovery-signing-key"
	domainWrap    chain.Domain = "recovery-wrap-key"
	domainCheck   chain.Domain = "recovery-check-key"
)

// Words are the 128 random bits that twelve words spell.
type Words [16]byte

// New returns random ones.
func New() (w Words) {
	rand.Read(w[:])
	return w
}

// Spell returns the words, in lower case and with a space between each two. It is not String, so that no log prints them by accident.
func (w Words) Spell() string {
	text, _ := bip39.NewMnemonic(w[:]) // it refuses only other lengths
	return text
}

func (w Words) secret(purpose chain.Domain) seal.Secret {
	root, _ := hkdf.Extract(sha256.New, w[:], domainWords.Prefix(nil)) // likewise
	return seal.Secret(root).Derive(purpose)
}

// Signer returns the half of the recovery key that signs statements.
func (w Words) Signer() *chain.Signer { return chain.NewSigner(w.secret(domainSigning)) }

// WrapKey returns the half that opens shares.
func (w Words) WrapKey() *seal.WrapKey { return seal.NewWrapKey(w.secret(domainWrap)) }

// Recovery returns what a device keeps once the words are gone from it.
func (w Words) Recovery() people.Recovery {
	return people.Recovery{Key: w.Signer().Key(), WrapKey: w.WrapKey().Public(), Check: w.secret(domainCheck)}
}
