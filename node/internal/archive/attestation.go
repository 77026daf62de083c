package archive

import (
	"errors"
	"fmt"

	"idrelay/chain"
	"idrelay/chain/attest"
)

const maxAttestationBytes = 64 << 20

// VerifyAttestation reads an attestation's archive, which is its genesis and then its claims.
func (r *Reader) VerifyAttestation() (a attest.Attestation, events uint64, err error) {
	var all []*chain.Event
	size := 0
	err = r.Each(func(frame []*chain.Event) error {
		for _, e := range frame {
			size += e.Size()
		}
		if err := chain.Verify(frame...); err != nil || size > maxAttestationBytes {
			return errors.Join(errDamaged, err)
		}
		all = append(all, frame...)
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
