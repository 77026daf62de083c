package edge

import (
	"maps"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	qr "idrelay/node/edge/internal/quickring"
	"idrelay/node/internal/accounts"
)

const (
	maxRoster = 256
	// rosterOverhead is the most that an RRoster's envelope adds to its entries.
	rosterOverhead = 72
)

func (c *client) roster(tag uint32, t *qr.TRoster) error {
	if c.sync(c.service); !c.socket.Await(c.ctx) || !c.service.stillServes(c) {
		return nil
	}
	account, ids := c.service.account(c.account.id), t.GetDeviceIds()
	if account == nil {
		return errUnserved
	}
	whole := len(ids) == 0
	if whole {
		ids = slices.Collect(maps.Keys(account.Devices))
	}
	slices.Sort(ids)
	answer, room := &qr.RRoster{HouseholdAuthorityRootPubkey: account.Root, ServerTimeMs: c.nowMs()}, c.pageSize-rosterOverhead
	for _, id := range slices.Compact(ids) {
		if d := account.Device(id); d != nil {
			entry := rosterEntry(d)
			if room -= 1 + protowire.SizeBytes(proto.Size(entry)); whole && (room < 0 || len(answer.Entries) == maxRoster) {
				answer.Truncated = true
				break
			}
			answer.Entries = append(answer.Entries, entry)
		}
	}
	c.send(&qr.Envelope{Tag: tag, Body: &qr.Envelope_RRoster{RRoster: answer}})
	return nil
}

func rosterEntry(d *accounts.Device) *qr.RosterEntry {
	entry := &qr.RosterEntry{DeviceId: d.ID, Ed25519Pubkey: d.PublicKey}
	if s := d.Sealing; s != nil {
		entry.X25519Pubkey, entry.SealingBindingSig, entry.SealingCreatedAtMs = s.Key, s.Signature, s.CreatedAtMs
	}
	if a := d.Attestation; a != nil {
		entry.Attestation = &qr.PairingAttestation{
			Version: a.Version, ApproverDeviceId: a.Approver, ApproverPubkey: a.ApproverKey, Signature: a.Signature, SignedAtMs: a.SignedAtMs,
		}
	}
	return entry
}
