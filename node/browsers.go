package node

import (
	"net"
	"strings"

	"github.com/skip2/go-qrcode"

	"idrelay/relay"
)

// WebURL returns Config.WebURL, with a slash at its end.
func (n *Node) WebURL() string { return n.host.WebURL() }

// AcceptBrowser takes over a browser's connection, as package web does for each WebSocket. Its RemoteAddr must be a
// TCP address. The browser then proves its key, and is a peer like any other. A connection that is refused is closed.
func (n *Node) AcceptBrowser(conn net.Conn) { n.host.Accept(conn) }

// A BrowserLink makes the browser that opens it use a ticket. It is empty unless some member serves the page.
// In an encrypted group that must be this node, an admin or a bridge, unless the caller has chosen the page.
type BrowserLink struct {
	// URL has the ticket in its fragment, which no server is sent.
	URL string `json:"url,omitempty"`
	// PageOf is the member that serves the URL, and so could serve other code. It is nil for a page that the caller chose.
	PageOf *MemberID `json:"page_of,omitempty"`
}

// checkPage refuses a page that a link cannot lead to, before any ticket is made.
func checkPage(page string) (_ string, err error) {
	if page = strings.TrimSpace(page); page != "" {
		err = relay.CheckPage(page)
	}
	return page, err
}

func (n *Node) browserLink(ticket, page string) BrowserLink {
	served, ok := n.host.PageFor(ticket)
	switch {
	case !ok, page == "" && !served.Vouched:
		return BrowserLink{}
	case page != "":
		return BrowserLink{URL: page + "#" + ticket}
	}
	return BrowserLink{served.URL + "#" + ticket, &served.Member}
}

// QR returns the modules of the code for a ticket or a BrowserLink's URL, row by row, with its margin. True is dark.
func QR(text string) ([][]bool, error) {
	at := strings.IndexByte(text, '#') + 1
	code, err := qrcode.New(text[:at]+strings.ToUpper(text[at:]), qrcode.Low) // tickets ignore case, and capitals make a smaller code
	if err != nil {
		return nil, err
	}
	return code.Bitmap(), nil
}
