package chain

import (
	"crypto/sha512"
	"errors"
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/peer"
)

var (
	groupOrder, _ = new(big.Int).SetString("1000000000000000000000000000000014def9dea2f79cd65812631a5cf5d3ed", 16)

	identityPoint = [32]byte{1}
	orderTwoPoint = nearPrime(0xec)
	// longIdentity is the identity, with y written as p+1.
	longIdentity = nearPrime(0xee)
)

func nearPrime(low byte) [32]byte {
	point := filled(0xff)
	point[0], point[31] = low, 0x7f
	return point
}

func fromLittle(b []byte) *big.Int {
	b = slices.Clone(b)
	slices.Reverse(b)
	return new(big.Int).SetBytes(b)
}

func signatureOf(r [32]byte, s *big.Int) Signature {
	scalar := s.FillBytes(make([]byte, 32))
	slices.Reverse(scalar)
	return Signature(append(r[:], scalar...))
}

// withSmallR signs with a nonce of zero, which satisfies the cofactored
// equation for any R of small order.
func withSmallR(e Event, r [32]byte) *Event {
	seed := author.Seed()
	secret := sha512.Sum512(seed[:])
	secret[0], secret[31] = secret[0]&248, secret[31]&127|64
	challenge := sha512.Sum512(slices.Concat(r[:], e.Author[:], domainEvent.Prefix(nil), e.ID[:]))
	s := new(big.Int).Mul(fromLittle(challenge[:]), fromLittle(secret[:32]))
	e.Signature = signatureOf(r, s.Mod(s, groupOrder))
	return &e
}

func withLongS(e Event) *Event {
	e.Signature = signatureOf([32]byte(e.Signature[:]), new(big.Int).Add(fromLittle(e.Signature[32:]), groupOrder))
	return &e
}

// bySmallKey needs no secret: under such a key one signature fits every message.
func bySmallKey(key Key) *Event {
	e := edited(signed(at(1), chat), func(e *Event) { e.Author = key })
	e.Signature = signatureOf(identityPoint, new(big.Int))
	return e
}

func run(n int) []*Event {
	events := make([]*Event, n)
	for i := range events {
		events[i] = must(Compose(at(uint64(i+1)), chat))
	}
	author.SignEvents(events...)
	return events
}

func TestABatchNamesItsBadEvent(t *testing.T) {
	for _, size := range []int{1, 2, 2*minShare + 1, 300} {
		events := run(size)
		if err := Verify(events...); err != nil {
			t.Fatalf("%d good events: %v", size, err)
		}
		for _, i := range []int{0, size / 2, size - 1} {
			events[i].Signature[40] ^= 1
			if err := Verify(events...); !errors.Is(err, ErrSignature) || !strings.Contains(err.Error(), events[i].ID.String()) {
				t.Errorf("event %d of %d is bad: got %v", i, size, err)
			}
			events[i].Signature[40] ^= 1
		}
	}
}

func TestSingleAndBatchVerificationAgreeOnEdgeCases(t *testing.T) {
	e := *signed(at(1), chat)
	for name, c := range map[string]struct {
		event *Event
		valid bool
	}{
		"R is the identity":    {withSmallR(e, identityPoint), true},
		"R of order 2":         {withSmallR(e, orderTwoPoint), true},
		"R not canonical":      {withSmallR(e, longIdentity), false},
		"S not reduced":        {withLongS(e), false},
		"key is the identity":  {bySmallKey(identityPoint), false},
		"key of order 2":       {bySmallKey(orderTwoPoint), false},
		"key of order 4":       {bySmallKey(Key{}), false},
		"key not canonical":    {bySmallKey(longIdentity), false},
		"key not on the curve": {bySmallKey(Key{2}), false},
	} {
		single, batch := Verify(c.event) == nil, verifyBatch(append(run(3), c.event))
		if single != c.valid || batch != c.valid {
			t.Errorf("%s: single %v, batch %v, want %v", name, single, batch, c.valid)
		}
	}
}

func TestDomainsKeepSignaturesAndHashesApart(t *testing.T) {
	sig := author.Sign("ab", []byte("c"))
	if !author.Key().Verify("ab", []byte("c"), sig) || author.Key().Verify("a", []byte("bc"), sig) {
		t.Error("a signature must hold in its own domain only")
	}
	if Domain("ab").Hash([]byte("c")) == Domain("a").Hash([]byte("bc")) {
		t.Error("two domains share a hash")
	}
}

func TestAKeyIsItsPeerID(t *testing.T) {
	key := author.Key()
	id := must(peer.IDFromPublicKey(must(crypto.UnmarshalEd25519PublicKey(key[:]))))
	var parsed Key
	if err := parsed.UnmarshalText([]byte(id.String())); err != nil || parsed != key || key.PeerID() != id {
		t.Errorf("libp2p says %s; got %s and %s: %v", id, key, parsed, err)
	}
	const rsa = "QmYyQSo1c1Ym7orWxLYvCrM2EmxFTANf8wXmmE7DWjhx5N"
	for _, text := range []string{"", "laptop", rsa} {
		if parsed.UnmarshalText([]byte(text)) == nil {
			t.Errorf("%q was taken for a member", text)
		}
	}
}
