package names

import (
	"slices"
	"strings"
	"unicode"

	"github.com/mtibben/confusables"
	"golang.org/x/text/unicode/norm"
)

const brailleBlank = '\u2800'

// looks returns how a name appears, as written and in lower case: "Ian" passes for both "lan" and "ian".
// Names that share either are look-alikes, by the skeletons of Unicode's UTS #39.
func looks(name string) [2]string {
	visible := strings.Map(func(r rune) rune {
		if r == brailleBlank || unicode.In(r, unicode.White_Space, unicode.Cc, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point) {
			return -1
		}
		return r
	}, norm.NFKC.String(name))
	return [2]string{confusables.Skeleton(visible), confusables.Skeleton(strings.ToLower(visible))}
}

// labelParts are what a label adds to a name, and the colon that ends it in a log.
var labelParts = []string{looks(ellipsis)[1], looks(renamed)[1], looks(":")[1]}

// misleads reports whether a name shows nothing, or imitates a part of a label.
func misleads(appearance [2]string) bool {
	return appearance[1] == "" || slices.ContainsFunc(labelParts, func(part string) bool { return strings.Contains(appearance[1], part) })
}

// ChannelLook returns what all the ways share in which someone might type a channel's name: in any case, with a # or without, and in
// quotes that no shell took off. The skeleton of most of those is made of apostrophes.
func ChannelLook(name string) string {
	return strings.TrimRight(strings.TrimLeft(looks(name)[1], "#"+quotes), quotes)
}

const quotes = "'„«»"
