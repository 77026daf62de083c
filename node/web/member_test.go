package web

import (
	"bytes"
	"crypto/rand"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"idrelay/node/internal/browser"
)

func TestAnOpenGroupFromACopyOfThePage(t *testing.T) {
	pageTest(t)
	dir := t.TempDir()
	host := httptest.NewServer(http.FileServer(http.Dir(dir)))
	defer host.Close()
	laptop := newMachine(t, "laptop", "--listen", "127.0.0.1:0", "--web", "127.0.0.1:0")
	laptop.do("web", "export", filepath.Join(dir, "chat"))
	laptop.do("group", "create", "team")
	laptop.do("send", "hello")
	link := laptop.do("invite", "--page", host.URL+"/chat/").text("url")

	broken := scan(t, link[:len(link)-20])
	broken.Sees("dialog", "damaged or incomplete")
	p := joined(t, "ann", link)
	p.Until(`location.origin === %q`, host.URL)
	p.reads("hello")
	p.write(browser.KeyUp)
	p.Until(`document.activeElement === having(".message", "hello")`)
	p.Keys("r")
	p.Sees(".replying", "hello")
	p.delivers("a reply")
	if reply := laptop.do("log", "--grep", "a reply"); reply.text("reply_to") != laptop.do("log").text("id") || reply.text("author_name") != "ann" {
		t.Errorf("got %v", reply)
	}
	p.Keys(browser.Control("k"))
	p.Fill("input[type=search]", "", "REPLY\r")
	p.Press(".hit", "a reply")
	p.Until(`document.activeElement === having(".message", "a reply")`)
	p.Keys(browser.KeyDelete)
	p.confirm("Delete")
	eventually(t, "deleted", func() bool { return len(laptop.feed("", "log", "--grep", "a reply")) == 0 })

	p.view("Live")
	session := laptop.command("live", "send", "--channel", "general")
	frames := must(session.StdinPipe())
	check(session.Start())
	must(frames.Write([]byte("a frame\n")))
	p.Sees(".session", "a frame")
	check(frames.Close())
	check(session.Wait())

	p.Visit(link)
	p.reads("hello")
	p.Lacks("dialog[open]", "")
	p.view("Node")
	p.Sees(".check", "members that serve browsers")
	p.audit("node")
}

func TestAnAdminInvitesAndRemoves(t *testing.T) {
	pageTest(t)
	laptop, bridge := household(t)
	ann := joined(t, "ann", laptop.do("invite").text("url"))
	ann.delivers("first")
	laptop.receives("first")
	if hops := laptop.do("log").text("hops"); !strings.Contains(hops, bridge.do("status").text("id")) {
		t.Errorf("the hops are %s", hops)
	}
	laptop.do("member", "promote", "ann")
	ann.Sees(".banner", "now an admin")
	laptop.kill()

	ann.view("Members")
	ann.Press("main button", "Invite")
	ann.Fill("dialog input[name=uses]", "", browser.Control("a")+"2\r")
	ann.Sees("dialog .qr", "")
	ann.audit("invite")
	link := ann.Eval(`having("dialog code", "http").textContent`)
	ann.confirm("Done")
	ben, desktop := joined(t, "ben", link), newMachine(t, "desktop", "--no-listen")
	desktop.do("join", link)
	desktop.receives("first")
	ben.reads("first")

	ben.Close() // so that it is not told, and comes back asking for more
	ann.Until(`having(".members li", "ben").querySelector("button.risky").focus() ?? true`)
	ann.Keys("\r")
	ann.confirm("Remove")
	ann.Lacks(".members li", "ben")
	ann.view("Chat")
	ann.delivers("without ben")
	desktop.receives("without ben")
	ben.Tab = ben.profile.Tab(ben.page)
	ben.Sees(".banner", "not a member")
	ben.readsExactly("first")
}

func TestLinkingAndRecovering(t *testing.T) {
	pageTest(t)
	laptop, bridge := household(t)
	laptop.do("send", "--wait", "hello")
	offer, _ := laptop.spawn("device", "link")
	p := scan(t, offer.text("url"))
	p.Sees("dialog", "Go on only if that is you")
	p.confirm("Link")
	p.reads("hello")
	p.delivers("from the phone")
	laptop.receives("from the phone")
	if all := laptop.feed("", "log"); all[0].text("person") != all[1].text("person") {
		t.Errorf("two people wrote %v", all)
	}
	words := laptop.do("recovery", "show").text("words")
	laptop.kill()

	p.view("Node")
	p.Press(".devices button", "Link a device")
	p.confirm("Show the code")
	p.Sees("dialog .qr", "")
	tablet := scan(t, p.Eval(`having("dialog code", "http").textContent`))
	tablet.confirm("Link")
	tablet.reads("from the phone")
	tablet.Close()

	p.Eval(`new Promise((resolve) => (indexedDB.deleteDatabase("idrelay").onsuccess = resolve))`)
	p.Visit(p.page)
	p.Sees("h1", "This browser is in no group")
	p.audit("cleared")
	p.Press(".option", "Recover")
	p.Until(`having("dialog input").value === %q`, bridge.url)
	p.Fill("dialog textarea", "", words)
	p.confirm("Recover")
	p.Sees("dialog", "You are back")
	p.confirm("Done")
	p.readsExactly("hello", "from the phone")
}

func TestFilesOf100MB(t *testing.T) {
	pageTest(t)
	laptop, _ := household(t)
	p := joined(t, "ann", laptop.do("invite").text("url"))
	p.Untap()
	dir, content := t.TempDir(), make([]byte, 100_000_000)
	for _, name := range []string{"up", "down"} {
		rand.Read(content)
		check(os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	p.Attach(".composer input", filepath.Join(dir, "up"))
	p.Sees(".upload", "not sent yet")
	p.write("\r")
	laptop.receives("up")
	laptop.do("fetch", laptop.do("log").text("blob"), "-o", filepath.Join(dir, "got"))
	laptop.do("send", "--file", filepath.Join(dir, "down"))
	p.Click(".file", "down")
	if !bytes.Equal(p.Downloaded("down"), content) || !bytes.Equal(must(os.ReadFile(filepath.Join(dir, "got"))), must(os.ReadFile(filepath.Join(dir, "up")))) {
		t.Error("a file has changed on its way")
	}
	laptop.do("send", "--file", "site/icon.png")
	p.Until(`having("img.preview").naturalWidth === 512`)
}
