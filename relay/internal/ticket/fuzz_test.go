package ticket

import (
	"reflect"
	"strings"
	"testing"

	"idrelay/chain"
)

func FuzzParse(f *testing.F) {
	for _, v := range vectors() {
		f.Add(v.Text)
	}
	for _, v := range encryptedVectors() {
		f.Add(v.Text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := Parse(text)
		if err != nil {
			return
		}
		if again, err := Parse(got.String()); err != nil || !reflect.DeepEqual(again, got) {
			t.Fatalf("%+v came back as %+v: %v", got, again, err)
		}
	})
}

// FuzzBody gets past the checksum, which stops nearly all changes to the text.
func FuzzBody(f *testing.F) {
	f.Add(chain.Encode(sample(2, 2)))
	f.Fuzz(func(t *testing.T, body []byte) {
		if got, err := Parse(around(body)); err == nil && !strings.HasPrefix(around(body), got.String()) {
			t.Fatalf("encoded again as %s", got)
		}
	})
}
