package console

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"idrelay/node"
)

// A site is a node with its console on loopback.
type site struct {
	*node.Node
	t       *testing.T
	handler *Handler
	root    string
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func openNode(t *testing.T, name string, listens bool) *node.Node {
	n := must(node.Open(node.Config{Home: t.TempDir(), Name: name, Listen: []string{"127.0.0.1:0"}, NoListen: !listens}))
	t.Cleanup(func() { _ = n.Close() })
	return n
}

func serve(t *testing.T, n *node.Node) site {
	server := httptest.NewUnstartedServer(nil)
	handler := New(n, Options{Address: server.Listener.Addr().String()})
	server.Config.Handler = handler
	server.Start()
	t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	return site{n, t, handler, server.URL}
}

func founded(t *testing.T) (site, *node.Group) {
	s := serve(t, openNode(t, "laptop", false))
	return s, must(s.Create(t.Context(), "home"))
}

type reply struct {
	status int
	header http.Header
	body   string
}

// request takes headers as names and values in turn.
func (s site) request(method, url, body string, headers ...string) reply {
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
func result[T any](s site, op string, args any) (last T) {
	s.t.Helper()
	r := s.request("POST", s.handler.URL()+"v1/"+op, string(must(json.Marshal(args))))
	lines, ok := strings.CutSuffix(r.body, "\n\n{\"outcome\":{}}\n")
	if !ok || json.Unmarshal([]byte(lines[strings.LastIndex(lines, "\n")+1:]), &last) != nil {
		s.t.Fatalf("%s: %d %s", op, r.status, r.body)
	}
	return last
}

func publish(t *testing.T, g *node.Group, channel string, count int) {
	var last node.Pending
	for i := range count {
		last = must(g.Submit(t.Context(), node.Message{Channel: channel, Payload: fmt.Append(nil, channel, " ", i)}))
	}
	must(last.Wait(t.Context()))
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
	if strings.Contains(link, s.handler.secret) {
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
