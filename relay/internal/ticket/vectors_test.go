package ticket

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"

	"idrelay/chain"
	"idrelay/chain/vectortest"
)

type vector struct {
	Name    string         `json:"name"`
	Refusal string         `json:"refusal,omitempty"`
	Text    string         `json:"text"`
	Body    vectortest.Hex `json:"body,omitempty"`
}

// An encryptedVector is a vector of an encrypted group's ticket.
type encryptedVector struct {
	vector
	Kind Kind `json:"kind,omitempty"`
}

// around gives any bytes a good checksum.
func around(body []byte) string {
	sum := domainChecksum.Hash(body)
	return prefix + encoding.EncodeToString(slices.Concat(body, sum[:checksumSize]))
}

func vectors() []vector {
	text, body := sample(1, 1).String(), chain.Encode(sample(1, 1))
	return []vector{
		{"as made", "", text, body},
		{"after mail", "", strings.ToUpper("> idrelay join " + wrapped(text, "\r\n> ")), body},
		{"no prefix", "not a ticket", text[len(prefix):], nil},
		{"version 3", "not a ticket", "idr3" + text[len(prefix):], nil},
		{"cut short", "damaged", text[:len(text)-8], nil},
		{"a changed letter", "damaged", text[:20] + "7" + text[21:], nil},
		{"words after it", "", text + " see you", body},
		{"after a false start", "", "Hi Sidr, 1 more thing: " + text[:40] + "... " + text, body},
		{"two tickets", "several", text + " " + sample(1, 0).String(), nil},
		{"not canonical", "damaged", around(slices.Concat([]byte{0x98, 4}, body[1:])), nil},
		{"5 contacts", "damaged", sample(5, 1).String(), nil},
		{"9 addresses", "damaged", sample(1, 9).String(), nil},
	}
}

func TestVectors(t *testing.T) {
	refusals := map[string]error{"not a ticket": errNone, "damaged": errDamaged, "several": errSeveral}
	for _, v := range vectortest.Pinned(t, "tickets.json", vectors()) {
		got, err := Parse(v.Text)
		if !errors.Is(err, refusals[v.Refusal]) || err == nil && !bytes.Equal(chain.Encode(got), v.Body) {
			t.Errorf("%s: got %+v and %v, want %q", v.Name, got, err, v.Refusal)
		}
	}
}

func encryptedVectors() []encryptedVector {
	body := chain.Encode(sample(1, 1))
	of := func(kind byte) string { return encryptedPrefix + around(append([]byte{kind}, body...))[len(prefix):] }
	return []encryptedVector{
		{vector{"for a person", "", of(1), body}, Person},
		{vector{"for a bridge", "", of(2), body}, Bridge},
		{vector{"for a device", "", of(3), body}, Device},
		{vector{"after mail", "", strings.ToUpper("> idrelay join " + wrapped(of(1), "\r\n> ")), body}, Person},
		{vector: vector{"kind 0", "damaged", of(0), nil}},
		{vector: vector{"kind 4", "damaged", of(4), nil}},
		{vector: vector{"a bridge's, changed to a person's", "damaged", of(1)[:12] + of(2)[12:], nil}},
		{vector: vector{"under the prefix of an open group", "damaged", prefix + of(1)[len(prefix):], nil}},
		{vector: vector{"an open group's under this prefix", "damaged", encryptedPrefix + around(body)[len(prefix):], nil}},
		{vector: vector{"two kinds", "several", of(1) + " " + of(2), nil}},
	}
}

func TestEncryptedVectors(t *testing.T) {
	refusals := map[string]error{"damaged": errDamaged, "several": errSeveral}
	for _, v := range vectortest.Pinned(t, "encrypted-tickets.json", encryptedVectors()) {
		got, err := Parse(v.Text)
		if !errors.Is(err, refusals[v.Refusal]) || err == nil && (got.Kind != v.Kind || !bytes.Equal(chain.Encode(got), v.Body)) {
			t.Errorf("%s: got %+v and %v, want %q", v.Name, got, err, v.Refusal)
		}
	}
}
