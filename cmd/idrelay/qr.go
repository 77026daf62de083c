package main

import (
	"context"
	"net"
	"net/url"
	"os"
	"strings"

	"golang.org/x/term"

	"idrelay/node"
)

const aboutPage = "have the link lead to the copy of the page at `URL`, from \"idrelay web export\""

// showLink writes to stderr, since scripts take all of stdout for the command that joins.
func (c *cli) showLink(ctx context.Context, link node.BrowserLink, page string) {
	if link.URL == "" {
		if page != "" {
			notef("\nThere is no link for a browser: the ticket must be for a person, and some member must run with --web for it to connect to.\n")
		}
		return
	}
	where := "on a phone, or in any browser,"
	if u, err := url.Parse(link.URL); err == nil && (u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback()) {
		where = "in a browser on the machine that serves it,"
	}
	notef("\nOr %s open:\n\n%s\n\n", where, link.URL)
	if rows, err := node.QR(link.URL); err == nil {
		width, _, notTerminal := term.GetSize(int(os.Stderr.Fd()))
		if notTerminal == nil && width > 0 && width < len(rows) {
			notef("Its QR code needs a terminal that is %d columns wide.\n", len(rows))
		} else {
			_, _ = os.Stderr.WriteString(drawQR(rows, notTerminal == nil))
		}
	}
	if s, err := c.status(ctx); err == nil && link.PageOf != nil && *link.PageOf != s.ID {
		notef("That page comes from %s, who could serve other code. See `idrelay web export --help`.\n", s.nameOf(*link.PageOf))
	}
}

// drawQR puts two rows on a line, and draws the light modules. In colour that is right whatever the terminal's theme.
func drawQR(rows [][]bool, colour bool) string {
	const spare = 2 // of a margin of 4, so that more codes fit
	var drawn strings.Builder
	for y := spare; y < len(rows)-spare; y += 2 {
		var line strings.Builder
		for x := spare; x < len(rows)-spare; x++ {
			line.WriteString(map[[2]bool]string{{false, false}: "█", {false, true}: "▀", {true, false}: "▄", {true, true}: " "}[[2]bool{rows[y][x], rows[y+1][x]}])
		}
		if colour {
			drawn.WriteString("\x1b[97;40m" + line.String() + "\x1b[0m\n")
		} else {
			drawn.WriteString(line.String() + "\n")
		}
	}
	return drawn.String()
}
