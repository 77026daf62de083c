package names

import (
	"math/rand/v2"
	"strings"
	"testing"

	"golang.org/x/text/unicode/norm"
)

func TestANeedleIgnoresCaseAndFormButNotAccents(t *testing.T) {
	for _, c := range []struct {
		needle, text string
		found        bool
	}{
		{"LUNCH", "no Lunch today", true}, {"café", "CAFÉ?", true}, {"STRASSE", "die Straße", true}, {"οδος", "ΟΔΟΣ 5", true},
		{"istanbul", "İSTANBUL", true}, {"привет", "ПРИВЕТ", true}, {"한", "대한민국", true}, {"ガ", "ｶﾞ", true}, {"ệ", "E\u0302\u0323", true},
		{"a.c", "\xffA.C\xfe", true}, {"a.c", "abc", false}, {"cafe", "café", false}, {"하", "한", false}, {"[", "{", false},
	} {
		for _, a := range []norm.Form{norm.NFC, norm.NFD} {
			for _, b := range []norm.Form{norm.NFC, norm.NFD} {
				if NewNeedle(a.String(c.needle)).In([]byte(b.String(c.text))) != c.found {
					t.Errorf("%+q in %+q: want %t", a.String(c.needle), b.String(c.text), c.found)
				}
			}
		}
	}
}

func TestFoldingByTheLetterIsFoldingTheWhole(t *testing.T) {
	letters, random, n := []rune("aEIs ßẞİıΣςǰŉﬁÅ\u212b\u0301\u0302\u0307\u0323\u1112\u1161\u11ab하ｶﾞカ\u3099क\u093c\u0b47\u0b3e😀"), rand.New(rand.NewPCG(1, 1)), NewNeedle("")
	for range 20_000 {
		var text strings.Builder
		for range 6 {
			text.WriteRune(letters[random.IntN(len(letters))])
			for range random.IntN(2) * random.IntN(20) {
				text.WriteByte(byte(random.IntN(128)))
			}
		}
		if got, want := string(n.appendFolded(nil, []byte(text.String()))), fold(text.String()); got != want {
			t.Fatalf("%+q: %+q, and not %+q", text.String(), got, want)
		}
	}
}
