package eventstore

import (
	"crypto/subtle"

	"idrelay/chain"
)

func parityOf(events []*chain.Event) (parity chain.ID) {
	for _, e := range events {
		subtle.XORBytes(parity[:], parity[:], e.PayloadHash[:])
	}
	return parity
}

// salvageRun takes what a damaged run decodes to, and keeps each event that its signature proves.
func salvageRun(it *item, decoded []*chain.Event) *run {
	r := newRun(it, decoded, nil)
	r.events, r.sound, r.expires = make([]*chain.Event, it.Count), false, it.Expires
	r.named = map[int]chain.ID{len(r.events) - 1: it.Tip}
	for i := range decoded {
		if e := decoded[i]; e.Seq == it.First+uint64(i) && chain.Verify(e) == nil {
			if r.events[i] = e; i > 0 {
				r.named[i-1] = e.Prev
			}
		} else if rest := afterDamagedPayload(it, decoded, i); rest != nil {
			copy(decoded[i+1:], rest)
		}
	}
	return r
}

// afterDamagedPayload returns the events after one as they must be if its payload is all that is damaged, or else nil.
func afterDamagedPayload(it *item, decoded []*chain.Event, damaged int) (rest []*chain.Event) {
	if it.Parity.IsZero() {
		return nil
	}
	header, difference := decoded[damaged].Header, parityOf(decoded)
	subtle.XORBytes(difference[:], difference[:], it.Parity[:])
	subtle.XORBytes(header.PayloadHash[:], header.PayloadHash[:], difference[:])
	prev := chain.Domain("event-id").Hash(chain.Encode(&header))
	for _, e := range decoded[damaged+1:] {
		position := e.Header
		position.Prev = prev
		again, err := chain.Compose(position, chain.Draft{Kind: e.Kind, Channel: string(e.Channel), Payload: e.Body, Blobs: e.Blobs, Ext: e.Ext})
		if err != nil {
			return nil
		}
		again.Signature, prev, rest = e.Signature, again.ID, append(rest, again)
	}
	if prev != it.Tip {
		return nil
	}
	return rest
}
