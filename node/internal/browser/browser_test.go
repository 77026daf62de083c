package browser

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"
)

func TestMain(m *testing.M) { Main(m) }

// serve serves a sample page under the strictest policy, with a self-signed certificate.
func serve(t *testing.T) string {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", "default-src 'none'; script-src 'self'; img-src 'self'; require-trusted-types-for 'script'; trusted-types 'none'")
		http.FileServer(http.Dir("testdata")).ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func expect(t *testing.T, got any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(got), part) {
			t.Errorf("got %q, want %q in it", got, part)
		}
	}
}

func TestADriverThatFindsItsPortTakenIsStartedAgain(t *testing.T) {
	program, err := find(Name())
	if err != nil || runtime.GOOS == "windows" {
		t.Skip("needs a browser, on Unix")
	}
	unlucky := filepath.Join(t.TempDir(), "driver")
	script := fmt.Sprintf(`mkdir "$0.tried" && { echo 'IPv4 port not available. Exiting...'; exit 1; }; exec %q "$@"`, program)
	if err := os.WriteFile(unlucky, []byte("#!/bin/sh\n"+script), 0o700); err != nil {
		t.Fatal(err)
	}
	_, stop, err := start(unlucky)
	if stop != nil {
		stop()
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestInput(t *testing.T) {
	p := Open(t).Tab(serve(t) + "#secret")
	p.Fill("input", "Name", "old"+Control("a")+"Né <😀>x"+KeyBackspace+KeyHome+Shift(KeyRight)+"Z\r")
	p.Keys(KeyTab + KeyTab + Shift(KeyTab))
	p.Until(`document.activeElement.matches("select")`)
	p.Choose("select", "pear")
	p.Click("button", "Mouse")
	p.Click("button", "Mouse")
	p.DoubleClick("button", "Mouse")
	p.Attach("[type=file]", "testdata/file.txt")
	p.Sees("output", "olives")
	expect(t, p.Eval(`const o = all("output"); Promise.resolve([o.length, o[0].value])`), "1,Zé <😀>;pears;pear;click;click;click;click;dblclick;olives;")
	p.Press("button", "Open")
	p.Sees("dialog", "Sure?")
	p.Keys(KeyEscape)
	p.Lacks("dialog", "")
	for range 2 {
		p.Press("a", "Save")
		expect(t, string(p.Downloaded("file.txt")), "olives")
	}
	expect(t, p.Eval(`[!matchMedia("(hover)").matches, matchMedia("(pointer: coarse)").matches]`), fmt.Sprintf("%t,%[1]t", Phone()))
	p.Resize(400, 500)
	p.Audit()
	path := filepath.Join(t.TempDir(), "page.png")
	p.Screenshot(path)
	png, _ := os.ReadFile(path)
	expect(t, string(png), "PNG")
}

func TestNavigation(t *testing.T) {
	p := Open(t).Tab(serve(t))
	p.Press("a", "Next")
	p.Until(`location.search === "?next" && document.readyState === "complete"`)
	p.Back()
	expect(t, p.Eval(`location.search === ""`), "true")
	p.Fill("input", "", "x") // a page may ask to stay only once it has been used
	p.Eval(`onbeforeunload = (e) => e.preventDefault(); confirm("Sure?")`)
	p.Reload()
	expect(t, p.Prompts(), "[confirm beforeunload]")

	p.Eval(`all("#open")[0].onclick = () => { $("form").onsubmit(null) }; all("select")[0].onchange = $("[type=file]").onchange`)
	p.Press("#open", "")
	p.Choose("select", "pears")
	p.Eval(`new Promise((done) => { addEventListener("securitypolicyviolation", done); fetch("/").catch(() => {}) })`)
	p.Reload()
	expect(t, p.Faults(), "error: ", "unhandledrejection: ", "securitypolicyviolation: connect-src")
}

func TestTabsAndProfiles(t *testing.T) {
	url, one, other := serve(t), Open(t), Open(t)
	one.Allow(url, "notifications")
	a, b, c := one.Tab(url), one.Tab(url), other.Tab(url)
	b.Eval(`localStorage.word = "shared"`)
	a.Behind().Until(`localStorage.word === "shared" && document.hidden && !document.hasFocus()`)
	expect(t, a.Eval(`Notification.permission`), "granted")
	expect(t, c.Eval(`[localStorage.length, Notification.permission === "granted"]`), "0,false")
	for _, p := range []*Tab{a, c, b, a} {
		expect(t, p.Eval(`document.hasFocus() && !document.hidden`), "true")
		p.Fill("input", "", "x")
	}
	a.Sees("input", "xx")
	a.Eval(`onbeforeunload = (e) => e.preventDefault()`)
	a.Close()
	expect(t, a.Prompts(), "beforeunload")
	b.Until(`document.hasFocus()`)
}

// A witness takes a step's failure in place of the test.
type witness struct{ testing.TB }

func (witness) Fatalf(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }
func (witness) Errorf(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }

func TestFailuresSayWhy(t *testing.T) {
	p := Open(t).Tab(serve(t))
	failing := &Tab{t: witness{t}, profile: p.profile, context: p.context}
	fails := func(step func(), parts ...string) {
		t.Helper()
		defer func(usual time.Duration) { *persistence = usual; expect(t, recover(), parts...) }(*persistence)
		*persistence = 0
		step()
	}
	fails(func() { failing.Sees("p", "absent") }, `having("p", "absent")`, "Mouse only")
	fails(func() { failing.Until("1 +") }, "SyntaxError")
	fails(func() { failing.Eval("missing()") }, "ReferenceError")
	fails(func() { failing.Press("button", "Mouse") }, "tabIndex")
	if *axe != "" {
		p.Eval(`all("select")[0].removeAttribute("aria-label")`)
		fails(failing.Audit, "select-name")
	}
	p.Press("button", "Open")
	fails(func() { failing.Press("a", "Next") }, "behind a modal")
	fails(func() { failing.Click("a", "Next") }, "covered")
}
