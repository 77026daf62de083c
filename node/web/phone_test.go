package web

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"idrelay/node/internal/browser"
)

// A phone is the page in a tab of a browser of its own.
type phone struct {
	*browser.Tab
	t       *testing.T
	profile *browser.Profile
	page    string
}

func scan(t *testing.T, link string) *phone {
	profile := browser.Open(t)
	page, _, _ := strings.Cut(link, "#")
	return &phone{profile.Tab(link), t, profile, page}
}

func joined(t *testing.T, name, link string) *phone {
	t.Helper()
	p := scan(t, link)
	p.Fill("dialog input", "", name+"\r")
	p.Sees(".composer textarea", "")
	p.Lacks("dialog[open]", "")
	return p
}

func (p *phone) anotherTab() *phone {
	other := &phone{p.profile.Tab(p.page), p.t, p.profile, p.page}
	other.Sees(".composer textarea", "")
	return other
}

func (p *phone) reopen() { p.Tab = p.anotherTab().Tab }

func (p *phone) view(name string)  { p.t.Helper(); p.Press(".tabs a", name) }
func (p *phone) write(keys string) { p.t.Helper(); p.Fill(".composer textarea", "", keys) }
func (p *phone) confirm(action string) {
	p.t.Helper()
	p.Press("dialog footer button:last-child", action)
}
func (p *phone) reads(text string) { p.t.Helper(); p.Sees(".message[data-id] .said", text) }

// delivers waits until another node has all that the browser has written.
func (p *phone) delivers(text string) {
	p.t.Helper()
	p.write(text + "\r")
	p.reads(text)
	p.Until(`having(".message[data-id]", %q).textContent.includes("delivered")`, text)
}

func (p *phone) readsExactly(texts ...string) {
	p.t.Helper()
	p.Until(`((shown) => shown === %q || Promise.reject(shown))(all(".message .said").map((e) => e.textContent).join("|"))`, strings.Join(texts, "|"))
}

// keptOffline waits for the service worker.
func (p *phone) keptOffline() { p.t.Helper(); p.Until(`navigator.serviceWorker.controller`) }

func (p *phone) audit(name string) {
	p.t.Helper()
	p.Until(`document.documentElement.scrollWidth <= innerWidth`)
	if *shots != "" {
		p.Screenshot(filepath.Join(*shots, fmt.Sprintf("%s.png", name)))
	}
	p.Audit()
}
