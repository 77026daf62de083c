package ops

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func serve(t *testing.T, op Spec, admit func(Stay) (func(), error)) (url string) {
	m := NewMux(nil)
	m.Admit = admit
	m.Add(op)
	server := httptest.NewServer(m)
	t.Cleanup(server.Close)
	return server.URL + PublicPrefix + op.Name
}

func post(t *testing.T, url string) *http.Response {
	response, err := http.Post(url, "", nil)
	if err != nil {
		t.Fatal(err)
	}
	return response
}

func TestHalfAFileDoesNotLookWhole(t *testing.T) {
	response := post(t, serve(t, Raw(Spec{Name: "file", NodeWide: true}, func(_ *Call, _ struct{}, w io.Writer) (int, error) {
		_, err := io.WriteString(w, "half")
		return 0, errors.Join(err, errors.New("the disk failed"))
	}).Spec(), nil))
	defer func() { _ = response.Body.Close() }()
	if body, err := io.ReadAll(response.Body); string(body) != "half" || !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %q, %v", body, err)
	}
}

func TestAFollowerHoldsItsPlaceUntilItsClientLeaves(t *testing.T) {
	places, left := make(chan struct{}, 1), make(chan Stay, 1)
	url := serve(t, Stream(Spec{Name: "log", NodeWide: true}, func(c *Call, _ struct{ Follow bool }, _ func(int) error) error {
		err := c.Begin()
		<-c.Done()
		return err
	}).Spec(), func(stay Stay) (func(), error) {
		select {
		case places <- struct{}{}:
			return func() { left <- stay }, nil
		default:
			return nil, errors.New("full")
		}
	})
	first, second := post(t, url+"?follow"), post(t, url+"?follow")
	body, _ := io.ReadAll(second.Body)
	if second.StatusCode != http.StatusServiceUnavailable || !strings.Contains(string(body), `"unavailable"`) {
		t.Errorf("the second got %s, %s", second.Status, body)
	}
	_, _ = first.Body.Close(), second.Body.Close()
	if stay := <-left; stay != Follower {
		t.Errorf("it was admitted as %q", stay)
	}
}
