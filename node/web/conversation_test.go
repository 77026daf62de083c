package web

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestAConversationThroughABlindBridge(t *testing.T) {
	laptop, bridge := household(t)
	laptop.do("send", "--wait", "from before")
	invite := laptop.do("invite", "--uses", "2")
	if want := bridge.url + "#" + invite.text("ticket"); invite.text("url") != want || invite.text("page_of") != bridge.do("status").text("id") {
		t.Fatalf("got %v, want the link %s", invite, want)
	}

	ann := scan(t, invite.text("url"))
	ann.Sees("dialog .notice", "could serve other code")
	ann.Until(`!location.href.includes("idr2")`)
	ann.audit("joining")
	ann.Reload()
	ann.Fill("dialog input", "", "ann\r")
	ann.reads("from before")
	ann.Lacks("dialog[open]", "")
	if peers := laptop.do("status").text("peers"); !strings.Contains(peers, "browser:true") {
		t.Errorf("no browser among %s", peers)
	}
	laptop.kill()

	// With the laptop off, it is a browser that welcomes the other and shares the keys.
	ben := joined(t, "ben", bridge.url+"#"+strings.ToUpper(invite.text("ticket")))
	ben.reads("from before")
	ben.Close()
	ann.delivers("lunch at one")
	ann.Close()
	ben.reopen()
	ben.reads("lunch at one")
	ben.delivers("make it two")
	ben.audit("chat")
	ben.Close()
	laptop.start()
	laptop.receives("make it two")
	laptop.do("send", "--wait", "two it is")
	want := []string{"from before", "lunch at one", "make it two", "two it is"}
	if hops := laptop.do("log", "--grep", "two it is").text("via"); !slices.Equal(laptop.texts(), want) {
		t.Errorf("the laptop has %q, the last by %s", laptop.texts(), hops)
	}
	laptop.kill()
	ann.reopen()
	ann.readsExactly(want...)

	check(filepath.WalkDir(bridge.home, func(path string, _ fs.DirEntry, _ error) error {
		if info, err := os.Stat(path); err == nil && info.Size() < 64<<20 {
			if content, _ := os.ReadFile(path); bytes.Contains(content, []byte("lunch at one")) {
				t.Errorf("the bridge can read %s", path)
			}
		}
		return nil
	}))
}

func TestNothingIsLostOrDoubled(t *testing.T) {
	pageTest(t)
	laptop, bridge := household(t)
	p := joined(t, "ann", laptop.do("invite").text("url"))
	p.keptOffline()
	var want []string
	send := func(from *phone, texts ...string) {
		want = append(want, texts...)
		from.write(strings.Join(texts, "\r") + "\r")
	}
	settled := func(in *phone) {
		t.Helper()
		in.readsExactly(want...)
		eventually(t, "the laptop has it all", func() bool { return len(laptop.texts()) >= len(want) })
	}

	for range 3 {
		send(p, "reload", "same", "same")
		p.Reload()
	}
	settled(p)

	second := p.anotherTab()
	send(second, "second tab")
	settled(p)
	send(second, "while the first closes", "same")
	p.Close()
	p = second
	settled(p)

	send(p, "bridge killed", "same")
	bridge.kill()
	p.Sees(".banner", "No bridge answers")
	send(p, "bridge down")
	bridge.start()
	settled(p)

	// What was behind may have gone by sync, before the link was whole.
	eventually(t, "a message goes by gossip", func() bool {
		send(p, fmt.Sprint("probe ", len(want)))
		settled(p)
		return laptop.do("log", "--grep", want[len(want)-1]).text("via") == "gossip"
	})
	bridge.set(deaf)
	send(p, "no answer came")
	laptop.receives("no answer came")
	bridge.set(swallowing)
	send(p, "swallowed")
	p.reads("swallowed")
	bridge.set(down)
	p.Close()
	p.reopen()
	p.readsExactly(want...)
	send(p, "written offline")
	p.Sees(".message", "only here so far")
	p.audit("offline")
	bridge.set(up)
	settled(p)

	if status := laptop.do("status"); !slices.Equal(laptop.texts(), want) || !strings.Contains(status.text("groups"), "forks:0") {
		t.Errorf("the laptop has %q, and says %v", laptop.texts(), status)
	}
	laptop.do("verify")
}

func TestAWriterThatHasBeenReplacedWritesNothing(t *testing.T) {
	pageTest(t)
	laptop, _ := household(t)
	first := joined(t, "ann", laptop.do("invite").text("url"))
	first.delivers("one")
	// As in a frozen tab, its worker keeps the lock and its own idea of the chain, and hears nothing from the other tabs.
	first.Eval(`window.real = [BroadcastChannel.prototype.postMessage, Worker.prototype.terminate];
		BroadcastChannel.prototype.postMessage = () => {};
		Worker.prototype.terminate = function () {
			window.stale = this;
			[BroadcastChannel.prototype.postMessage, Worker.prototype.terminate] = real;
		}; ""`)
	second := first.anotherTab()
	second.delivers("two")
	first.Until(`window.stale`)
	first.Eval(`stale.onmessage = ({ data }) => (window.heard = [...(window.heard ?? []), data]);
		stale.postMessage({ tab: "x", id: 1, op: "post", args: { key: "k", channel: "general" }, input: "a fork" });
		setTimeout(() => stale.postMessage({ tab: "x", id: 2, op: "doctor", args: {} }), 0); ""`)
	first.delivers("three")
	second.readsExactly("one", "two", "three")
	laptop.receives("three")
	if got := first.Eval(`JSON.stringify(window.heard ?? [])`); strings.Contains(got, "cursor") || len(laptop.texts()) != 3 || !strings.Contains(laptop.do("status").text("groups"), "forks:0") {
		t.Errorf("the old writer said %s, and the laptop has %q", got, laptop.texts())
	}
}

func TestItMovesToAnotherBridge(t *testing.T) {
	pageTest(t)
	laptop, first := household(t)
	p := joined(t, "ann", laptop.do("invite").text("url"))
	p.keptOffline()
	newBridge(t, "spare", laptop, "--bridge")
	p.view("Members")
	p.Until(`all(".members li").some((row) => /spare.*Direct/.test(row.textContent))`)
	first.kill()
	p.view("Chat")
	p.delivers("through the spare")
	laptop.receives("through the spare")
	p.Reload()
	laptop.do("send", "and back")
	p.reads("and back")
}

func TestTheGlimpseKeepsNothingThatIsGoneOrWillGo(t *testing.T) {
	pageTest(t)
	laptop, _ := household(t)
	p := joined(t, "ann", laptop.do("invite").text("url"))
	regretted := laptop.do("send", "regretted").text("id")
	p.Until(`localStorage.glimpse.includes("regretted")`)
	laptop.do("delete", regretted)
	laptop.do("send", "--expires", "1h", "fleeting")
	laptop.do("send", "lasting")
	p.Until(`localStorage.glimpse.includes("lasting")`)
	if kept := p.Eval(`localStorage.glimpse`); strings.Contains(kept, "regretted") || strings.Contains(kept, "fleeting") {
		t.Errorf("kept %s", kept)
	}
	p.Reload()
	p.reads("fleeting")
}
