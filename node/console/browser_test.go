package console

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

// patience only turns a hang into a report.
const patience = 3 * time.Minute

// A tab is a page in headless Chromium. Its steps wait for what they need.
type tab struct {
	t   *testing.T
	ctx context.Context
}

func openTab(t *testing.T, url string) tab {
	path, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("no chromium on PATH")
	}
	// Chromium's children may still be writing here as it exits, which t.TempDir would call a failure.
	profile := must(os.MkdirTemp("", "idrelay-chromium"))
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.UserDataDir(profile), chromedp.WindowSize(1280, 800),
		chromedp.DisableGPU, chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.WSURLReadTimeout(patience))
	ctx, giveUp := context.WithTimeout(context.Background(), patience)
	ctx, stopBrowser := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(func() { closeTab(); stopBrowser(); giveUp(); _ = os.RemoveAll(profile) })
	p := tab{t, ctx}
	p.visit(url)
	return p
}

func (p tab) visit(url string) {
	p.t.Helper()
	p.do(chromedp.Navigate(url))
	p.eval(`window.faults = [];
		for (const type of ["error", "unhandledrejection", "securitypolicyviolation"])
			addEventListener(type, (e) => faults.push(type + " " + (e.message ?? e.reason ?? e.violatedDirective)));
		window.all = (selector) => [...document.querySelectorAll(selector)];
		window.having = (selector, text) => all(selector).find((e) => e.checkVisibility() && e.textContent.includes(text))`)
}

func (p tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	if err := chromedp.Do(p.ctx, steps...); err != nil {
		p.t.Fatal(err)
	}
}

// eval returns a script's last value, as a string.
func (p tab) eval(script string) string {
	p.t.Helper()
	value, err := chromedp.Run(p.ctx, chromedp.Evaluate[string](fmt.Sprintf("String((0, eval)(%q))", script)))
	if err != nil {
		p.t.Fatalf("%s: %v", script, err)
	}
	return value
}

// until tries an expression at each frame, until it is true.
func (p tab) until(format string, args ...any) {
	p.t.Helper()
	condition := fmt.Sprintf(format, args...)
	script := fmt.Sprintf(`new Promise((done) => { const check = () => (%s) ? done(true) : requestAnimationFrame(check); check() })`, condition)
	if _, err := chromedp.Run(p.ctx, chromedp.Evaluate[bool](script, chromedp.EvalAwaitPromise)); err != nil {
		p.t.Fatalf("waiting for %s: %v", condition, err)
	}
}

func (p tab) sees(selector, text string) {
	p.t.Helper()
	p.until("having(%q, %q)", selector, text)
}

// press focuses a control and types Enter, so every step also proves that the keyboard can do it.
func (p tab) press(selector, text string) {
	p.t.Helper()
	p.fill(selector, text, "\r")
}

func (p tab) fill(selector, text, keys string) {
	p.t.Helper()
	p.until("((e) => (e?.focus(), e && e === document.activeElement))(having(%q, %q))", selector, text)
	p.do(chromedp.KeyEvent(keys))
}
