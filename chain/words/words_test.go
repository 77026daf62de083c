package words

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"idrelay/chain"
	"idrelay/chain/vectortest"
)

// The second of BIP-39's own vectors, and its entropy.
const sample = "legal winner thank year wave sausage worth useful legal winner thank yellow"

var sampleWords = Words(bytes.Repeat([]byte{0x7f}, 16))

func each(format string) (text string) {
	for i, word := range strings.Fields(sample) {
		text += fmt.Sprintf(format, i+1, word)
	}
	return text
}

func pasted() map[string]string {
	w, columns := strings.Fields(sample), ""
	for i := range 6 {
		columns += fmt.Sprintf("%d. %s\t%d. %s\n", i+1, w[i], i+7, w[i+6])
	}
	return map[string]string{
		"clean":               sample,
		"capitals":            strings.ToUpper(sample),
		"Turkish capitals":    strings.ReplaceAll(sample, "i", "İ"),
		"numbered lines":      each("%d. %s\r\n"),
		"no spaces":           each("%d)%s"),
		"labels":              each("Word %02d: %s\n"),
		"numbers behind":      each("%[2]s (%[1]d) "),
		"numbers that repeat": each("1. %[2]s\n"),
		"columns":             columns,
		"bullets":             each("• %[2]s\n"),
		"colours":             each("\x1b[1;32m%[2]s\x1b[0m "),
		"commas":              strings.Join(w, ","),
		"four letters":        each("%.4[2]s "),
		"invisible marks":     "\ufeff" + strings.Replace(strings.Join(w, "\u00a0"), "saus", "saus\u00ad", 1) + "\u200b",
		"full width":          strings.Replace(sample, "legal ", "ｌｅｇａｌ\u3000", 1),
		"JSON":                `{"words":"` + sample + `"}`,
		"a heading":           "My 12 recovery words:\n\n" + sample + "\n\n(idrelay, keep safe)",
		"a heading's word":    "idrelay recovery phrase:\n" + sample,
		"a note after":        sample + "\nkeep safe",
		"twice":               sample + "\n" + sample + "\n",
	}
}

func TestWordsAreReadAsPeoplePasteThem(t *testing.T) {
	for name, text := range pasted() {
		if got, err := Parse(text); err != nil || got != sampleWords {
			t.Errorf("%s: %x, %v", name, got, err)
		}
	}
}

func TestARefusalNamesItsCauseAndNoWord(t *testing.T) {
	for text, cause := range map[string]string{
		"1.\n":                                                     "no recovery words",
		strings.TrimSuffix(sample, " yellow"):                      "the text has 11",
		"legal " + sample:                                          "the text has 13",
		strings.Repeat("abandon ", 23) + "art":                     "the text has 24",
		strings.Replace(sample, "wave", "wabe", 1):                 "word 5 of the 12",
		strings.ReplaceAll(sample, "winner", "winer"):              "words 2, 10 of the 12",
		strings.Replace(sample, "year wave", "wave year", 1):       "changed places",
		"the words: " + strings.Replace(sample, "wave", "wabe", 1): "11 words of the word list and 3 others",
		sample + " or " + Words{}.Spell():                          "several different",
		sample + strings.Repeat(" ", MaxText):                      "over 16 KiB",
	} {
		_, err := Parse(text)
		if err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "wabe") || strings.Contains(err.Error(), "legal") {
			t.Errorf("%.100q: %v, want %q", text, err, cause)
		}
	}
}

func TestVectors(t *testing.T) {
	type vector struct {
		Words       string         `json:"words"`
		Entropy     vectortest.Hex `json:"entropy"`
		RecoveryKey chain.Key      `json:"recovery_key"`
		WrapKey     vectortest.Hex `json:"wrap_key"`
		CheckKey    vectortest.Hex `json:"check_key"`
	}
	var made []vector
	for _, w := range []Words{{}, sampleWords} {
		r := w.Recovery()
		made = append(made, vector{w.Spell(), w[:], r.Key, r.WrapKey, r.Check[:]})
	}
	for _, v := range vectortest.Pinned(t, "words.json", made) {
		if w, err := Parse(v.Words); err != nil || !bytes.Equal(w[:], v.Entropy) || w.Signer().Key() != v.RecoveryKey {
			t.Errorf("%q: %x, %v", v.Words, w, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range pasted() {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		w, err := Parse(text)
		if err != nil {
			return
		}
		if again, err := Parse(w.Spell()); err != nil || again != w || Recognised(text) < Count {
			t.Fatalf("%q gave %x, and that %x, %v", text, w, again, err)
		}
	})
}
