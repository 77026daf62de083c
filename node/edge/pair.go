package edge

import (
	"crypto/ed25519"
	"crypto/rand"
	"net/url"
	"time"

	"github.com/google/uuid"
	"google.golang.org/protobuf/proto"

	qr "idrelay/node/edge/internal/quickring"
	"idrelay/node/internal/accounts"
)

const (
	pairingTime = time.Minute
	// expiredTime is how long an expired pairing is told from one that never was.
	expiredTime = 10 * time.Minute
)

var (
	errNoPairing      = refuse(qr.ErrorCode_PAIR_SESSION_NOT_FOUND, "there is no such pair session at this step")
	errPairingExpired = refuse(qr.ErrorCode_PAIR_SESSION_EXPIRED, "the pair session has expired; begin again")
)

// A pairing adds a device to an account. Its ID is the new device's only credential.
type pairing struct {
	id        string
	account   *accountState
	expiresMs int64
	timer     *time.Timer
	expired   bool

	claimant *client
	device   accounts.NewDevice
}

func (c *client) pair(tag uint32, t *qr.TPair) error {
	answer := func(r *qr.RPair) {
		r.Step = t.Step
		c.send(&qr.Envelope{Tag: tag, Body: &qr.Envelope_RPair{RPair: r}})
	}
	switch step := t.GetStep(); {
	case step == qr.PairStep_PAIR_STEP_INITIATE && t.GetInitiate() != nil:
		return c.initiate(answer)
	case step == qr.PairStep_PAIR_STEP_CLAIM && t.GetClaim() != nil:
		return c.claim(t.GetClaim(), answer)
	case step == qr.PairStep_PAIR_STEP_APPROVE && t.GetApprove() != nil:
		return c.approve(t.GetApprove(), answer)
	}
	return refuse(qr.ErrorCode_MALFORMED_ENVELOPE, "the step and its body disagree")
}

func (c *client) initiate(answer func(*qr.RPair)) error {
	s := c.service
	s.mu.Lock()
	defer s.mu.Unlock()
	if c.account.pairings >= accountPairings && !c.hub.options.Unlimited || len(s.pairings) >= mostPairings {
		return refuse(qr.ErrorCode_TEMPORARILY_UNAVAILABLE, "an account has at most %d open pair sessions", accountPairings)
	}
	p := &pairing{id: rand.Text(), account: c.account, expiresMs: c.nowMs() + pairingTime.Milliseconds()}
	p.timer = time.AfterFunc(pairingTime, func() { s.expire(p) })
	s.pairings[p.id] = p
	c.account.pairings++
	answer(&qr.RPair{StepBody: &qr.RPair_Initiated{Initiated: &qr.RPairInitiated{
		PairSessionId: p.id, ExpiresAtMs: p.expiresMs,
		QrPayload: "quickring://pair?session=" + p.id + "&endpoint=" + url.QueryEscape(c.hub.options.URL),
	}}})
	return nil
}

func (s *service) expire(p *pairing) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.pairings[p.id] != p || s.ctx.Err() != nil:
	case p.expired:
		delete(s.pairings, p.id)
	default:
		p.conclude(qr.PairOutcome_OUTCOME_TIMEOUT, nil)
		p.expired, p.claimant, p.device = true, nil, accounts.NewDevice{}
		p.account.pairings--
		p.timer.Reset(expiredTime)
	}
}

func (p *pairing) conclude(outcome qr.PairOutcome, credentials *qr.PairCredentials) {
	if p.claimant != nil {
		p.claimant.send(&qr.Envelope{Body: &qr.Envelope_DPairResult{DPairResult: &qr.DPairResult{
			PairSessionId: p.id, Outcome: outcome, Credentials: credentials,
		}}})
	}
}

func (c *client) claim(t *qr.TPairClaim, answer func(*qr.RPair)) error {
	if len(t.NewDevicePubkey) != ed25519.PublicKeySize {
		return refuse(qr.ErrorCode_MALFORMED_ENVELOPE, "new_device_pubkey is 32 bytes")
	}
	if len(t.ProposedDeviceName) > maxLabel {
		return refuse(qr.ErrorCode_MALFORMED_ENVELOPE, "proposed_device_name holds at most %d bytes", maxLabel)
	}
	sealing, err := sealingOf(t)
	if err != nil {
		return err
	}
	s, _ := c.hub.attach()
	if s == nil {
		return c.guessedWrong(errNoPairing)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	p := s.pairings[t.PairSessionId]
	switch {
	case p == nil || p.claimant != nil:
		return c.guessedWrong(errNoPairing)
	case p.expired:
		return errPairingExpired
	}
	c.hub.recognise(c)
	t.ClientInfo = clamp(t.ClientInfo)
	info, _ := proto.Marshal(t.ClientInfo) // it has been parsed from the same form
	p.device = accounts.NewDevice{Name: t.ProposedDeviceName, PublicKey: t.NewDevicePubkey, Info: info, Sealing: sealing}
	if p.claimant, c.helloBy = c, time.Now().Add(idleTime); sealing != nil {
		p.device.ID = uuid.NewString() // the approver signs it
	}
	answer(&qr.RPair{StepBody: &qr.RPair_Claimed{Claimed: &qr.RPairClaimed{PairSessionId: p.id, ExpiresAtMs: p.expiresMs}}})
	for other := range p.account.clients {
		other.send(&qr.Envelope{Body: &qr.Envelope_DPairClaim{DPairClaim: &qr.DPairClaim{
			PairSessionId: p.id, NewDevicePubkey: t.NewDevicePubkey, ProposedDeviceName: t.ProposedDeviceName, NewDeviceClientInfo: t.ClientInfo,
			NewDeviceSealingPubkey: t.NewDeviceSealingPubkey, NewDeviceSealingBindingSig: t.NewDeviceSealingBindingSig,
			SealingCreatedAtMs: t.SealingCreatedAtMs, NewDeviceId: p.device.ID,
		}}})
	}
	return nil
}

func (c *client) approve(t *qr.TPairApprove, answer func(*qr.RPair)) error {
	s := c.service
	account := s.account(c.account.id)
	p, err := c.judge(t, account.Device(c.device.id))
	if err != nil {
		return err
	}
	made, err := account.AddDevice(c.ctx, s.self, p.device)
	if err != nil {
		p.conclude(qr.PairOutcome_OUTCOME_REJECTED, nil)
		return err
	}
	answer(&qr.RPair{StepBody: &qr.RPair_Complete{Complete: &qr.RPairComplete{NewDeviceId: made.Device, NewDeviceName: p.device.Name}}})
	p.conclude(qr.PairOutcome_OUTCOME_APPROVED, &qr.PairCredentials{
		DeviceId: made.Device, AccountId: made.Account, BearerToken: made.Token, ResumeToken: s.newResumeToken(),
	})
	return nil
}

// judge checks an approval. It ends the pairing unless the signature is only wrong.
func (c *client) judge(t *qr.TPairApprove, approver *accounts.Device) (*pairing, error) {
	s := c.service
	s.mu.Lock()
	defer s.mu.Unlock()
	p := s.pairings[t.PairSessionId]
	switch {
	case p == nil || p.account != c.account || approver == nil:
		return nil, c.guessedWrong(errNoPairing)
	case p.expired:
		return nil, errPairingExpired
	case p.claimant == nil:
		return nil, errNoPairing
	case len(t.Signature) > 0:
		attested, err := attest(p.device, approver, t, c.nowMs())
		if err != nil {
			return nil, err
		}
		p.device = attested
	}
	p.timer.Stop()
	p.account.pairings--
	delete(s.pairings, p.id)
	if len(t.Signature) == 0 {
		p.conclude(qr.PairOutcome_OUTCOME_REJECTED, nil)
		return nil, refuse(qr.ErrorCode_PAIR_SIGNATURE_INVALID, "the pairing is rejected")
	}
	return p, nil
}
