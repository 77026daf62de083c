package enrol

import (
	"slices"

	"idrelay/chain"
	"idrelay/chain/people"
)

const domainClaim chain.Domain = "recover-claim"

// A Step is what one stream of a recovery is for. The server keeps nothing between them.
type Step uint8

// The steps.
const (
	// List is answered by a Holding for each of the person's groups, and then an empty one.
	List Step = iota + 1
	// Sync is followed by one request of the sync protocol.
	Sync
	// Take is followed by a message of records: the new join, and statements. It is answered by Taken.
	Take
)

// A Claim begins each stream of a recovery.
type Claim struct {
	Key   chain.Key       `cbor:"1,keyasint"`
	Proof chain.Signature `cbor:"2,keyasint"`
	Step  Step            `cbor:"3,keyasint"`
	// Person is set in all steps but List.
	Person chain.ID `cbor:"4,keyasint,omitzero"`
}

// NewClaim signs both peers' IDs, so that it is of no use to the server, or on any other connection.
func NewClaim(recovery *chain.Signer, claimant, server chain.Key) Claim {
	return Claim{Key: recovery.Key(), Proof: recovery.Sign(domainClaim, slices.Concat(claimant[:], server[:])), Step: List}
}

// Proves reports whether the claim was made for these two by someone who has the recovery key.
func (c Claim) Proves(claimant, server chain.Key) bool {
	return c.Key.Verify(domainClaim, slices.Concat(claimant[:], server[:]), c.Proof)
}

// MaxTips is how many a Holding may name.
const MaxTips = 256

// A Holding is a person with the claimed recovery key, in a group that the server holds.
type Holding struct {
	// First is the record of their first join, or of the genesis.
	First []byte `cbor:"1,keyasint,omitempty"`
	// Tips are the last linked events of their devices, counted or not. A thief may have cut a device short, and a sync brings only what counts.
	Tips []chain.Ref `cbor:"2,keyasint,omitempty"`
	// Unlinked are acts of their devices that the server has only been shown, as the proof of its own removal.
	Unlinked []chain.Ref `cbor:"3,keyasint,omitempty"`
}

// Owned returns the first join, if it was made with these words, and nil for a look-alike.
func (h *Holding) Owned(r people.Recovery) *chain.Event {
	act, err := ParseAct(h.First)
	if err != nil || max(len(h.Tips), len(h.Unlinked)) > MaxTips || !r.Owns(act) {
		return nil
	}
	return act.Event
}

// Taken answers the step Take.
type Taken struct {
	// All says that the server has linked each of the events.
	All bool `cbor:"1,keyasint,omitempty"`
}
