package console

import (
	"strings"
	"testing"

	"idrelay/node"
	"idrelay/node/internal/browser"
)

const markup = `<img src=x onerror=alert(1)>`

// TestTour uses the console of a laptop, which reaches a phone only through a bridge.
func TestTour(t *testing.T) {
	ctx := t.Context()
	laptop := serve(t, "laptop")
	p := laptop.visit()
	p.audit()
	box := openNode(t, "bridge")
	bridge := must(box.Create(ctx, "home"))
	phoneNode := must(node.Open(node.Config{Home: t.TempDir(), Name: "<b>phone</b>", NoListen: true, Allow: func(id node.MemberID) bool { return id == box.ID() }}))
	t.Cleanup(func() { _ = phoneNode.Close() })
	phone := join(t, phoneNode, bridge)

	// Joining, after a bad ticket.
	p.Press(".option", "Join a group")
	p.Fill("dialog textarea", "", "x")
	p.confirm("Join")
	p.Sees("dialog [role=alert]", "icket")
	p.audit()
	p.Eval(`all("dialog textarea")[0].value = "Hi, run idrelay join ` + must(bridge.Invite(ctx, node.InviteOptions{})).Ticket + ` and see you"`)
	p.confirm("Join")
	p.Sees(".empty", "No messages yet")
	home := must(laptop.Group("home"))

	// Writing, and the path of an answer. Sync may overtake gossip, and then leaves no hop records.
	p.Resize(1280, 800)
	p.Sees(".member.bridged", "<b>phone</b>")
	p.Sees(".member:has(.mark.bridge)", "bridge")
	p.write("hi\r")
	p.Sees(".message:not(.pending)", "hi")
	for hops := 0; hops == 0; {
		sent := say(t, phone, "", markup)
		p.Sees(".details", sent.String()[:12])
		hops = len(must(home.Find(sent.String())).Hops())
	}
	p.Sees(".message .text", markup)
	p.Sees(".stops", "bridge relayed it · record verified")
	p.Until(`all(".member.lit").length === 3 && all(".trail").length === 2`)
	p.audit()
	p.pick("hi")
	p.Sees(".stops", "laptop wrote and signed it here")
	if browser.Phone() {
		p.Resize(360, 700)
	}

	// Files, both ways.
	p.Attach(".composer input", fileOf(t, "list.txt", []byte("bread")))
	p.Sees(".upload", "not sent yet")
	p.write("\r")
	p.Sees(".file", "list.txt5 B")
	_, _, err := phone.PublishFile(ctx, node.Message{Payload: []byte("page.html")}, strings.NewReader(markup))
	check(err)
	p.pick("page.html")
	p.Press(".file", "page.html")
	if got := p.Downloaded("page.html"); string(got) != markup {
		t.Errorf("downloaded %q", got)
	}

	// A session stays provisional for as long as it has no checkpoint.
	check(bridge.Set(ctx, node.CheckpointInterval, 3_600_000))
	await(phone, func() bool { return phone.Settings()[node.CheckpointInterval] == 3_600_000 })
	p.view("Live")
	p.Sees(".empty", "Nothing is live")
	session := must(phone.OpenSession(ctx, node.SessionOptions{Channel: "notes"}))
	check(session.Write([]byte(markup)))
	p.Sees(".session .frame.provisional", markup)
	must(session.Close())
	p.Sees(".session .frame.confirmed", markup)
	p.Sees(".session .badge", "sealed")
	p.audit()

	call := must(phone.JoinCall(markup, 0))
	p.Keys("4")
	p.Sees(".call", markup)
	p.audit()
	call.Leave()

	// An invite, a removal and a second group.
	check(bridge.Promote(ctx, laptop.ID()))
	p.view("Members")
	p.Press(".heading button", "Invite")
	p.confirm("Make a ticket")
	p.Sees("dialog:has(.qr) code", "idrelay join idr1")
	p.audit()
	p.confirm("Done")
	p.Sees(".invites", "0 of 1 use")
	p.audit()
	p.Press(".members button", "Remove")
	p.Sees("dialog h2", "Remove <b>phone</b>?")
	p.confirm("Remove")
	p.Until(`all(".members > li").length === 2 && !all("dialog[open]").length`)
	p.Press(".sidebar header button", "Create or join")
	p.Press("dialog .option", "Create a group")
	p.Fill("dialog input", "", "work\r")
	p.Sees(".empty", "Just this node")
	if !must(laptop.Group("work")).Encrypted() {
		t.Error("a new group is open")
	}
	p.view("Node")
	p.Sees(".checks", "Checks")
	p.Until(`all(".groups li").length === 2`)
	p.audit()
	p.Press(".sidebar footer button", "light and dark")
	p.audit()

	if found := p.Eval(`all("b, img[src=x]").length`); found != "0" {
		t.Error("a member's text became markup")
	}
	if p.Eval(`try { document.body.innerHTML = "<i>"; "parsed" } catch { "refused" }`) != "refused" {
		t.Error("the policy lets a string become markup")
	}
	p.Faults()
}
