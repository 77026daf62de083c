// Package browser lets tests use a page as a person would, in headless Chromium or Firefox, over WebDriver BiDi.
//
// A test binary has one browser, which starts at the first [Open] and ends with [Main]. Only one tab has the focus,
// so tests that use it cannot be parallel. Each step brings its tab to the front, waits for what it needs,
// and fails the test if that never comes. An uncaught error or a breach of the page's policy fails it too.
//
// An element matches a selector and a text if it is visible, and its textContent, aria-label or value contains the text.
// Scripts can call having(selector, text) for the first match, and all(selector) for an array of elements, visible or not.
package browser

import (
	"cmp"
	_ "embed"
	"flag"
	"runtime"
	"sync"
	"testing"
	"time"
)

// patience only turns a hang into a report.
const patience = time.Minute

var (
	persistence = flag.Duration("persistence", patience, "how long a step waits for the page")

	chosen = flag.String("browser", "", "test in `chromium` (the default) or firefox, and fail if it is not installed")
	phone  = flag.Bool("phone", false, "open tabs of 360x700 in place of 1280x800")
	axe    = flag.String("axe", "", "audit pages with axe-core's axe.min.js at `FILE`")
)

//go:embed preload.js
var preload string

var shared struct {
	once    sync.Once
	stop    func()
	session *session
	err     error
}

// Main runs the tests, stops the browser and exits. Call it from TestMain.
func Main(m *testing.M) {
	m.Run()
	if shared.stop != nil {
		shared.stop()
	}
}

// Name is "chromium" or "firefox".
func Name() string { return cmp.Or(*chosen, "chromium") }

// Phone reports whether tabs open at a phone's size.
func Phone() bool { return *phone }

// A Profile is a browser's user, with storage and downloads that no other shares.
type Profile struct {
	t         testing.TB
	session   *session
	id        string
	downloads string
}

// Open returns an empty profile, which lasts as long as the test.
func Open(t testing.TB) *Profile {
	t.Helper()
	program, err := find(Name())
	if *chosen == "" && (err != nil || runtime.GOOS == "windows") {
		t.Skip("needs chromium and chromedriver, on Unix")
	} else if err != nil {
		t.Fatal(err)
	}
	shared.once.Do(func() { shared.session, shared.stop, shared.err = start(program) })
	if shared.err != nil {
		t.Fatalf("starting %s: %v", Name(), shared.err)
	}
	p := &Profile{t: t, session: shared.session, downloads: t.TempDir()}
	p.id = p.do("browser.createUserContext", object{"acceptInsecureCerts": true}).UserContext
	t.Cleanup(func() {
		p.session.front = ""
		p.do("browser.removeUserContext", object{"userContext": p.id})
	})
	p.do("browser.setDownloadBehavior", object{"userContexts": []string{p.id},
		"downloadBehavior": object{"type": "allowed", "destinationFolder": p.downloads}})
	return p
}

// Allow grants an origin a permission, such as "notifications".
func (p *Profile) Allow(origin, permission string) {
	p.t.Helper()
	p.do("permissions.setPermission", object{"userContext": p.id, "origin": origin, "descriptor": object{"name": permission}, "state": "granted"})
}

// Tab opens a page in a new tab.
func (p *Profile) Tab(url string) *Tab {
	p.t.Helper()
	tab := &Tab{t: p.t, profile: p, context: p.do("browsingContext.create", object{"type": "tab", "userContext": p.id}).Context}
	p.t.Cleanup(func() {
		p.t.Helper()
		for _, fault := range tab.Faults() {
			p.t.Errorf("the page had a fault: %s", fault)
		}
	})
	if *phone {
		tab.Resize(360, 700)
	} else {
		tab.Resize(1280, 800)
	}
	tab.Visit(url)
	return tab
}

func (p *Profile) do(method string, params object) result {
	p.t.Helper()
	r, err := p.session.call(method, params)
	if err != nil {
		p.t.Fatal(err)
	}
	return r
}
