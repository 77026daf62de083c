//go:build !js

package ops

import (
	"errors"
	"net/http"

	"idrelay/node"
)

// A Failure says why an operation was refused, or did not finish.
type Failure struct {
	// Error is for people, and its words may change.
	Error string `json:"error"`
	// Code is for programs. Later versions may add codes.
	Code string `json:"code"`
}

var (
	errMethod    = errors.New("every operation is a POST")
	errArguments = errors.New("bad arguments")
)

var codes = []struct {
	err    error
	code   string
	status int
}{
	{errArguments, "bad_arguments", http.StatusBadRequest},
	{errNoOperation, "no_operation", http.StatusNotFound},
	{errMethod, "bad_method", http.StatusMethodNotAllowed},
	{node.ErrNotFound, "not_found", http.StatusNotFound},
	{node.ErrNotMember, "not_member", http.StatusForbidden},
	{node.ErrNotAllowed, "not_allowed", http.StatusForbidden},
	{node.ErrRefused, "refused", http.StatusForbidden},
	{node.ErrHeld, "held", http.StatusConflict},
	{node.ErrTooLarge, "too_large", http.StatusRequestEntityTooLarge},
	{node.ErrDiskFull, "disk_full", http.StatusInsufficientStorage},
	{node.ErrQuota, "over_quota", http.StatusInsufficientStorage},
}

func (m *Mux) failure(c *Call, err error) (_ Failure, status int) {
	text := m.Reword(err.Error())
	for _, known := range codes {
		if errors.Is(err, known.err) {
			return Failure{text, known.code}, known.status
		}
	}
	if errors.As(err, new(busyError)) || errors.Is(err, node.ErrClosed) || c.Err() != nil {
		return Failure{text, "unavailable"}, http.StatusServiceUnavailable
	}
	return Failure{text, "failed"}, http.StatusBadRequest
}
