package names

import (
	"strings"
	"testing"
)

func TestASendersNameForAFileIsMadeSafe(t *testing.T) {
	for given, want := range map[string]string{
		"photos.zip":                      "photos.zip",
		"Résumé 2026 (final).pdf":         "Résumé 2026 (final).pdf",
		"../../.ssh/authorized_keys":      "authorized_keys",
		`C:\Users\ana\a.txt`:              "a.txt",
		".bashrc":                         "bashrc",
		"-rf":                             "rf",
		"a.txt:stream":                    "a.txt_stream",
		"cat\u202egpj.exe":                "cat_gpj.exe",
		"two\nlines\x1b[2J":               "two lines_[2J",
		"run.bat. . ":                     "run.bat",
		"NUL.txt":                         "_NUL.txt",
		"console.txt":                     "console.txt",
		"..":                              "",
		"dir/":                            "",
		"\xff":                            "",
		strings.Repeat("é", 300) + ".jpg": strings.Repeat("é", 100) + ".jpg",
		"x" + strings.Repeat("é", 300):    "x" + strings.Repeat("é", 99),
		"a." + strings.Repeat("b", 300):   "a." + strings.Repeat("b", 198),
	} {
		if got := File(given); got != want {
			t.Errorf("%q became %q, not %q", given, got, want)
		}
	}
}
