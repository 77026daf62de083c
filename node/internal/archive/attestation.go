package archive

import (
	"errors"
	"fmt"

	"idrelay/chain"
	"idrelay/chain/attest"
	"idrelay/chain/seal"
)

const maxAttestationBytes = 64 << 20

// VerifyAttestation reads an attestation's archive, which is its genesis and then its claims.
func (r *Reader) VerifyAttestation() (a attest.Attestation, events uint64, err error) {
	var all []*chain.Event
	size := 0
	read := signedEvents
	if r.Kind == EncryptedAttestation {
		read = openedEvents
	}
	err = r.eachFrame(func(frame []byte) error {
		events, err := read(frame)
		if err != nil {
			return fmt.Errorf("%w: %w", errDamaged, err)
		}
		if size += len(frame); size > maxAttestationBytes {
			return errDamaged
		}
		all = append(all, events...)
		return nil
	})
	if err == nil && len(all) == 0 {
		err = errors.New("the file holds no events")
	}
	if err == nil {
		a, err = attest.Evaluate(all[0], all[1:])
	}
	if err == nil && len(a.Claims) != len(all)-1 {
		err = fmt.Errorf("%w: it holds events that are no claims of this attestation's parties", errDamaged)
	}
	return a, uint64(len(all)), err
}

func signedEvents(records []byte) ([]*chain.Event, error) {
	events, err := chain.Parse(records)
	if err != nil {
		return nil, err
	}
	return events, chain.Verify(events...)
}

// Revealed returns a sealed event as an encrypted attestation's archive holds it.
func Revealed(sealed *chain.Event, key seal.Secret) []byte { return chain.Append(key[:], sealed) }

// openedEvents returns what the sealed events of a frame hold. The kinds that
// an attestation is made of cannot be erased, so only the key that was signed for opens one.
func openedEvents(frame []byte) (events []*chain.Event, err error) {
	for len(frame) > 0 {
		if len(frame) < len(seal.Secret{}) {
			return nil, chain.ErrMalformed
		}
		key, records := seal.Secret(frame), frame[len(seal.Secret{}):]
		if _, frame, err = chain.Cut(records); err != nil {
			return nil, err
		}
		sealed, err := signedEvents(records[:len(records)-len(frame)])
		if err != nil {
			return nil, err
		}
		e, _, err := seal.Open(sealed[0], key)
		if err != nil {
			return nil, fmt.Errorf("event %s: %w", sealed[0].ID, err)
		}
		events = append(events, e)
	}
	return events, nil
}
