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
