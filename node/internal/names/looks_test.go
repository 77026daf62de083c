package names

import (
	"slices"
	"testing"

	"idrelay/chain"
)

func TestLookAlikes(t *testing.T) {
	alike := func(a, b string) bool {
		x, y := looks(a), looks(b)
		return slices.Contains(y[:], x[0]) || slices.Contains(y[:], x[1])
	}
	for _, pair := range [][2]string{
		{"ana", "\u0430n\u0430"}, {"ana", "Ana"}, {"ana", "an\u200ba "}, {"ana", "ａｎａ"}, {"ana", "ana\u3164"},
		{"Ian", "lan"}, {"Ian", "ian"}, {"tom", "torn"}, {"B0B", "BOB"}, {"Ren\u00e9", "Rene\u0301"},
	} {
		if !alike(pair[0], pair[1]) {
			t.Errorf("%+q should be alike", pair)
		}
	}
	for _, pair := range [][2]string{{"ana", "anna"}, {"Ren\u00e9", "Rene"}, {"node1", "node2"}, {"李", "王"}} {
		if alike(pair[0], pair[1]) || misleads(looks(pair[0])) {
			t.Errorf("%+q should need no suffix", pair)
		}
	}
	for _, name := range []string{"\u200b", "ana …Ab3xYz", "ana ...Ab3xYz", "ana (now bob)", "ana: yes"} {
		if !misleads(looks(name)) {
			t.Errorf("%+q should be marked", name)
		}
	}
}

func TestIDsThatEndAlikeGetLongerSuffixes(t *testing.T) {
	// These differ by 58^6, so their last six digits are the same.
	a, b := chain.Key{}, chain.Key{27: 0x08, 28: 0xdd, 29: 0x12, 30: 0x26, 31: 0x40}
	suffixes := suffixesOf(map[chain.Key]string{a: "ana", b: "ana"})
	if suffixes[a] == suffixes[b] || len(suffixes[a]) != len(ellipsis)+shortestSuffix+1 {
		t.Fatalf("%s and %s are marked %v", a, b, suffixes)
	}
}
