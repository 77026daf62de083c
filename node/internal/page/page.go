// Package page is the web page that shows a node: its files, and the operations that it calls.
// Package console serves it for a node on a machine, and package web with a node that runs in the browser.
package page

import (
	"embed"
	"io/fs"
	"slices"

	"idrelay/node"
	"idrelay/node/control/api"
	"idrelay/node/internal/ops"
	"idrelay/node/internal/signedin"
)

//go:embed web
var embedded embed.FS

// Files returns the page's styles and scripts, with the console's index.html.
func Files() fs.FS {
	files, _ := fs.Sub(embedded, "web")
	return files
}

// A Backend does what depends on where the node runs.
type Backend struct {
	// Offer returns an address from which the browser gets a file.
	Offer func(Download) (string, error)
	// Browsers lists those that are signed in, if any can be.
	Browsers func() []signedin.Browser
}

type page struct {
	Backend
	lists *lists
}

// Operations returns all that the page may call.
func Operations(n *node.Node, backend Backend) *ops.Mux {
	p, mux := &page{backend, newLists()}, ops.NewMux(n)
	mux.Add(slices.DeleteFunc(api.All(), func(op api.Spec) bool { return !op.Console })...)
	// These serve the page alone, and are no part of any promise.
	mux.Add(
		ops.Stream(ops.Spec{Name: "follow", NodeWide: true}, p.follow).Spec(),
		ops.Stream(ops.Spec{Name: "timeline"}, followTimeline).Spec(),
		ops.One(ops.Spec{Name: "locate"}, locate).Spec(),
		ops.One(ops.Spec{Name: "search"}, search).Spec(),
		ops.One(ops.Spec{Name: "seen"}, p.lists.markSeen).Spec(),
		ops.One(ops.Spec{Name: "post", Input: ops.RawInput}, newPosts().post).Spec(),
		ops.One(ops.Spec{Name: "download"}, p.download).Spec(),
		ops.One(ops.Spec{Name: "preview"}, p.preview).Spec(),
		ops.One(ops.Spec{Name: "qr", NodeWide: true}, drawQR).Spec(),
		ops.One(ops.Spec{Name: "ticket", NodeWide: true}, readTicket).Spec(),
		ops.List(ops.Spec{Name: "device/activity", NodeWide: true}, activity).Spec(),
	)
	return mux
}
