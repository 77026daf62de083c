//go:build !js

package ops

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

const (
	// maxRequest holds the 64 KiB of text around a ticket, even if JSON escapes every byte.
	maxRequest  = 512 << 10
	inputBuffer = 64 << 10
)

func (m *Mux) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	controller := http.NewResponseController(w)
	_ = controller.EnableFullDuplex() // HTTP/2 needs no asking
	if name, public := strings.CutPrefix(r.URL.Path, PublicPrefix); public {
		m.servePublic(w, r, name)
		return
	}
	w.Header().Set("Trailer", Trailer)
	if w.Header().Get("Content-Type") == "" {
		w.Header().Set("Content-Type", "application/x-ndjson")
	}
	c := m.newCall(w, r)
	if err := m.serve(c, r); err != nil {
		c.outcome = Outcome{Error: m.Reword(err.Error())}
	}
	began := c.out.finish()
	outcome, _ := json.Marshal(c.outcome)
	if !began && c.outcome.Error != "" {
		w.WriteHeader(http.StatusBadRequest)
		_, _ = w.Write(outcome)
	} else if !began {
		_ = controller.Flush()
	}
	w.Header().Set(Trailer, string(outcome))
	// Input that nobody will read must not hold up the answer.
	_ = controller.SetReadDeadline(time.Now())
	c.draining.Wait()
}

func (m *Mux) newCall(w http.ResponseWriter, r *http.Request) *Call {
	c := &Call{Context: r.Context(), Env: m.Env, out: newOutput(w), reported: time.Now()}
	c.encoder = json.NewEncoder(c.out)
	c.encoder.SetEscapeHTML(false)
	return c
}

func (m *Mux) serve(c *Call, r *http.Request) error {
	op, ok := m.ops[r.URL.Path]
	if !ok || r.Method != http.MethodPost {
		return fmt.Errorf("the running node has no operation %s; restart it with this version of idrelay", r.URL.Path)
	}
	var raw json.RawMessage
	decoder := json.NewDecoder(io.LimitReader(r.Body, maxRequest))
	if err := decoder.Decode(&raw); err != nil {
		return fmt.Errorf("the request is not JSON of at most %d bytes: %w", maxRequest, err)
	}
	c.Input = bufio.NewReaderSize(io.MultiReader(decoder.Buffered(), r.Body), inputBuffer)
	if op.Input == NoInput {
		// The server notices a client that goes away only once the request has been read to its end.
		c.draining.Go(func() { _, _ = io.CopyN(io.Discard, c.Input, maxRequest) })
	}
	return m.run(c, op, raw)
}
