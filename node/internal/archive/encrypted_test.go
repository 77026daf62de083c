package archive

import (
	"bytes"
	"crypto/rand"
	"slices"
	"strings"
	"testing"
	"testing/cryptotest"
	"time"

	"idrelay/chain"
	"idrelay/chain/attest"
	"idrelay/chain/people"
	"idrelay/chain/seal"
	"idrelay/chain/vectortest"
	"idrelay/chain/words"
)

func fileOf(t testing.TB, kind Kind, records ...[]byte) []byte {
	var file bytes.Buffer
	if err := Write(&file, kind, func(add func([]byte) error) error { return add(slices.Concat(records...)) }); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func verifyAttestation(file []byte) (attest.Attestation, error) {
	r, err := NewReader(bytes.NewReader(file))
	if err != nil {
		return attest.Attestation{}, err
	}
	a, _, err := r.VerifyAttestation()
	return a, err
}

var circleKey = seal.Key{Ref: chain.Ref{Tenure: chain.ID{2}, Seq: 1, ID: chain.ID{3}}, Secret: seal.Secret{4}}

// sealedBy returns a signer's event, and its own key.
func sealedBy(t testing.TB, by *chain.Signer, d chain.Draft) (*chain.Event, seal.Secret) {
	position := chain.Header{Group: chain.ID{1}, Author: by.Key(), Tenure: chain.ID(by.Key()), Seq: 2, Prev: chain.ID{5}, Time: 1_767_268_800_000}
	e, err := chain.Compose(position, circleKey.Seal(&position, d))
	if err != nil {
		t.Fatal(err)
	}
	by.SignEvents(e)
	return e, circleKey.Secret.EventKey(&e.Header)
}

type attestationVector struct {
	Name    string         `json:"name"`
	Refusal string         `json:"refusal,omitempty"`
	File    vectortest.Hex `json:"file"`
	Subject string         `json:"subject,omitempty"`
	State   attest.State   `json:"state,omitempty"`
}

func attestationVectors(t testing.TB) []attestationVector {
	opening, _ := attest.Open(signer(1).Key(), "a wager", []chain.Key{signer(2).Key()}, nil)
	genesis, key := sealedBy(t, signer(1), opening)
	claiming, _ := attest.Claim{Attestation: genesis.ID, Outcome: "1-0"}.Draft()
	opened := Revealed(genesis, key)
	first, second := Revealed(sealedBy(t, signer(1), claiming)), Revealed(sealedBy(t, signer(2), claiming))
	message := Revealed(sealedBy(t, signer(2), chain.Draft{Kind: "chat.message", Payload: []byte(rand.Text())}))
	return []attestationVector{
		{Name: "agreed", File: fileOf(t, EncryptedAttestation, opened, first, second), Subject: "a wager", State: attest.StateAgreed},
		{Name: "the circle's secret for the event's key", Refusal: "does not open", File: fileOf(t, EncryptedAttestation, Revealed(genesis, circleKey.Secret))},
		{Name: "a key with no event", Refusal: "damaged", File: fileOf(t, EncryptedAttestation, opened, key[:])},
		{Name: "a message among the claims", Refusal: "no claims", File: fileOf(t, EncryptedAttestation, opened, message)},
		{Name: "under an open group's kind", Refusal: "not an attestation", File: fileOf(t, Attestation, chain.Append(nil, genesis))},
	}
}

func TestEncryptedAttestationVectors(t *testing.T) {
	cryptotest.SetGlobalRandom(t, 1)
	for _, v := range vectortest.Pinned(t, "encrypted-attestations.json", attestationVectors(t)) {
		a, err := verifyAttestation(v.File)
		if v.Refusal == "" && (err != nil || a.Subject != v.Subject || a.State != v.State) ||
			v.Refusal != "" && (err == nil || !strings.Contains(err.Error(), v.Refusal)) {
			t.Errorf("%s: %+v and %v, want %q", v.Name, a, err, v.Refusal)
		}
	}
}

func TestEncryptedExportVectors(t *testing.T) {
	cryptotest.SetGlobalRandom(t, 1)
	device := people.Self{Name: "laptop", WrapKey: seal.DeviceKey(signer(1)).Public()}
	founder := people.Newcomer{Signer: signer(1), Name: "founder", Device: device, Recovery: words.New().Recovery()}
	genesis, err := founder.Found("team", time.UnixMilli(1_767_268_800_000))
	if err != nil {
		t.Fatal(err)
	}
	open := chain.Append(nil, history(t)[0])
	plain := following(t, signer(1), genesis, 0, func(*chain.Header) {})
	for _, v := range vectortest.Pinned(t, "encrypted-exports.json", []exportVector{
		{Name: "a genesis", File: fileOf(t, EncryptedGroup, chain.Append(nil, genesis)), Group: genesis.ID, Events: 1},
		{Name: "under an open group's kind", Refusal: "founds no", File: fileOf(t, Group, chain.Append(nil, genesis))},
		{Name: "an open group", Refusal: "founds no", File: fileOf(t, EncryptedGroup, open)},
		{Name: "a message in the clear", Refusal: "must be sealed", File: fileOf(t, EncryptedGroup, chain.Append(nil, genesis, plain))},
	}) {
		id, n, err := verify(v.File)
		if v.Refusal == "" && (err != nil || id != v.Group || n != v.Events) ||
			v.Refusal != "" && (err == nil || !strings.Contains(err.Error(), v.Refusal)) {
			t.Errorf("%s: %d events of group %s and %v, want %q", v.Name, n, id, err, v.Refusal)
		}
	}
}

// FuzzRevealed changes what is inside the checksum.
func FuzzRevealed(f *testing.F) {
	file := attestationVectors(f)[0].File
	f.Add([]byte(file[bytes.IndexByte(file, '\n')+5 : len(file)-36]))
	f.Fuzz(func(t *testing.T, frame []byte) {
		if a, err := verifyAttestation(fileOf(t, EncryptedAttestation, frame)); err == nil && (a.Subject != "a wager" || a.Outcome != "" && a.Outcome != "1-0") {
			t.Fatalf("it proves another text: %+v", a)
		}
	})
}
