// Package console serves a web page that shows a node and acts as its owner.
//
// Whoever opens the handler's URL can do all that the owner can, so the URL holds a secret, which is
// new for each handler. A browser that has opened it stays signed in, by a token that it keeps and whose hash
// is in the node's home. The console sets no cookie and logs nothing. Serve it on loopback, or over TLS.
package console

import (
	"fmt"
	"io/fs"
	"mime"
	"net/http"
	"path"
	"strings"

	"idrelay/node"
	"idrelay/node/internal/hint"
	"idrelay/node/internal/ops"
	"idrelay/node/internal/page"
)

// appFolder has the page, for browsers that are signed in. Its files are the same on every node, so they need no guard.
const appFolder = "app"

// Options say where a console is served.
type Options struct {
	// Address is the HOST:PORT in the console's URL. Requests must name that
	// host, localhost, or the IP address at which they arrived.
	Address string
}

// A Handler is one node's console. It expects to be at the root of its server.
type Handler struct {
	address string
	ops     *ops.Mux
	door    *door
	sockets *sockets
	files   *files
}

// New returns a node's console. It runs nothing between requests, so it needs no closing. Each open page
// holds a WebSocket, which ends when the node closes, or with the context that the server gives to requests.
func New(n *node.Node, options Options) *Handler {
	h := &Handler{address: options.Address, door: newDoor(n.Home()), files: newFiles()}
	h.ops = page.Operations(n, page.Backend{Offer: h.files.offer, Browsers: h.door.browsers.List})
	h.ops.Add(ops.One(ops.Spec{Name: "browser/remove", NodeWide: true}, h.door.signOut).Spec())
	h.sockets = newSockets(h.ops, h.door.browsers)
	h.SetWording(map[string]string{"Handler.URL": "the app"})
	return h
}

// SetWording gives the app's own words for the steps that errors and warnings name, such as "Group.Members"
// in "see [Group.Members]". Any other step is spelled as plain words. Call it before the handler serves.
func (h *Handler) SetWording(steps map[string]string) {
	h.ops.Reword = func(text string) string { return hint.Plain(hint.Wording(steps).Reword(text)) }
}

// URL returns the address that signs a browser in. It is a secret, and changes whenever a browser is signed out.
func (h *Handler) URL() string { return "http://" + h.address + "/" + *h.door.secret.Load() + "/" }

// ServeHTTP serves the page, its operations and its downloads.
func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	for name, value := range protections {
		w.Header().Set(name, value)
	}
	first, rest, slash := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	invited := h.door.isSecret(first)
	switch {
	case !h.knowsHost(r):
		http.Error(w, h.ops.Reword("The console does not answer to this host name. Open the address that [Handler.URL] prints."), http.StatusForbidden)
	case !sameOrigin(r):
		http.Error(w, "The console takes no requests from other sites.", http.StatusForbidden)
	case first == fileFolder:
		h.files.serve(w, r, rest)
	case !invited && first != appFolder:
		w.Header().Set("Refresh", "0; url=/"+appFolder+"/") // a bookmark still works in a browser that is signed in
		h.refuse(w)
	case !slash:
		http.Redirect(w, r, r.URL.Path+"/", http.StatusFound)
	case rest == "socket":
		h.sockets.serve(w, r, func() bool { return h.door.isSecret(first) })
	case rest == "sign-in" && invited && r.Method == http.MethodPost:
		h.door.signIn(w, r)
	case !strings.HasPrefix("/"+rest, ops.Prefix):
		serveAsset(w, r, rest)
	case invited || h.door.knows(r):
		h.serveOperation(w, r, "/"+rest)
	default:
		h.refuse(w)
	}
}

func (h *Handler) refuse(w http.ResponseWriter) {
	http.Error(w, h.ops.Reword("The console's address holds a secret, which changes each time the node starts. Open the one that [Handler.URL] prints."), http.StatusForbidden)
}

// serveOperation is for uploads, which are too large for the socket.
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
	content, err := fs.ReadFile(page.Files(), name)
	if err != nil || r.Method != http.MethodGet && r.Method != http.MethodHead {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", mime.TypeByExtension(path.Ext(name)))
	_, _ = w.Write(content)
}
