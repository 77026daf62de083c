package ticket

import (
	"bytes"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"

	"idrelay/chain"
)

func filled(b byte) [32]byte { return [32]byte(bytes.Repeat([]byte{b}, 32)) }

func sample(contacts, addrs int) *Ticket {
	addr := []byte{0x04, 192, 0, 2, 1, 0x91, 0x02, 0x1c, 0xfc, 0xcd, 0x03} // /ip4/192.0.2.1/udp/7420/quic-v1
	contact := Contact{Member: chain.NewSigner(filled(1)).Key(), Addrs: slices.Repeat([][]byte{addr}, addrs)}
	return &Ticket{Group: filled(0xa1), Invite: filled(0xb2), Secret: filled(9), Contacts: slices.Repeat([]Contact{contact}, contacts)}
}

func wrapped(text, between string) string {
	return string(bytes.Join(slices.Collect(slices.Chunk([]byte(text), 60)), []byte(between)))
}

func TestATicketSurvivesChatAndMail(t *testing.T) {
	want := sample(MaxContacts, MaxAddrs)
	text := want.String()
	for name, mangled := range map[string]string{
		"as made":            text,
		"surrounding space":  " \t\n" + text + " \r\n",
		"line breaks":        wrapped(text, "\n"),
		"mail's line breaks": wrapped(text, "\r\n"),
		"upper case":         strings.ToUpper(text),
		"a capital first":    "I" + text[1:],
		"quoted":             "> " + wrapped(text, "\n> "),
		"the whole line":     "idrelay join " + text + "\n",
		"in backticks":       "Run this: `idrelay join " + text + "`.",
		"invisible breaks":   wrapped(text, "\u00ad\u200b\u00a0"),
		"a broken prefix":    "id\nr" + text[3:],
		"a false start":      "Hi Sidr, 1 more thing: " + text,
		"after a preview":    text[:40] + "…\n" + text,
		"before a preview":   text + "\n" + text[:40] + "…",
		"a signature":        text + "\n-- \nSent from my phone, 0800 1234",
		"a prompt":           text + "\nrené@laptop:~$ ",
		"twice":              text + "\n> " + wrapped(text, "\n> "),
		"many false starts":  strings.Repeat(prefix+"qrmc", 4000) + text,
		"all at once":        strings.ToUpper("> > " + wrapped("idrelay join "+text, "\r\n> > ")),
	} {
		if got, err := Parse(mangled); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v: %v", name, got, err)
		}
	}
}

func TestAnySlipIsNoticed(t *testing.T) {
	text := sample(1, 1).String()
	for i := len(prefix); i < len(text); i++ {
		slips := []string{text[:i], text[:i] + text[i+1:], text[:i] + "a" + text[i:]}
		for _, other := range "abcdefghijklmnopqrstuvwxyz0123456789é" {
			if other != rune(text[i]) {
				slips = append(slips, text[:i]+string(other)+text[i+1:])
			}
		}
		for _, slip := range slips {
			// A last letter that is doubled is only the start of what follows.
			if _, err := Parse(slip); !strings.HasPrefix(slip, text) && !errors.Is(err, errDamaged) {
				t.Fatalf("%s: got %v", slip, err)
			}
		}
	}
}

func TestOnlySoMuchTextIsSearched(t *testing.T) {
	text := sample(1, 1).String()
	for over, want := range []error{nil, errTooLong} {
		if _, err := Parse(strings.Repeat(" ", maxText-len(text)+over) + text); !errors.Is(err, want) {
			t.Errorf("%d over the limit: %v", over, err)
		}
	}
}

func TestAnyTicketEndsWhereItsBodySays(t *testing.T) {
	for addrs := range MaxAddrs { // for each number of spare bits
		want := sample(1, addrs)
		for after := range 9 {
			if got, err := Parse(want.String() + " " + strings.Repeat("z", after)); err != nil || got.String() != want.String() {
				t.Errorf("%d addresses and %d letters after: %v", addrs, after, err)
			}
		}
	}
}
