package console

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"slices"
	"strings"
	"testing"

	"idrelay/node"
	"idrelay/node/internal/browser"
)

func TestADraftAndTheThemeOutlastARestart(t *testing.T) {
	pageTest(t)
	s, g := founded(t)
	say(t, g, "other", "hello")
	p := s.visit()
	p.Press(".sidebar footer button", "light and dark")
	p.channel("other")
	p.write("half a thought")
	p.channel("general")
	p.Sees(".channels a", "otherdraft")

	s.stop()
	p.Sees(".banner", "does not answer")
	p.write("while it was away\r")
	p.Sees(".message.pending", "Waiting for the node")
	p.audit()
	s.start()
	p.Sees(".message:not(.pending)", "while it was away")
	p.Reload()
	p.channel("other")
	p.Sees(".composer textarea", "half a thought")
	p.Until(`document.documentElement.style.colorScheme === "dark"`)
	if got := texts(t, s.Groups()[0], "general"); len(got) != 1 {
		t.Errorf("sent %q", got)
	}
}

func TestQuickLinesShowAtOnceAndOutlastAReload(t *testing.T) {
	pageTest(t)
	s, g := founded(t)
	check(g.SetChannel(t.Context(), node.Channel{Name: "quick", Mode: node.Live, KeepMs: 3_600_000}))
	p := s.visit()
	p.channel("quick")
	lines := strings.Fields("a b same same c d e f")
	thaw := s.freeze()
	p.write(strings.Join(lines, "\r") + "\r")
	p.Until(`all(".message.pending").length === 8`)
	thaw()
	p.channel("general")
	p.write("durable\r")
	p.Reload()
	p.Sees(".message:not(.pending)", "durable")
	p.channel("quick")
	p.Until(`all(".message:not(.pending)").length === 8 && !all(".pending").length`)
	if got := append(texts(t, g, "quick"), texts(t, g, "general")...); !slices.Equal(got, append(lines, "durable")) {
		t.Errorf("sent %q", got)
	}
}

func TestASendThatAStopCutsOffGoesOnce(t *testing.T) {
	pageTest(t)
	s, g := founded(t)
	p := s.visit()
	p.write("once")
	p.Sees(".empty", "")
	// The node takes the message, and the page never hears so.
	p.Eval(`const { send } = WebSocket.prototype; WebSocket.prototype.send = function (text) { if (text.includes('"post"')) (this.onmessage = null), (WebSocket.prototype.send = send); send.call(this, text) }`)
	p.Keys("\r")
	await(g, func() bool { return len(texts(t, g, "general")) == 1 })
	s.stop()
	p.Sees(".message.pending", "Waiting for the node")
	s.start()
	p.Until(`all(".message").length === 1 && !all(".pending").length`)
	if got := texts(t, s.Groups()[0], "general"); len(got) != 1 {
		t.Errorf("sent %q", got)
	}
}

// transfer is a script that pastes or drops a file, with a text beside it, and says whether the page took it over.
func transfer(event, field, text string) string {
	return fmt.Sprintf(`const data = new DataTransfer(); data.items.add(new File(["png"], "image.png")); if (%q) data.setData("text/plain", %[1]q);
		const event = new Event(%q, { bubbles: true, cancelable: true }); event.%s = data;
		!having(".composer textarea").dispatchEvent(event)`, text, event, field)
}

func TestNoFileGoesBeforeEnter(t *testing.T) {
	pageTest(t)
	s, g := founded(t)
	p := s.visit()
	p.Sees(".composer textarea", "")
	if p.Eval(transfer("paste", "clipboardData", "1\t2")) != "false" {
		t.Error("a spreadsheet's cells did not go to the box")
	}
	if p.Eval(transfer("paste", "clipboardData", "")) != "true" || p.Eval(transfer("drop", "dataTransfer", "")) != "true" {
		t.Error("a file was left to the browser")
	}
	p.Until(`all(".upload").length === 2`)
	p.audit()
	p.write("x")
	p.Reload()
	if got := p.Prompts(); !slices.Contains(got, "beforeunload") {
		t.Errorf("a reload dropped the files after %q", got)
	}
	if got := texts(t, g, "general"); got != nil {
		t.Errorf("sent %q", got)
	}
}

func TestCancelStopsEveryUpload(t *testing.T) {
	pageTest(t)
	s, g := founded(t)
	p := s.visit()
	p.Sees(".composer textarea", "")
	p.Eval(`window.begun = 0; XMLHttpRequest.prototype.send = () => begun++; XMLHttpRequest.prototype.abort = function () { this.onloadend() }`) // a line that carries nothing
	p.Attach(".composer input", fileOf(t, "a", []byte("a")), fileOf(t, "b", []byte("b")), fileOf(t, "c", []byte("c")))
	p.Until(`all(".upload").length === 3`)
	p.write("\r")
	p.Until(`all(".upload progress").length === 3`)
	p.Press(".uploads button", "Cancel all")
	p.Lacks(".upload", "")
	if begun := p.Eval("begun"); begun != "1" || texts(t, g, "general") != nil {
		t.Errorf("%s uploads began", begun)
	}
}

func TestOnlyARasterImageHasAPreview(t *testing.T) {
	pageTest(t)
	s, g := foundedEncrypted(t)
	bob := join(t, openNode(t, "bob"), g)
	var picture bytes.Buffer
	check(png.Encode(&picture, image.NewGray(image.Rect(0, 0, 120, 80))))
	for _, file := range [][2]string{{"vector.png", `<svg xmlns="http://www.w3.org/2000/svg"><script>alert(1)</script></svg>`}, {"real.png", picture.String()}} {
		_, _, err := bob.PublishFile(t.Context(), node.Message{Payload: []byte(file[0])}, strings.NewReader(file[1]))
		check(err)
	}
	p := s.visit()
	p.Until(`all("img.preview").length === 1 && all("img.preview")[0].naturalWidth === 120 && having(".file", "vector.png")`)
	p.audit()
}

func TestRepliesEditsDeletionAndSearch(t *testing.T) {
	pageTest(t)
	s, g := foundedEncrypted(t)
	bob := join(t, openNode(t, "bob"), g)
	say(t, bob, "general", "who has the keys?")
	receive(g, publish(t, bob, "long", 300))
	p := s.visit()
	p.pick("who has the keys?")
	p.Keys("r")
	p.focused(".composer textarea")
	p.Sees(".replying", "who has the keys?")
	p.Keys("I doo\r")
	p.Sees(".message:has(.quote):not(.pending)", "bob who has the keys?I doo")

	p.pick("I doo")
	p.audit()
	p.Keys("e")
	p.focused("dialog textarea")
	p.Keys(browser.KeyBackspace + "\r")
	p.Sees(".message", "I do (edited)")
	p.closed()
	p.pick("who has the keys?")
	p.Keys(browser.KeyDelete)
	p.confirm("Delete")
	p.closed()
	p.Until(`!document.body.textContent.includes("the keys")`)

	p.write(browser.Control("k"))
	p.focused(".search input")
	p.Keys("LONG 150;\r")
	p.Sees(".hit", "bob in #long")
	p.audit()
	p.Press(".hit", "")
	p.inSight(".message[aria-current]", "long 150;")
}

func TestTypingDoesNotRunOnIntoAnotherGroup(t *testing.T) {
	pageTest(t)
	s, home := founded(t)
	work := must(s.Create(t.Context(), "work"))
	p := s.visit()
	p.turnTo(home)
	p.write("between")
	check(home.Leave(t.Context()))
	p.Until(`having(".sidebar select").value === %q && having(".composer textarea")`, work.ID())
	p.focused(":not(textarea)")
}

func TestAFileCanBeTakenOutAfterARemoval(t *testing.T) {
	pageTest(t)
	s, g := serve(t, "ann"), must(openNode(t, "bob").Create(t.Context(), "home"))
	join(t, s.Node, g)
	p := s.visit()
	p.Sees(".composer textarea", "")
	p.Attach(".composer input", fileOf(t, "a", []byte("a")))
	p.Sees(".upload", "not sent yet")
	check(g.Remove(t.Context(), s.ID()))
	p.Sees(".composer", "not a member")
	p.Press(".upload button", "Remove")
	p.Lacks(".upload", "")
}
