package accounts

import (
	"cmp"
	"crypto/ed25519"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"idrelay/node"
)

var (
	// ErrInvalid is returned for a token that was never good for a device, or whose device is revoked.
	ErrInvalid = errors.New("the token is not valid for this device on this edge")
	// ErrExpired is returned for a token that was good.
	ErrExpired = errors.New("the token has expired")
)

// A Device is one of an account's clients.
type Device struct {
	ID, Name  string
	PublicKey ed25519.PublicKey
	// Info is the client info that it was paired with, as protobuf.
	Info        []byte
	Attestation *Attestation
	Sealing     *Sealing
	Revoked     bool

	addedBy node.MemberID
	tokens  map[node.ID]*signed // by hash
}

// An Attestation is another device's approval of a device, as that signed it.
type Attestation struct {
	_           struct{} `cbor:",toarray"`
	Version     uint32
	Approver    string
	ApproverKey []byte
	Signature   []byte
	SignedAtMs  int64
}

// A Sealing is the key to which clients encrypt for a device, with that device's signature of it. Only clients check that.
type Sealing struct {
	_           struct{} `cbor:",toarray"`
	Key         []byte
	Signature   []byte
	CreatedAtMs int64
}

// SortedDevices returns the devices, revoked ones too, by name.
func (a *Account) SortedDevices() []*Device {
	return slices.SortedFunc(maps.Values(a.Devices), func(x, y *Device) int { return cmp.Or(cmp.Compare(x.Name, y.Name), cmp.Compare(x.ID, y.ID)) })
}

// Device returns a device that is not revoked, or nil.
func (a *Account) Device(id string) *Device {
	if a == nil || a.Devices[id] == nil || a.Devices[id].Revoked {
		return nil
	}
	return a.Devices[id]
}

// Authenticate checks a bearer token for a device. The account may be nil.
// It returns the members who could have the token: its issuer and, if it came by pairing, those who added each approver.
func (a *Account) Authenticate(token, device string, now time.Time) (issuers []node.MemberID, _ error) {
	d := a.Device(device)
	if d == nil {
		return nil, ErrInvalid
	}
	r := d.tokens[*hashSecret(device, strings.TrimPrefix(token, a.ID+"."))]
	switch {
	case r == nil:
		return nil, ErrInvalid
	case r.ExpiresMs != 0 && r.ExpiresMs <= now.UnixMilli():
		return nil, ErrExpired
	}
	issuers = []node.MemberID{r.author}
	for seen, by := map[string]bool{}, r.Attestation; by != nil && !seen[by.Approver]; {
		approver := a.Devices[by.Approver]
		if approver == nil || !approver.PublicKey.Equal(ed25519.PublicKey(by.ApproverKey)) {
			return append(issuers, node.MemberID{}), nil // nobody answers for it
		}
		if seen[by.Approver], by = true, approver.Attestation; !slices.Contains(issuers, approver.addedBy) {
			issuers = append(issuers, approver.addedBy)
		}
	}
	return issuers, nil
}
