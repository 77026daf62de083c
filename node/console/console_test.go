package console

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"idrelay/node"
)

type reply struct {
	status int
	header http.Header
	body   string
}

// request takes headers as names and values in turn.
func (s *site) request(method, url, body string, headers ...string) reply {
	r := must(http.NewRequestWithContext(s.t.Context(), method, url, strings.NewReader(body)))
	for i := 0; i < len(headers); i += 2 {
		if r.Header.Set(headers[i], headers[i+1]); headers[i] == "Host" {
			r.Host = headers[i+1]
		}
	}
	response, err := http.DefaultClient.Do(r)
	if err != nil {
		s.t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	return reply{response.StatusCode, response.Header, string(must(io.ReadAll(response.Body)))}
}

// result returns an operation's last result.
func result[T any](s *site, op string, args any) (last T) {
	s.t.Helper()
	r := s.request("POST", s.handler.URL()+"v1/"+op, string(must(json.Marshal(args))))
	lines, ok := strings.CutSuffix(r.body, "\n\n{\"outcome\":{}}\n")
	if !ok || json.Unmarshal([]byte(lines[strings.LastIndex(lines, "\n")+1:]), &last) != nil {
		s.t.Fatalf("%s: %d %s", op, r.status, r.body)
	}
	return last
}

func TestTheOutcomeIsTheLastLine(t *testing.T) {
	s, _ := founded(t)
	r := s.request("POST", s.handler.URL()+"v1/member/remove", `{"who":"nobody"}`)
	var last struct{ Outcome struct{ Error string } }
	lines := strings.Split(strings.TrimSpace(r.body), "\n")
	if err := json.Unmarshal([]byte(lines[len(lines)-1]), &last); err != nil || !strings.Contains(last.Outcome.Error, "nobody") {
		t.Errorf("got %q", r.body)
	}
}

func TestAFileComesOnceAsAnAttachment(t *testing.T) {
	s, g := founded(t)
	content := bytes.Repeat([]byte("<script>alert(1)</script>"), 10_000)
	_, file, err := g.PublishFile(t.Context(), node.Message{}, bytes.NewReader(content))
	if err != nil {
		t.Fatal(err)
	}
	link := result[map[string]string](s, "download", map[string]any{"blob": file.Blob, "name": "../a\r\nb\u202e.html"})["link"]
	if strings.Contains(link, *s.handler.door.secret.Load()) {
		t.Error("the link holds the secret")
	}
	r := s.request("GET", s.root+link, "")
	if r.body != string(content) || r.header.Get("Content-Type") != "application/octet-stream" ||
		r.header.Get("Content-Disposition") != "attachment; filename=_a__b_.html" || !strings.Contains(r.header.Get("Content-Security-Policy"), "sandbox") {
		t.Errorf("got %d bytes with %v", len(r.body), r.header)
	}
	if r := s.request("GET", s.root+link, ""); r.status != http.StatusForbidden {
		t.Errorf("a second use got %d", r.status)
	}
}
