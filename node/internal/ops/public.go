//go:build !js

package ops

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// PublicPrefix serves the same operations as Prefix, in a form that needs no client of ours: the
// arguments are apart from the input, and nothing that matters is in a trailer. docs/api.md promises it.
const PublicPrefix = "/v2/"

// The types of the bodies under PublicPrefix.
const (
	JSONType  = "application/json"
	LinesType = "application/x-ndjson"
	BytesType = "application/octet-stream"
)

// After a refusal, up to maxUnwanted of the input is read for up to unwantedTime.
const (
	maxUnwanted  = 64 << 20
	unwantedTime = 5 * time.Second
)

// AnswerType returns the type of what an operation answers with under PublicPrefix, unless it is refused.
func AnswerType(op Spec) string {
	switch {
	case op.Output == RawOutput:
		return BytesType
	case op.Output == OneResult && len(op.Also) == 0:
		return JSONType
	}
	return LinesType
}

func (m *Mux) servePublic(w http.ResponseWriter, r *http.Request, name string) {
	c := m.newCall(w, r)
	c.public = true
	op, known := m.ops[Prefix+name]
	var err error
	switch {
	case !known:
		err = fmt.Errorf("%w: %.80q", errNoOperation, name)
	case r.Method != http.MethodPost:
		w.Header().Set("Allow", http.MethodPost)
		err = errMethod
	default:
		err = m.runPublic(c, op, w, r)
	}
	if began := c.out.begun(); err != nil && !began {
		c.out.finish()
		m.refuse(c, w, r, err)
	} else if err != nil && op.Output == RawOutput {
		c.out.finish()
		panic(http.ErrAbortHandler) // or half a file would look whole
	} else {
		if err != nil {
			failure, _ := m.failure(c, err)
			_ = c.Emit(failure) // the client may have gone
		}
		c.out.finish()
	}
	if err == nil && op.Output == RawOutput {
		outcome, _ := json.Marshal(c.outcome)
		w.Header().Set(Trailer, string(outcome))
	}
	_ = http.NewResponseController(w).SetReadDeadline(time.Now()) // input that nobody will read must not hold up the answer
}

func (m *Mux) runPublic(c *Call, op Spec, w http.ResponseWriter, r *http.Request) error {
	// An answer that began before the input was asked for would tell the client to send none.
	if strings.EqualFold(r.Header.Get("Expect"), "100-continue") {
		w.WriteHeader(http.StatusContinue)
	}
	args, err := publicArguments(op, r)
	if err != nil {
		return fmt.Errorf("%w: %w", errArguments, err)
	}
	if w.Header().Set("Content-Type", AnswerType(op)); op.Output == RawOutput {
		w.Header().Set("Trailer", Trailer)
	}
	c.Input = bufio.NewReaderSize(r.Body, inputBuffer)
	return m.run(c, op, args)
}

func (m *Mux) refuse(c *Call, w http.ResponseWriter, r *http.Request, err error) {
	failure, status := m.failure(c, err)
	body, _ := json.Marshal(failure)
	w.Header().Del("Trailer")
	w.Header().Set("Content-Type", JSONType)
	w.Header().Set("Content-Length", strconv.Itoa(len(body)+1))
	w.WriteHeader(status)
	_, err = w.Write(append(body, '\n'))
	// Many clients read only once they have sent it all, and would see a broken pipe in place of the reason.
	controller := http.NewResponseController(w)
	if errors.Join(err, controller.Flush(), controller.SetReadDeadline(time.Now().Add(unwantedTime))) == nil && r.ContentLength > 0 {
		_, _ = io.CopyN(io.Discard, r.Body, maxUnwanted)
	}
}
