// Package accounts works out Quickring accounts from a group's durable events.
//
// An account belongs to the member that made it. That member and those whom it
// names are its hosts, and only a host's records for it count. Like membership,
// this is a function of the set of records, not of their order.
package accounts

import (
	"crypto/rand"
	"encoding/hex"
	"strings"

	"idrelay/chain"
	"idrelay/node"
	"idrelay/node/internal/names"
)

// Prefix is what the kind of every record begins with.
const Prefix = "edge.account."

const (
	kindCreate     = Prefix + "create"
	kindDevice     = Prefix + "device"
	kindToken      = Prefix + "token"
	kindRevoke     = Prefix + "revoke"
	kindContact    = Prefix + "contact"
	kindHostAdd    = Prefix + "host-add"
	kindHostRemove = Prefix + "host-remove"
	kindUncontact  = Prefix + "contact-remove"
	kindRemove     = Prefix + "remove"
	kindBind       = Prefix + "bind"
	kindUnbind     = Prefix + "unbind"

	// These keep a record that withdraws others within its size.
	grantsPerRecord, cutsPerRecord = 32, 32

	// Channel is the channel of all the edge's events.
	Channel = names.EdgeChannel

	domainToken chain.Domain = "edge-token"
)

// A record is the payload of every kind. Each uses only some fields, and later
// versions may add others.
type record struct {
	Account string `cbor:"1,keyasint,omitempty"`
	Name    string `cbor:"2,keyasint,omitempty"`

	Device     string   `cbor:"3,keyasint,omitempty"`
	DeviceName string   `cbor:"4,keyasint,omitempty"`
	PublicKey  []byte   `cbor:"5,keyasint,omitempty"`
	Info       []byte   `cbor:"6,keyasint,omitempty"`
	Token      *node.ID `cbor:"7,keyasint,omitempty"`
	ExpiresMs  int64    `cbor:"8,keyasint,omitempty"`

	Contact string `cbor:"9,keyasint,omitempty"`

	Host   *node.MemberID  `cbor:"10,keyasint,omitempty"`
	Grants []node.ID       `cbor:"11,keyasint,omitempty"`
	Cut    []node.Position `cbor:"12,keyasint,omitempty"`

	Attestation *Attestation `cbor:"13,keyasint,omitempty"`
	Sealing     *Sealing     `cbor:"14,keyasint,omitempty"`
	Notice      *node.ID     `cbor:"15,keyasint,omitempty"`
}

// idOf returns the ID of the account that an event creates.
func idOf(event node.ID) string { return hex.EncodeToString(event[:16]) }

// A bearer token is its account's ID, a dot, and a secret. The hashes of secrets
// are public, so a token that did not name its account could be lured into another.
func newSecret() string {
	var secret [32]byte
	rand.Read(secret[:])
	return hex.EncodeToString(secret[:])
}

func bearer(account, secret string) string { return account + "." + secret }

// AccountOf returns the account that a bearer token claims to be for.
func AccountOf(token string) string {
	account, _, _ := strings.Cut(token, ".")
	return account
}

func hashSecret(device, secret string) *node.ID {
	return new(domainToken.Hash(chain.Encode([]string{device, secret})))
}
