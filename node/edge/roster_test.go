package edge_test

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"fmt"
	"slices"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"idrelay/node/edge"
	qr "idrelay/node/edge/internal/quickring"
)

var sealingKey, bindingSignature = bytes.Repeat([]byte{2}, 32), bytes.Repeat([]byte{3}, 64)

func sealedClaim(session string) *qr.TPair {
	t := claim(session, newKey)
	c := t.GetClaim()
	c.NewDeviceSealingPubkey, c.NewDeviceSealingBindingSig, c.SealingCreatedAtMs = sealingKey, bindingSignature, 77
	return t
}

func approveAt(session string, signature []byte, ms int64) *qr.TPair {
	t := approve(session, signature)
	t.GetApprove().SignedAtMs = ms
	return t
}

func (c *client) roster(ids ...string) *qr.RRoster {
	c.Helper()
	r := c.ok(&qr.TRoster{DeviceIds: ids}).GetRRoster()
	c.equal("the roster's time", r.ServerTimeMs, time.Now().UnixMilli())
	return r
}

func idsIn(r *qr.RRoster) (ids []string) {
	for _, e := range r.Entries {
		ids = append(ids, e.DeviceId)
	}
	return ids
}

// The figures are from Quickring's encryption document (Lockamy Inc., CC-BY-4.0).
func TestWhatAnApproverSignsMatchesQuickringsVector(t *testing.T) {
	signed := edge.Attested("0191d2c8-0000-7000-8000-000000000001", bytes.Repeat([]byte{1}, 32), sealingKey, 1755300000000)
	if got := fmt.Sprintf("%d %x", len(signed), sha256.Sum256(signed)); got != "128 0b622adde23708d5569aa4cd78e1b2ef85c19a61f9c5af3baa1596261c50f602" {
		t.Error(got)
	}
}

func TestADeviceWithASealingKeyIsInEveryHostsRoster(t *testing.T) {
	simulate(t, func(w *world) {
		west, _, east := w.bridged()
		d := west.account("a", east)
		c, claimant := west.login(d), west.stranger()
		claimant.refused(&qr.TRoster{}, qr.ErrorCode_HELLO_REQUIRED)
		session := c.beginPairing()
		for _, spoil := range []func(*qr.TPairClaim){
			func(t *qr.TPairClaim) { t.NewDeviceSealingPubkey = nil },
			func(t *qr.TPairClaim) { t.NewDeviceSealingPubkey = sealingKey[1:] },
			func(t *qr.TPairClaim) { t.NewDeviceSealingBindingSig = sealingKey },
			func(t *qr.TPairClaim) { t.SealingCreatedAtMs = 0 },
		} {
			partial := sealedClaim(session)
			spoil(partial.GetClaim())
			claimant.refused(partial, qr.ErrorCode_MALFORMED_ENVELOPE)
		}
		claimant.ok(sealedClaim(session))
		shown := pushed(c, (*qr.Envelope).GetDPairClaim)[0]
		w.equal("the claim", []any{shown.NewDeviceSealingPubkey, shown.NewDeviceSealingBindingSig, shown.SealingCreatedAtMs}, []any{sealingKey, bindingSignature, 77})
		id := shown.NewDeviceId
		w.equal("a reserved ID in the roster", idsIn(c.roster()), []string{d.Device})

		signature := ed25519.Sign(d.key, edge.Attested(id, newKey, sealingKey, 5))
		c.refused(approveAt(session, signature, 6), qr.ErrorCode_PAIR_SIGNATURE_INVALID)
		c.refused(approveAt(session, ed25519.Sign(d.key, newKey), 5), qr.ErrorCode_PAIR_SIGNATURE_INVALID)
		c.refused(approve(session, signature), qr.ErrorCode_PAIR_SIGNATURE_INVALID)
		complete := c.ok(approveAt(session, signature, 5)).GetRPair().GetComplete()
		made := claimant.pairResult().Credentials
		w.equal("the new ID", []string{complete.NewDeviceId, made.DeviceId}, []string{id, id})
		w.settle()

		root := []byte(d.key.Public().(ed25519.PublicKey))
		first, second := &qr.RosterEntry{DeviceId: d.Device, Ed25519Pubkey: root}, &qr.RosterEntry{
			DeviceId: id, Ed25519Pubkey: newKey, X25519Pubkey: sealingKey, SealingBindingSig: bindingSignature, SealingCreatedAtMs: 77,
			Attestation: &qr.PairingAttestation{Version: 2, ApproverDeviceId: d.Device, ApproverPubkey: root, Signature: signature, SignedAtMs: 5},
		}
		both := []*qr.RosterEntry{first, second}
		if id < d.Device {
			slices.Reverse(both)
		}
		tablet := device{Credentials: edge.Credentials{Device: id, Token: made.BearerToken}}
		west.stop()
		west.start()
		for _, s := range []*site{west, east} {
			r := s.login(tablet).roster()
			w.equal("the roster", []any{r.Entries, r.HouseholdAuthorityRootPubkey, r.Truncated, r.AuthorityTransition}, []any{both, root, false, nil})
		}
		w.equal("chosen entries", east.login(tablet).roster(id, "unknown", id).Entries, []*qr.RosterEntry{second})
		w.equal("another account's", east.login(east.account("b")).roster(id).Entries, []any{})

		must(east.Revoke(w.Context(), "a", d.Device))
		r := east.login(tablet).roster()
		w.equal("without the first device", []any{r.Entries, r.HouseholdAuthorityRootPubkey}, []any{[]*qr.RosterEntry{second}, root})
	})
}

func TestAnEarlyApproverOrClaimantMakesADeviceWithNoSealingKey(t *testing.T) {
	simulate(t, func(w *world) {
		s := w.site()
		d := s.account("a")
		c, signature := s.login(d), ed25519.Sign(d.key, newKey)
		for signedAt, claimOf := range []func(string) *qr.TPair{sealedClaim, func(session string) *qr.TPair { return claim(session, newKey) }} {
			session := c.beginPairing()
			s.stranger().ok(claimOf(session))
			id := c.ok(approveAt(session, signature, int64(signedAt))).GetRPair().GetComplete().NewDeviceId
			w.equal("the entry", c.roster(id).Entries[0], &qr.RosterEntry{DeviceId: id, Ed25519Pubkey: newKey, Attestation: &qr.PairingAttestation{
				Version: 1, ApproverDeviceId: d.Device, ApproverPubkey: d.key.Public().(ed25519.PublicKey), Signature: signature, SignedAtMs: time.Now().UnixMilli(),
			}})
		}
	})
}

func TestALongRosterIsCutUnlessItsDevicesAreNamed(t *testing.T) {
	simulate(t, func(w *world) {
		s := w.site()
		d := s.account("a")
		var ids []string
		for i := range 300 {
			ids = append(ids, fmt.Sprintf("%03d", i))
			s.record("device", fields{1: d.Account, 3: ids[i], 5: []byte(newKey)})
		}
		r := s.login(d).roster()
		w.equal("the whole", []any{len(r.Entries), r.Truncated}, []any{256, true})
		small := s.dial(usualAddress, nil).listen()
		small.ok(&qr.TVersion{Version: "quickring.v1", MaxEnvelopeSize: 2048})
		e := small.greet(d, nil).ok(&qr.TRoster{})
		w.equal("cut to fit", []any{proto.Size(e) <= 2048, len(e.GetRRoster().Entries) > 40, e.GetRRoster().Truncated}, []bool{true, true, true})
		r = small.roster(ids...)
		w.equal("named", []any{idsIn(r), r.Truncated}, []any{ids, false})
	})
}
