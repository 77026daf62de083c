package edge_test

import (
	"crypto/ed25519"
	"fmt"
	"testing"
	"time"

	qr "idrelay/node/edge/internal/quickring"
)

var newKey = ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)).Public().(ed25519.PublicKey)

func TestPairingTakesEachStepOnceAndInOrder(t *testing.T) {
	simulate(t, func(w *world) {
		s := w.site()
		d, other := s.account("a"), s.account("b")
		c, bystander, outsider, claimant := s.login(d), s.login(d), s.login(other), s.stranger()
		begun := c.ok(initiate).GetRPair()
		session, signature := begun.GetInitiated().PairSessionId, ed25519.Sign(d.key, newKey)
		w.equal("the step", begun.Step, initiate.Step)
		w.equal("the code", begun.GetInitiated().QrPayload, "quickring://pair?session="+session+"&endpoint=wss%3A%2F%2Fedge.example%2Fv1")

		c.refused(&qr.TPair{Step: qr.PairStep_PAIR_STEP_APPROVE, StepBody: initiate.StepBody}, qr.ErrorCode_MALFORMED_ENVELOPE)
		c.refused(approve(session, signature), qr.ErrorCode_PAIR_SESSION_NOT_FOUND)
		claimant.refused(claim(session, newKey[:31]), qr.ErrorCode_MALFORMED_ENVELOPE)
		claimant.ok(claim(session, newKey))
		s.stranger().refused(claim(session, newKey), qr.ErrorCode_PAIR_SESSION_NOT_FOUND)
		w.equal("the key that is shown", pushed(bystander, (*qr.Envelope).GetDPairClaim)[0].NewDevicePubkey, []byte(newKey))
		w.equal("claims shown to another account", len(pushed(outsider, (*qr.Envelope).GetDPairClaim)), 0)

		w.pass(50 * time.Second) // a claimant outlasts the time for a hello
		outsider.refused(approve(session, ed25519.Sign(other.key, newKey)), qr.ErrorCode_PAIR_SESSION_NOT_FOUND)
		c.refused(approve(session, ed25519.Sign(other.key, newKey)), qr.ErrorCode_PAIR_SIGNATURE_INVALID)
		complete := c.ok(approve(session, signature)).GetRPair().GetComplete()
		result := claimant.pairResult()
		w.equal("the result", []any{result.Outcome, result.Credentials.DeviceId}, []any{qr.PairOutcome_OUTCOME_APPROVED, complete.NewDeviceId})
		c.refused(approve(session, signature), qr.ErrorCode_PAIR_SESSION_NOT_FOUND)
	})
}

func TestPairingIsRejectedOrExpires(t *testing.T) {
	simulate(t, func(w *world) {
		s := w.site()
		d := s.account("a")
		c, claimant := s.login(d), s.stranger()
		rejected, forgotten := c.beginPairing(), c.beginPairing()
		claimant.ok(claim(rejected, newKey))
		c.refused(approve(rejected, nil), qr.ErrorCode_PAIR_SIGNATURE_INVALID)
		w.equal("the outcome", claimant.pairResult(), &qr.DPairResult{PairSessionId: rejected, Outcome: qr.PairOutcome_OUTCOME_REJECTED})
		c.refused(approve(rejected, ed25519.Sign(d.key, newKey)), qr.ErrorCode_PAIR_SESSION_NOT_FOUND)

		claimant.ok(claim(forgotten, newKey))
		w.pass(time.Minute)
		w.equal("the outcome", claimant.pairResult().Outcome, qr.PairOutcome_OUTCOME_TIMEOUT)
		c.refused(approve(forgotten, ed25519.Sign(d.key, newKey)), qr.ErrorCode_PAIR_SESSION_EXPIRED)
		w.pass(10*time.Minute - time.Second)
		s.stranger().refused(claim(forgotten, newKey), qr.ErrorCode_PAIR_SESSION_EXPIRED)
		w.pass(time.Second)
		s.stranger().refused(claim(forgotten, newKey), qr.ErrorCode_PAIR_SESSION_NOT_FOUND)
		w.equal("devices", len(must(s.Devices("a"))), 1)
	})
}

func TestPairingFailsOnBothSidesWhenTheAccountIsFull(t *testing.T) {
	simulate(t, func(w *world) {
		s := w.site()
		d := s.account("a")
		for i := range 511 {
			s.record("device", fields{1: d.Account, 3: fmt.Sprint(i), 5: []byte(newKey)})
		}
		c, claimant := s.login(d), s.stranger()
		session := c.beginPairing()
		claimant.ok(claim(session, newKey))
		c.refused(approve(session, ed25519.Sign(d.key, newKey)), qr.ErrorCode_INTERNAL)
		w.equal("the outcome", claimant.pairResult().Outcome, qr.PairOutcome_OUTCOME_REJECTED)
	})
}
