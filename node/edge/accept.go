package edge

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/gobwas/ws"

	"idrelay/node/edge/internal/socket"
)

const (
	subprotocol = "quickring.v1"

	maxConnections = 50_000
	// Strangers are the connections that have shown no credential.
	maxStrangers     = 4096
	strangersPerHost = 1024
)

// ServeHTTP upgrades a request for Path with the quickring.v1 subprotocol. Any
// Origin is allowed, since the token is the credential.
func (h *Hub) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// Before it sends a refusal, net/http waits for the request's body. An upgrade clears these.
	deadline, control := time.Now().Add(helloTime), http.NewResponseController(w)
	_, _ = control.SetReadDeadline(deadline), control.SetWriteDeadline(deadline)
	offered := strings.FieldsFunc(strings.Join(r.Header.Values("Sec-WebSocket-Protocol"), ","), func(r rune) bool { return r == ',' || r == ' ' })
	if r.URL.Path != Path {
		http.Error(w, "the Quickring edge is at "+Path, http.StatusNotFound)
		return
	}
	if !slices.Contains(offered, subprotocol) {
		http.Error(w, "open a WebSocket with the subprotocol "+subprotocol, http.StatusBadRequest)
		return
	}
	c := &client{hub: h, address: h.addressOf(r)}
	if !h.admit(c) {
		http.Error(w, "too many connections; try again shortly", http.StatusServiceUnavailable)
		return
	}
	conn, buffered, _, err := ws.HTTPUpgrader{Timeout: helloTime, Protocol: func(p string) bool { return p == subprotocol }}.Upgrade(r, w)
	if err != nil {
		if h.release(c); conn != nil {
			_ = conn.Close()
		}
		return
	}
	ahead, _ := buffered.Peek(buffered.Reader.Buffered())
	c.socket = socket.New(conn, slices.Clone(ahead))
	// Returning lets go of net/http's buffers and its deep stack, for as long as the client idles.
	go func() {
		defer h.release(c)
		c.serve()
	}()
}

func (h *Hub) admit(c *client) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.ctx.Err() != nil || h.connections >= maxConnections || h.strangers[c.address] >= strangersPerHost {
		h.drops["edge_too_many_connections"]++
		return false
	}
	// The longest waiting makes room. Turning newcomers away would let a few silent hosts shut everyone out.
	if h.waiting.Len() >= maxStrangers {
		oldest := h.waiting.Front().Value.(*client)
		h.recogniseLocked(oldest)
		oldest.cancel()
		h.drops["edge_stranger_displaced"]++
	}
	c.ctx, c.cancel = context.WithCancel(h.ctx)
	c.stranger = h.waiting.PushBack(c)
	h.connections++
	h.strangers[c.address]++
	h.tasks.Add(1)
	return true
}

// recognise stops counting a client as a stranger.
func (h *Hub) recognise(c *client) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.recogniseLocked(c)
}

func (h *Hub) recogniseLocked(c *client) {
	if c.stranger != nil {
		h.waiting.Remove(c.stranger)
		c.stranger = nil
		if h.strangers[c.address]--; h.strangers[c.address] == 0 {
			delete(h.strangers, c.address)
		}
	}
}

func (h *Hub) release(c *client) {
	c.cancel()
	h.mu.Lock()
	h.recogniseLocked(c)
	h.connections--
	h.mu.Unlock()
	h.tasks.Done()
}
