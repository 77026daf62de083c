package names

import (
	"path"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// These leave room, in the 255 bytes that file systems allow, for a number that tells two files apart.
const (
	maxStem   = 200
	maxEnding = 24
)

var windowsDevice = regexp.MustCompile(`(?i)^(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³]) *(\.|$)`)

// File returns a form of another member's name for a file that is safe on any system: it names no other
// directory and no device, is neither hidden nor like a flag, and reads as what it is. It may be empty.
func File(given string) string {
	if !utf8.ValidString(given) {
		return ""
	}
	name := strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) || strings.ContainsRune(`<>:"|?*`, r):
			return '_'
		}
		return r
	}, given[strings.LastIndexAny(given, `/\`)+1:])
	name = strings.TrimRight(strings.TrimLeft(name, " .-~"), " .")
	ending := path.Ext(name)
	if len(ending) > maxEnding {
		ending = ""
	}
	if stem := strings.TrimSuffix(name, ending); len(stem) > maxStem {
		name = strings.TrimRight(strings.ToValidUTF8(stem[:maxStem], ""), " .") + ending
	}
	if windowsDevice.MatchString(name) {
		return "_" + name
	}
	return name
}
