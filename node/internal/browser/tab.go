package browser

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// A Tab shows a page.
type Tab struct {
	t       testing.TB
	profile *Profile
	context string
	behind  bool
}

// Behind returns the same tab with steps that do not bring it to the front, to watch what a page does in the background.
func (p *Tab) Behind() *Tab { return &Tab{p.t, p.profile, p.context, true} }

// Visit goes to a URL. One that differs only in its fragment loads nothing.
func (p *Tab) Visit(url string) {
	p.t.Helper()
	p.do("browsingContext.navigate", object{"url": url, "wait": "complete"})
}

// Reload loads the page again.
func (p *Tab) Reload() {
	p.t.Helper()
	p.do("browsingContext.reload", object{"wait": "complete"})
}

// Back goes one step back in the history.
func (p *Tab) Back() {
	p.t.Helper()
	const place = "location.href + window.navigation?.currentEntry?.key"
	from := p.Eval(place)
	p.do("browsingContext.traverseHistory", object{"delta": -1})
	p.Until(`%s !== %s && document.readyState === "complete"`, place, js(from))
}

// Close closes the tab.
func (p *Tab) Close() {
	p.t.Helper()
	p.flush()
	p.do("browsingContext.close", object{"promptUnload": true})
	p.profile.session.front = ""
}

// Resize sets the size of the viewport.
func (p *Tab) Resize(width, height int) {
	p.t.Helper()
	p.do("browsingContext.setViewport", object{"viewport": object{"width": width, "height": height}})
	p.Until("innerWidth === %d && innerHeight === %d", width, height)
}

// Screenshot saves the viewport as a PNG.
func (p *Tab) Screenshot(path string) {
	p.t.Helper()
	if err := os.WriteFile(path, p.do("browsingContext.captureScreenshot", object{}).Data, 0o644); err != nil {
		p.t.Fatal(err)
	}
}

// Downloaded waits for a download to finish, and takes the file away so that its name can be used again.
func (p *Tab) Downloaded(name string) []byte {
	p.t.Helper()
	path := filepath.Join(p.profile.downloads, name)
	if !poll(func() bool { return p.profile.session.take(topic{"download", path}) != nil }) {
		others, _ := os.ReadDir(p.profile.downloads)
		p.fail("no download of %q among %v", name, others)
	}
	data, err := os.ReadFile(path)
	if err == nil {
		err = os.Remove(path)
	}
	if err != nil {
		p.t.Fatal(err)
	}
	return data
}

// Prompts returns the types of the prompts so far, such as "beforeunload" and "confirm". All were accepted.
func (p *Tab) Prompts() []string {
	p.flush()
	s := p.profile.session
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.events[topic{"prompt", p.context}])
}

// Faults returns the uncaught errors, unhandled rejections and breaches of policy since it was last called. These no longer fail the test.
func (p *Tab) Faults() []string {
	p.flush()
	return p.profile.session.take(topic{"fault", p.context})
}

// flush lets the page's queued tasks run, so that their events arrive before its answer. A closed tab has none.
func (p *Tab) flush() {
	_, _ = p.evaluate(`new Promise((done) => { const c = new MessageChannel(); c.port1.onmessage = () => done(); c.port2.postMessage(0) })`)
}

func (p *Tab) activate() {
	p.t.Helper()
	if s := p.profile.session; s.front != p.context && !p.behind {
		p.profile.do("browsingContext.activate", object{"context": p.context})
		s.front = p.context
	}
}

func (p *Tab) do(method string, params object) result {
	p.t.Helper()
	p.activate()
	params["context"] = p.context
	r, err := p.profile.session.call(method, params)
	if err != nil {
		p.fail("%v", err)
	}
	return r
}

func (p *Tab) fail(format string, args ...any) {
	p.t.Helper()
	page, err := p.evaluate(`location.href + " shows:\n" + document.body?.innerText`)
	if err != nil {
		page = object{"value": err}
	}
	p.t.Fatalf("%s\n%v", fmt.Sprintf(format, args...), page["value"])
}

// Untap stops Chromium's driver from copying every WebSocket frame of the tabs and workers so far, which takes it minutes for a large file.
func (p *Tab) Untap() {
	for _, target := range p.profile.session.take(topic{kind: "target"}) {
		// Some have ended, and a frozen one never answers.
		go func() {
			_, _ = p.profile.session.call("goog:cdp.sendCommand", object{"method": "Network.disable", "session": target})
		}()
	}
}
