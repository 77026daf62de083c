package reach

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"idrelay/chain"
	"idrelay/chain/vectortest"
)

type vector struct {
	Name       string           `json:"name"`
	Refusal    string           `json:"refusal,omitempty"`
	Group      chain.ID         `json:"group"`
	Note       vectortest.Hex   `json:"note"`
	Author     chain.Key        `json:"author,omitzero"`
	Serial     uint64           `json:"serial,omitempty"`
	Addrs      []vectortest.Hex `json:"addrs,omitempty"`
	Neighbours []chain.Key      `json:"neighbours,omitempty"`
}

func vectors() []vector {
	author := signer(1).Key()
	raw := func(by byte, fields map[int]any) []byte {
		fields[1], fields[2] = author, 7
		body := chain.Encode(fields)
		signature := signer(by).Sign(domainNote, slices.Concat(groupID[:], body))
		return append(body, signature[:]...)
	}
	refused := func(refusal, name string, note []byte) vector {
		return vector{Name: name, Refusal: refusal, Group: groupID, Note: note}
	}
	addr := vectortest.Hex{0x04, 192, 0, 2, 1, 0x91, 0x02, 0x1c, 0xfc, 0xcd, 0x03} // /ip4/192.0.2.1/udp/7420/quic-v1
	neighbours := slices.SortedFunc(slices.Values([]chain.Key{signer(2).Key(), signer(3).Key()}), chain.Key.Compare)
	return []vector{
		{"an address and two neighbours", "", groupID, signed(Note{Serial: 7, Addrs: [][]byte{addr}, Neighbours: neighbours}), author, 7, []vectortest.Hex{addr}, neighbours},
		{"nothing to say", "", groupID, signed(Note{Serial: 7}), author, 7, nil, nil},
		{"features, one of them unknown", "", groupID, signed(Note{Serial: 7, Features: 1<<40 | 3}), author, 7, nil, nil},
		{"an unknown field", "", groupID, raw(1, map[int]any{99: "later"}), author, 7, nil, nil},
		refused("malformed", "only a signature", make([]byte, signatureSize)),
		refused("malformed", "neighbours out of order", raw(1, map[int]any{4: []chain.Key{neighbours[1], neighbours[0]}})),
		refused("malformed", "17 addresses", raw(1, map[int]any{3: make([][]byte, 17)})),
		refused("signature", "signed by another key", raw(2, map[int]any{})),
		{Name: "signed for another group", Refusal: "signature", Group: chain.ID{2}, Note: signed(Note{Serial: 7})},
	}
}

func TestVectors(t *testing.T) {
	refusals := map[string]error{"malformed": chain.ErrMalformed, "signature": chain.ErrSignature}
	for _, v := range vectortest.Pinned(t, "reach.json", vectors()) {
		n, err := Parse(v.Note)
		if err == nil {
			err = n.Verify(v.Group)
		}
		if !errors.Is(err, refusals[v.Refusal]) {
			t.Errorf("%s: got %v, want %q", v.Name, err, v.Refusal)
		}
		if err != nil {
			continue
		}
		sameAddrs := slices.EqualFunc(n.Addrs, v.Addrs, func(a []byte, b vectortest.Hex) bool { return bytes.Equal(a, b) })
		if !sameAddrs || n.Author != v.Author || n.Serial != v.Serial || !slices.Equal(n.Neighbours, v.Neighbours) {
			t.Errorf("%s: got %+v", v.Name, n)
		}
	}
}
