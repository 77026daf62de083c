// Package console serves a web page that shows a node and acts as its owner.
//
// Whoever holds the handler's URL can do all that the owner can, so the URL
// holds a secret, which is new for each handler. The console sets no cookie and
// logs nothing. It speaks plain HTTP: serve it on loopback.
package console

import (
	"crypto/rand"
	"embed"
	"fmt"
	"io/fs"
	"mime"
	"net/http"
	"path"
	"slices"
	"strings"
	"weak"

	lru "github.com/hashicorp/golang-lru/v2"

	"idrelay/node"
	"idrelay/node/control/api"
	"idrelay/node/internal/hint"
	"idrelay/node/internal/ops"
)

//go:embed web
var embedded embed.FS

// Options say where a console is served.
type Options struct {
	// Address is the HOST:PORT in the console's URL. Requests must name that
	// host, localhost, or the IP address at which they arrived.
	Address string
}

// A Handler is one node's console. It expects to be at the root of its server.
type Handler struct {
	address, secret string
	ops             *ops.Mux
	// A group that is forgotten and joined again is another Group, with other cursors.
	indexes   *lru.Cache[weak.Pointer[node.Group], *index]
	downloads *lru.Cache[string, download]
}

// New returns a node's console. It runs nothing between requests, so it needs no closing.
func New(n *node.Node, options Options) *Handler {
	h := &Handler{address: options.Address, secret: strings.ToLower(rand.Text()), ops: ops.NewMux(n)}
	h.indexes, _ = lru.New[weak.Pointer[node.Group], *index](16)
	h.downloads, _ = lru.New[string, download](64)
	h.ops.Add(slices.DeleteFunc(api.All(), func(op api.Spec) bool { return !op.Console })...)
	// These serve the page alone, and are no part of any promise.
	h.ops.Add(
		ops.Stream(ops.Spec{Name: "follow", NodeWide: true}, h.follow).Spec(),
		ops.One(ops.Spec{Name: "page"}, h.page).Spec(),
		ops.One(ops.Spec{Name: "download"}, h.prepareDownload).Spec(),
		ops.One(ops.Spec{Name: "qr", NodeWide: true}, drawQR).Spec(),
	)
	h.SetWording(map[string]string{"Handler.URL": "the app"})
	return h
}

// SetWording gives the app's own words for the steps that errors and warnings name, such as "Group.Members"
// in "see [Group.Members]". Any other step is spelled as plain words. Call it before the handler serves.
func (h *Handler) SetWording(steps map[string]string) {
	h.ops.Reword = func(text string) string { return hint.Plain(hint.Wording(steps).Reword(text)) }
}

// URL returns the address to open in a browser. It is a secret.
func (h *Handler) URL() string { return "http://" + h.address + "/" + h.secret + "/" }

// ServeHTTP serves the page, its operations and its downloads.
func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	for name, value := range protections {
		w.Header().Set(name, value)
	}
	first, rest, slash := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	switch {
	case !h.knowsHost(r):
		http.Error(w, h.ops.Reword("The console does not answer to this host name. Open the address that [Handler.URL] prints."), http.StatusForbidden)
	case !sameOrigin(r):
		http.Error(w, "The console takes no requests from other sites.", http.StatusForbidden)
	case first == downloadFolder:
		h.serveDownload(w, r, rest)
	case !h.isSecret(first):
		http.Error(w, h.ops.Reword("The console's address holds a secret, which changes each time the node starts. Open the one that [Handler.URL] prints."), http.StatusForbidden)
	case !slash:
		http.Redirect(w, r, r.URL.Path+"/", http.StatusFound)
	case strings.HasPrefix("/"+rest, ops.Prefix):
		h.serveOperation(w, r, "/"+rest)
	default:
		serveAsset(w, r, rest)
	}
}

func (h *Handler) serveOperation(w http.ResponseWriter, r *http.Request, route string) {
	if _, offered := h.ops.Find(route); !offered || r.Method != http.MethodPost {
		http.NotFound(w, r)
		return
	}
	r = r.Clone(r.Context())
	r.URL.Path = route
	// An operation ends by cutting off its input, which spoils the connection.
	w.Header().Set("Connection", "close")
	h.ops.ServeHTTP(w, r)
	// A page cannot read trailers, so the outcome is also the last line.
	_, _ = fmt.Fprintf(w, "\n{\"outcome\":%s}\n", w.Header().Get(ops.Trailer))
}

func serveAsset(w http.ResponseWriter, r *http.Request, name string) {
	if name == "" {
		name = "index.html"
	}
	content, err := fs.ReadFile(embedded, "web/"+name)
	if err != nil || r.Method != http.MethodGet && r.Method != http.MethodHead {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", mime.TypeByExtension(path.Ext(name)))
	_, _ = w.Write(content)
}
