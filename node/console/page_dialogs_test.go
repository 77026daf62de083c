package console

import (
	"testing"

	"idrelay/node"
	"idrelay/node/internal/browser"
)

func TestGoingBackClosesADialog(t *testing.T) {
	pageTest(t)
	s, home := founded(t)
	work, bob := must(s.Create(t.Context(), "work")), openNode(t, "bob")
	join(t, bob, home)
	join(t, bob, work)
	p := s.visit()
	for _, action := range []string{"Leave", "Remove", "Invite"} {
		p.turnTo(work)
		p.view("Members")
		p.Choose(".sidebar select", "home")
		p.Sees(".members", "bob")
		p.Press("main button", action)
		p.Sees("dialog", "home")
		p.Back()
		p.closed()
		p.Until(`having(".sidebar select").value === %q`, work.ID())
	}
	if len(home.Members()) != 2 || len(work.Members()) != 2 || len(home.Invites())+len(work.Invites()) != 0 {
		t.Error("a dialog has acted")
	}
}

func TestADialogActsOnTheGroupThatItWasOpenedFor(t *testing.T) {
	pageTest(t)
	s, home := founded(t)
	work := must(s.Create(t.Context(), "work"))
	p := s.visit()
	p.turnTo(home)
	p.Reload() // so that its modules are those under /app/
	p.view("Members")
	p.Press("main button", "Invite")
	p.Sees("dialog", "Invite to home")
	p.Eval(`import("/app/js/route.js").then(({ go }) => go({ group: "` + work.ID().String() + `" }))`) // as a click on a notification does
	p.Until(`all(".sidebar select")[0].value === %q`, work.ID())
	p.confirm("Make a ticket")
	p.Sees("dialog", "A ticket to home")
	if len(home.Invites()) != 1 || len(work.Invites()) != 0 {
		t.Error("the invite is to the wrong group")
	}

	// Its notice is above the dialog.
	if browser.Name() == "chromium" { // Firefox has no such permission
		p.profile.Allow(s.root, "clipboard-write")
	}
	p.Press("dialog .copyable button", "Copy")
	p.Sees("dialog .toast", "Copied")
}

func TestADoubleClickClosesOneInvite(t *testing.T) {
	pageTest(t)
	s, g := founded(t)
	for range 3 {
		must(g.Invite(t.Context(), node.InviteOptions{}))
	}
	p := s.visit()
	p.view("Members")
	p.Until(`all(".invites button").length === 3`)
	p.DoubleClick(".invites button", "Close")
	p.Sees(".invites", "admits nobody")
	p.Sees(".toast", "Invite closed")
	p.Until(`all(".invites li").length === 3 && all(".invites button").length === 2`)
	if open := len(g.Invites()); open != 2 {
		t.Errorf("%d invites are open", open)
	}
}

func TestAJoinThatIsCancelledTooLateSaysSo(t *testing.T) {
	pageTest(t)
	s, g := serve(t, "ann"), must(openNode(t, "bob").Create(t.Context(), "home"))
	p := s.visit()
	p.Press(".option", "Join a group")
	p.Fill("dialog textarea", "", "x")
	p.Eval(`all("dialog textarea")[0].value = "` + must(g.Invite(t.Context(), node.InviteOptions{})).Ticket + `"`)
	thaw := s.freeze()
	p.confirm("Join")
	await(g, func() bool { return len(g.Members()) == 2 })
	p.Press("dialog button", "Cancel")
	p.closed()
	thaw()
	p.Until(`having(".banner", "too late to cancel")`)
	p.Press(".banner button", "Leave")
	p.confirm("Leave")
	await(g, func() bool { return len(g.Members()) == 1 })
}

func TestAChangeOfRoleAndARemovalAreTold(t *testing.T) {
	pageTest(t)
	s, founder := serve(t, "ann"), openNode(t, "bob")
	g := must(founder.Create(t.Context(), "home"))
	join(t, s.Node, g)
	p := s.visit()
	p.Sees(".change", "joined")
	check(g.Promote(t.Context(), s.ID()))
	p.Sees(".banner", "You are now an admin of “home”")
	p.Sees(".change", "admin")
	p.audit()
	p.Press(".banner button", "Dismiss")
	p.Lacks(".banner", "admin")

	check(g.Remove(t.Context(), s.ID()))
	p.Sees(".banner", "not a member of “home”")
	p.Sees(".composer", "not a member")
	p.view("Members")
	p.Sees(".heading", "1 member, as last known")
	p.Lacks(".members", "Offline")
	p.audit()
	p.view("Node")
	p.Sees(".checks", "Checks")
	p.Lacks(".checks", "forward")
	p.Press(".banner button", "Delete its copy")
	p.confirm("Delete")
	p.Until(`!all(".groups").length`)
	if len(s.Groups()) != 0 {
		t.Error("the group is still there")
	}
}

func TestTheFocusKeepsItsPlaceAfterPromote(t *testing.T) {
	pageTest(t)
	s, g := founded(t)
	join(t, openNode(t, "bob"), g)
	p := s.visit()
	p.view("Members")
	p.Press(".members button", "Promote")
	p.confirm("Promote")
	p.Sees(".members button", "Demote")
	p.closed()
	p.focused(".members button")
}

func TestMakingAChannelAndSettingItsKeep(t *testing.T) {
	pageTest(t)
	s, g := founded(t)
	p := s.visit()
	p.Press(".channels button", "New channel")
	p.Fill("dialog input", "", "# foo\r")
	p.Sees("main h1", "#foo")
	p.focused(".composer textarea")
	p.Keys("hello\r")
	p.Sees(".message:not(.pending)", "hello")
	if got := texts(t, g, "foo"); len(got) != 1 {
		t.Errorf("foo has %q", got)
	}
	p.Press(".heading button", "Channel settings")
	p.Choose("dialog select[name=mode]", "Live")
	p.Choose("dialog select[name=unit]", "minutes")
	p.audit()
	p.Fill("dialog input", "", browser.Control("a")+"90\r")
	p.Sees(".heading", "kept for 1 hour 30 minutes")
}

func TestGroupsOfOneNameDiffer(t *testing.T) {
	pageTest(t)
	s, own := founded(t)
	other := join(t, s.Node, must(openNode(t, "bob").Create(t.Context(), "Home")))
	s.visit().Until(`all(".sidebar option").map((o) => o.textContent).sort().join() === %q`, "Home ("+other.ID().String()[:6]+"),home ("+own.ID().String()[:6]+")")
}

func TestANewChannelOpensInTheGroupThatItWasAskedFor(t *testing.T) {
	pageTest(t)
	s, home := foundedEncrypted(t)
	work := must(s.Create(t.Context(), "work"))
	p := s.visit()
	p.turnTo(home)
	p.Reload() // so that its modules are those under /app/
	p.Press(".channels button", "New channel")
	p.Sees("dialog", "New channel")
	p.Eval(`import("/app/js/route.js").then(({ go }) => go({ group: "` + work.ID().String() + `" }))`) // as a click on a notification does
	p.Until(`all(".sidebar select")[0].value === %q`, work.ID())
	p.Fill("dialog input", "", "plans\r")
	p.Sees("main h1", "#plans")
	p.Until(`having(".sidebar select").value === %q`, home.ID())
}
