package web

import (
	"bytes"
	"compress/gzip"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"idrelay/node"
)

func get(h http.Handler, target string, headers ...string) *httptest.ResponseRecorder {
	r, w := httptest.NewRequest(http.MethodGet, target, nil), httptest.NewRecorder()
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	h.ServeHTTP(w, r)
	return w
}

func handlerAt(t *testing.T, url string) *Handler {
	n := must(node.Open(node.Config{Home: t.TempDir(), NoListen: true, WebURL: url}))
	t.Cleanup(func() { _ = n.Close() })
	return New(n, Options{})
}

func TestTheDownloadIsSmall(t *testing.T) {
	h, total := handlerAt(t, "https://chat.example"), 0
	for name := range site() {
		w := get(h, "/"+name, "Accept-Encoding", "gzip, deflate, br")
		if total += w.Body.Len(); w.Code != http.StatusOK || w.Header().Get("Content-Type") != types[path.Ext(name)] {
			t.Errorf("%s: %d, %v", name, w.Code, w.Header())
		}
		if again := get(h, "/"+name, "Accept-Encoding", "gzip, br", "If-None-Match", w.Header().Get("ETag")); again.Code != http.StatusNotModified {
			t.Errorf("%s was sent again", name)
		}
	}
	if t.Log(total, "bytes"); total > 3_500_000 {
		t.Error("too large; run go generate ./node/web")
	}
	plain := get(h, "/"+program).Body.Bytes()
	unzipped := must(io.ReadAll(must(gzip.NewReader(get(h, "/"+program, "Accept-Encoding", "gzip").Body))))
	if !bytes.HasPrefix(plain, []byte("\x00asm")) || !bytes.Equal(plain, unzipped) {
		t.Error("the program's forms differ")
	}
}

func TestThePageIsUnderItsURLsPathWithOrWithoutThePrefix(t *testing.T) {
	h := handlerAt(t, "https://example.org/family/chat")
	for target, want := range map[string]int{
		"/family/chat": http.StatusFound, "/family/chat/": http.StatusOK, "/": http.StatusOK, "/family/chat/js/app.js": http.StatusOK, "/js/app.js": http.StatusOK,
		"/family/chat/link": http.StatusUpgradeRequired, "/link": http.StatusUpgradeRequired, "/js/": http.StatusNotFound, "/v1/status": http.StatusNotFound, "/../web.go": http.StatusNotFound,
	} {
		if got := get(h, target).Code; got != want {
			t.Errorf("%s: got %d, want %d", target, got, want)
		}
	}
}

func TestACrowdOfSocketsIsRefused(t *testing.T) {
	h := handlerAt(t, "https://chat.example/")
	h.sockets.Store(maxSockets)
	if got := get(h, "/link").Code; got != http.StatusServiceUnavailable || h.Refused() != 1 || get(h, "/").Code != http.StatusOK {
		t.Errorf("got %d, with %d refused", got, h.Refused())
	}
}

func TestExportWritesOnlyOverItsOwn(t *testing.T) {
	dir := t.TempDir()
	check(os.WriteFile(filepath.Join(dir, index), []byte("mine"), 0o600))
	if _, err := Export(dir); err == nil || string(must(os.ReadFile(filepath.Join(dir, index)))) != "mine" {
		t.Fatalf("got %v", err)
	}
	check(os.Rename(filepath.Join(dir, index), filepath.Join(dir, ".hidden")))
	must(Export(dir))
	for _, name := range must(Export(dir)) {
		if served := site()[name]; served != nil && !bytes.Equal(must(os.ReadFile(filepath.Join(dir, name))), served.plain()) {
			t.Errorf("%s differs", name)
		} else if served == nil && !strings.HasPrefix(name, program) {
			t.Errorf("%s is not served", name)
		}
	}
}

func TestABodyThatNeverComesHoldsNoConnection(t *testing.T) {
	server := httptest.NewServer(handlerAt(t, "https://chat.example/"))
	defer server.Close()
	conn := must(net.Dial("tcp", server.Listener.Addr().String()))
	defer func() { _ = conn.Close() }()
	must(io.WriteString(conn, "GET / HTTP/1.1\r\nHost: a\r\nContent-Length: 10\r\n\r\n"))
	check(conn.SetDeadline(time.Now().Add(time.Minute)))
	if answer := must(io.ReadAll(conn)); !bytes.HasPrefix(answer, []byte("HTTP/1.1 413")) {
		t.Errorf("got %s", answer)
	}
}
