package console

import (
	"strings"
	"testing"

	"idrelay/chain"
	"idrelay/node"
	"idrelay/node/edge"
	"idrelay/node/internal/accounts"
	"idrelay/node/internal/browser"
)

func TestABridgeAndSomeoneWhoWaitsAreToldWhyTheySeeNothing(t *testing.T) {
	pageTest(t)
	ctx := t.Context()
	ann, home := foundedEncrypted(t)
	bridge, bob, eve := serve(t, "box"), serve(t, "bob"), openNode(t, "eve")
	say(t, home, "general", "hello")
	must(bridge.Join(ctx, must(home.Invite(ctx, node.InviteOptions{Bridge: true})).Ticket, nil))

	// A ticket from before a removal takes an approval.
	ticket := must(home.Invite(ctx, node.InviteOptions{})).Ticket
	join(t, eve, home)
	check(home.Remove(ctx, eve.ID()))
	must(bob.Join(ctx, ticket, nil))

	p := bridge.visit()
	p.Sees(".empty", "This node is a bridge")
	p.Sees(".carried", "ciphertext")
	p.Sees(".storage", "used")
	p.Until(`!all(".composer, .message, .channels").length`)
	p.audit()
	p.Press("main button", "Show the mesh")
	p.Sees(".member", "ann")
	waiting := bob.visit()
	waiting.Sees(".empty", "waits for approval")
	waiting.audit()

	p = ann.visit()
	p.Sees(".change", `removed "eve"`)
	p.audit()
	p.view("Members")
	p.Sees(".members .badge", "bridge · cannot read")
	p.audit()
	p.Press(".members button", "Approve")
	p.confirm("Approve")
	waiting.Sees(".message", "hello")
}

func TestPrivateChannelsAndDirectConversations(t *testing.T) {
	pageTest(t)
	s, g := foundedEncrypted(t)
	bob, cat := join(t, openNode(t, "bob"), g), join(t, openNode(t, "cat"), g)
	p := s.visit()
	p.Sees(".heading", "Encrypted for everyone in the group: 3 readers")
	p.Press(".channels button", "New channel")
	p.Fill("dialog input", "", "gifts")
	p.Choose("dialog select", "Private")
	p.Eval(`having(".tick", "bob").firstChild.focus()`)
	p.Keys(" ")
	p.audit()
	p.confirm("Create")
	p.Sees(".heading", "Encrypted for you and bob only")
	p.write("a kite\r")
	has := func(member *node.Group, text string) func() bool {
		return func() bool { return strings.Contains(strings.Join(texts(t, member, ""), " "), text) }
	}
	await(bob, has(bob, "a kite"))

	p.Press(".heading button", "Who can read")
	p.Sees("dialog section", "Cannot readCcat")
	p.audit()
	p.Press("dialog li button", "Add")
	p.confirm("Add")
	await(cat, has(cat, "a kite"))
	p.confirm("Done")

	p.Press(".channels button", "Write to one person")
	p.Choose("dialog select", "cat")
	p.confirm("Write")
	p.Sees(".heading", "Encrypted for you and cat only")
	p.write("between us\r")
	await(cat, has(cat, "between us"))
	say(t, bob, must(bob.Direct("ann")), "from bob")
	p.Sees(".channels a", "@bob1 unread")
	p.audit()
	if has(bob, "between us")() {
		t.Error("a third person reads a direct conversation")
	}
}

func TestWordsLinkingRevokingAndRecovering(t *testing.T) {
	pageTest(t)
	s, g := foundedEncrypted(t)
	say(t, g, "general", "hello")
	p := s.visit()
	p.Press(".banner button", "Show them")
	p.Until(`all(".words li").length === 12`)
	words := p.Eval(`all(".words li").map((e) => e.textContent).join(" ")`)
	p.audit()
	p.confirm("I have written them down")
	p.Fill("dialog textarea", "", strings.ToUpper(words))
	p.confirm("Confirm")
	p.Lacks(".banner", "recovery words")

	p.view("Node")
	p.Press(".devices button", "Link a device")
	p.confirm("Show the code")
	p.Sees("dialog .qr", "")
	p.audit()
	phone := openNode(t, "phone")
	linked := must(phone.Join(t.Context(), p.Eval(`having("dialog code").textContent`), nil))
	p.Sees("dialog", "phone is now you")
	p.confirm("Done")
	receive(g, say(t, linked, "general", "by a thief"))

	p.Press(".devices button", "Revoke")
	p.Choose("dialog select", "by a thief")
	p.audit()
	p.confirm("Revoke")
	p.Sees(".devices .badge", "revoked")
	p.closed()
	p.view("Chat")
	p.Sees(".message", "hello")
	p.Lacks(".message", "by a thief")

	fresh := serve(t, "new laptop").visit()
	fresh.Press(".option", "Recover")
	fresh.Fill("dialog input", "", s.Status().Addrs[0]+browser.KeyTab+words)
	fresh.confirm("Recover")
	fresh.Sees("dialog", "You are back")
	fresh.audit()
	fresh.confirm("Done")
	fresh.Sees(".message", "hello")
}

func TestADraftStaysWithItsPrivateChannelAmongNamesakes(t *testing.T) {
	pageTest(t)
	ctx := t.Context()
	s, g := foundedEncrypted(t)
	bob, cat := join(t, openNode(t, "bob"), g), openNode(t, "cat")
	join(t, cat, g)
	must(bob.CreateChannel(ctx, "plans", s.ID()))
	receive(g, say(t, bob, "plans", "hello"))
	p := s.visit()
	p.channel("plans")
	p.write("for bob")

	must(g.LeaveChannel(ctx, "plans"))
	must(g.CreateChannel(ctx, "plans", cat.ID()))
	p.Until(`all(".sidebar .channels a").length === 3`)
	p.Sees(".composer", "no longer in this private channel")
	p.Sees(".composer", "for bob")
	p.Press(".channels a:not(.left)", "plans")
	p.Sees(".heading", "you and cat only")
	p.Until(`having(".composer textarea").value === ""`)
}

func TestANameCannotReorderWhoReads(t *testing.T) {
	pageTest(t)
	s, g := foundedEncrypted(t)
	bob := openNode(t, "bob\u202e")
	join(t, bob, g)
	must(g.CreateChannel(t.Context(), "plans", bob.ID()))
	p := s.visit()
	p.channel("plans")
	p.Sees(".heading", "you and bob only")
}

func TestWhoReadsIsPlainWhileTheNodeIsAway(t *testing.T) {
	pageTest(t)
	s, g := foundedEncrypted(t)
	must(g.CreateChannel(t.Context(), "plans"))
	p := s.visit()
	p.Sees(".channels a", "plans")
	s.stop()
	p.Sees(".banner", "does not answer")
	p.channel("plans")
	p.Sees(".heading", "Encrypted for you only")
}

func TestAClientsMessageNamesItsAccountAndItsHost(t *testing.T) {
	pageTest(t)
	s, g := foundedEncrypted(t)
	bob := openNode(t, "bob")
	bobs, admin := join(t, bob, g), edge.Admin{Node: bob}
	shop := must(admin.CreateAccount(t.Context(), "shop", nil))
	must(admin.Bind(t.Context(), "shop", "general"))
	must(bobs.Publish(t.Context(), node.Message{Payload: []byte("two loaves"), Client: chain.Encode(accounts.Post{Account: shop.Account, Device: shop.Device})}))
	p := s.visit()
	p.Sees(".heading", "Also read by the Quickring clients of shop")
	p.Sees(".message", "Its clients read and write here")
	p.Until(`having(".message", "two loaves").querySelector(".name").textContent === "shop (via bob)"`)
}
