package edge

import (
	"crypto/ed25519"
	"encoding/binary"
	"slices"

	qr "idrelay/node/edge/internal/quickring"
	"idrelay/node/internal/accounts"
)

const sealingKeySize = 32

// sealingOf returns nil for the claim of a device that has no sealing key.
func sealingOf(t *qr.TPairClaim) (*accounts.Sealing, error) {
	s := &accounts.Sealing{Key: t.NewDeviceSealingPubkey, Signature: t.NewDeviceSealingBindingSig, CreatedAtMs: t.SealingCreatedAtMs}
	switch {
	case len(s.Key) == 0 && len(s.Signature) == 0 && s.CreatedAtMs == 0:
		return nil, nil
	case len(s.Key) != sealingKeySize || len(s.Signature) != ed25519.SignatureSize || s.CreatedAtMs == 0:
		return nil, refuse(qr.ErrorCode_MALFORMED_ENVELOPE, "a sealing key is 32 bytes, and comes with its time and a binding signature of 64")
	}
	return s, nil
}

// attestedV2 returns what the approver of a device with a sealing key signs.
func attestedV2(d accounts.NewDevice, signedAtMs int64) []byte {
	head := binary.BigEndian.AppendUint16([]byte("qr-pair-attest-v2\x00"), uint16(len(d.ID)))
	return binary.BigEndian.AppendUint64(slices.Concat(head, []byte(d.ID), d.PublicKey, d.Sealing.Key), uint64(signedAtMs))
}

// attest returns the device as an approval makes it. An approver of the early revision gives no time and cannot see a sealing key, so that is dropped.
func attest(d accounts.NewDevice, approver *accounts.Device, t *qr.TPairApprove, nowMs int64) (accounts.NewDevice, error) {
	d.Attestation = &accounts.Attestation{Version: 1, Approver: approver.ID, ApproverKey: approver.PublicKey, Signature: t.Signature, SignedAtMs: nowMs}
	signed, what := []byte(d.PublicKey), "the new device's 32-byte key"
	if d.Sealing != nil && t.SignedAtMs != 0 {
		signed, what = attestedV2(d, t.SignedAtMs), "the qr-pair-attest-v2 material"
		d.Attestation.Version, d.Attestation.SignedAtMs = 2, t.SignedAtMs
	} else {
		d.Sealing = nil
	}
	if !ed25519.Verify(approver.PublicKey, signed, t.Signature) {
		return d, refuse(qr.ErrorCode_PAIR_SIGNATURE_INVALID, "sign %s with this device's key", what)
	}
	return d, nil
}
