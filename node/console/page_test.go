package console

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"idrelay/node"
	"idrelay/node/internal/browser"
)

var (
	everyPage = flag.Bool("pages", false, "run all the tests of the page, and not the tour alone")
	shots     = flag.String("shots", "", "save a screenshot of each audited page in `DIR`")
)

func TestMain(m *testing.M) { browser.Main(m) }

func pageTest(t *testing.T) {
	if !*everyPage {
		t.Skip("needs -pages")
	}
}

// A tab is the console in a tab.
type tab struct {
	*browser.Tab
	t       *testing.T
	profile *browser.Profile
}

func (s *site) visit() tab {
	profile := browser.Open(s.t)
	p := tab{profile.Tab(s.handler.URL()), s.t, profile}
	p.Until(`location.pathname === "/app/" && having("main h1")`)
	return p
}

func (p tab) anotherTab() tab { return tab{p.profile.Tab(p.Eval("location.href")), p.t, p.profile} }

func (p tab) view(name string) { p.t.Helper(); p.Press(".tabs a", name) }

func (p tab) channel(name string) {
	p.t.Helper()
	p.Press(".channels a", name)
	p.Sees("main h1", name)
}

func (p tab) turnTo(g *node.Group) {
	p.t.Helper()
	p.Eval(fmt.Sprintf(`location.hash = "view=chat&group=%s"`, g.ID()))
	p.Until(`having(".sidebar select").value === %q`, g.ID())
}

func (p tab) write(keys string) { p.t.Helper(); p.Fill(".composer textarea", "", keys) }

func (p tab) confirm(action string) {
	p.t.Helper()
	p.Press("dialog footer button:last-child", action)
}

func (p tab) closed() { p.t.Helper(); p.Lacks("dialog[open]", "") }

// inSight waits until a match is what shows at its own middle.
func (p tab) inSight(selector, text string) {
	p.t.Helper()
	p.Until(`((e, r = e.getBoundingClientRect()) => e.contains(document.elementFromPoint(r.x + r.width / 2, r.y + r.height / 2)))(having(%q, %q))`, selector, text)
}

// pick moves up from the message box to a message, as the keyboard does.
func (p tab) pick(text string) {
	p.t.Helper()
	p.Sees(".message[data-id] .said", text)
	p.write(browser.KeyUp)
	for range 20 {
		if p.Eval(fmt.Sprintf(`!!document.activeElement.querySelector(".said")?.textContent.startsWith(%q)`, text)) == "true" {
			p.focused("[aria-current]")
			return
		}
		p.Keys(browser.KeyUp)
	}
	p.t.Fatalf("the keyboard does not reach %q", text)
}

func (p tab) focused(selector string) {
	p.t.Helper()
	p.Until(`document.activeElement.matches(%q)`, selector)
}

var shotsTaken int

func (p tab) audit() {
	p.t.Helper()
	p.Until(`document.getAnimations().every((a) => a.playState !== "running" || a.effect.getTiming().iterations === Infinity)`)
	p.Until(`document.documentElement.scrollWidth <= innerWidth`)
	if shotsTaken++; *shots != "" {
		p.Screenshot(filepath.Join(*shots, fmt.Sprintf("%02d-%s.png", shotsTaken, p.t.Name())))
	}
	p.Audit()
}

func fileOf(t *testing.T, name string, content []byte) string {
	path := filepath.Join(t.TempDir(), name)
	check(os.WriteFile(path, content, 0o600))
	return path
}
