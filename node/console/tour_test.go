package console

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"idrelay/node"
)

const markup = `<img src=x onerror=alert(1)>`

// TestTour uses the console of a laptop, which reaches a phone only through a bridge.
func TestTour(t *testing.T) {
	ctx := t.Context()
	laptop := serve(t, openNode(t, "laptop", false))
	p := openTab(t, laptop.handler.URL())
	bridge := must(openNode(t, "bridge", true).Create(ctx, "home"))
	ticket := must(bridge.Invite(ctx, node.InviteOptions{Uses: 2})).Ticket
	phoneNode := openNode(t, "<b>phone</b>", false)
	phone := must(phoneNode.Join(ctx, ticket, nil))

	// Joining, after a bad ticket.
	p.press(".option", "Join a group")
	p.fill("dialog textarea", "", "x")
	p.press("dialog .primary", "Join")
	p.sees("dialog [role=alert]", "icket")
	p.eval(`all("dialog textarea")[0].value = "idrelay join ` + ticket + `"`)
	p.press("dialog .primary", "Join")
	p.sees(".empty", "No messages yet")
	p.sees(".member.bridged", "<b>phone</b>")
	p.sees(".member:has(.mark.bridge)", "bridge")
	home := must(laptop.Group("home"))

	// Writing, and the path of an answer. Sync may overtake gossip, and then leaves no hop records.
	p.fill(".composer textarea", "", "hi\r")
	p.sees(".message", "hi")
	for hops := 0; hops == 0; {
		sent := must(phone.Publish(ctx, node.Message{Payload: []byte(markup)}))
		p.sees(".details", sent.ID.String()[:12])
		hops = len(must(home.Find(sent.ID.String())).Hops())
	}
	p.sees(".message .text", markup)
	p.sees(".stops", "bridge relayed it · record verified")
	p.until(`all(".member.lit").length === 3 && all(".trail").length === 2`)
	p.press(".message", "hi")
	p.sees(".stops", "laptop wrote and signed it here")

	// Files, both ways.
	path := filepath.Join(t.TempDir(), "list.txt")
	if err := os.WriteFile(path, []byte("bread"), 0o600); err != nil {
		t.Fatal(err)
	}
	p.do(chromedp.SetUploadFiles(chromedp.CSS(".composer input"), []string{path}))
	p.sees(".file", "list.txt5 B")
	if _, _, err := phone.PublishFile(ctx, node.Message{Payload: []byte(markup)}, strings.NewReader("olives")); err != nil {
		t.Fatal(err)
	}
	p.eval(`HTMLAnchorElement.prototype.click = function () { window.saved = this.href }`)
	p.press(".file", markup)
	p.until("window.saved")
	if r := laptop.request("GET", p.eval("saved"), ""); r.body != "olives" {
		t.Errorf("downloaded %q", r.body)
	}

	// A long channel, back to its start through a bounded window.
	publish(t, home, "long", 400)
	p.press(".channels a", "long")
	p.sees(".message", "long 399")
	p.until(`(all(".messages")[0].scrollTop = 0, having(".start", "This is the start"))`)
	p.until(`having(".message", "long 0") && all(".message").length <= 240`)
	p.press(".jump button", "")
	p.sees(".message", "long 399")

	// A session stays provisional for as long as it has no checkpoint.
	if err := bridge.Set(ctx, node.CheckpointInterval, 3_600_000); err != nil {
		t.Fatal(err)
	}
	for appended := phone.Appended(); phone.Settings()[node.CheckpointInterval] != 3_600_000; appended = phone.Appended() {
		<-appended
	}
	p.press(".tabs a", "Live")
	p.sees(".empty", "Nothing is live")
	session := must(phone.OpenSession(ctx, node.SessionOptions{Channel: "notes"}))
	if err := session.Write([]byte(markup)); err != nil {
		t.Fatal(err)
	}
	p.sees(".session .frame.provisional", markup)
	must(session.Close())
	p.sees(".session .frame.confirmed", markup)
	p.sees(".session .badge", "sealed")

	call := must(phone.JoinCall(markup, 0))
	p.do(chromedp.KeyEvent("4"))
	p.sees(".call", markup)
	call.Leave()

	// An invite, a removal and a second group, on a narrow screen.
	if err := bridge.Promote(ctx, laptop.ID()); err != nil {
		t.Fatal(err)
	}
	p.do(chromedp.EmulateViewport(360, 700))
	p.press(".tabs a", "Members")
	p.press(".heading button", "Invite")
	p.press("dialog .primary", "Make a ticket")
	p.sees("dialog:has(.qr) code", "idrelay join idr1")
	p.press("dialog .primary", "Done")
	p.press(".members button", "Remove")
	p.sees("dialog h2", "Remove <b>phone</b>?")
	p.press("dialog .danger", "Remove")
	p.until(`all(".members > li").length === 2 && !all("dialog[open]").length`)
	p.press(".sidebar header button", "")
	p.press("dialog .option", "Create a group")
	p.fill("dialog input", "", "work\r")
	p.sees(".empty", "Just this node")
	p.press(".tabs a", "Node")
	p.sees(".storage", "used")
	p.until(`all(".groups li").length === 2 && document.documentElement.scrollWidth <= 360`)

	if faults := p.eval(`faults.concat(all("b, img[src=x]").map((e) => e.tagName))`); faults != "" {
		t.Error(faults)
	}
	if outcome := p.eval(`try { document.body.innerHTML = "<i>"; "parsed" } catch { "refused" }`); outcome != "refused" {
		t.Error("the policy lets a string become markup")
	}
}
