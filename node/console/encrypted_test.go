package console

import (
	"testing"

	"idrelay/node"
)

func TestABridgeAndSomeoneWhoWaitsAreToldWhyTheySeeNothing(t *testing.T) {
	ctx := t.Context()
	ann, bridge, bob := serve(t, openNode(t, "ann", true)), serve(t, openNode(t, "box", false)), serve(t, openNode(t, "bob", false))
	p := openTab(t, ann.handler.URL())
	p.press(".option", "Create a group")
	p.sees("dialog select", "Encrypted")
	p.eval(`all("dialog select")[0].value = "encrypted"`)
	p.fill("dialog input", "", "home\r")
	p.sees(".heading", "encrypted")
	home := must(ann.Group("home"))
	publish(t, home, "general", 1)
	must(bridge.Join(ctx, must(home.Invite(ctx, node.InviteOptions{Bridge: true})).Ticket, nil))

	// A ticket from before a removal takes an approval.
	ticket := must(home.Invite(ctx, node.InviteOptions{})).Ticket
	eve := openNode(t, "eve", false)
	must(eve.Join(ctx, must(home.Invite(ctx, node.InviteOptions{})).Ticket, nil))
	if err := home.Remove(ctx, eve.ID()); err != nil {
		t.Fatal(err)
	}
	must(bob.Join(ctx, ticket, nil))

	p.visit(bridge.handler.URL())
	p.sees(".empty", "This node is a bridge")
	p.until(`!all(".composer, .message, .channels").length`)
	p.visit(bob.handler.URL())
	p.sees(".empty", "waits for approval")

	p.visit(ann.handler.URL())
	p.press(".tabs a", "Members")
	p.sees(".members .badge", "bridge")
	p.press(".members button", "Approve")
	p.press("dialog .primary", "Approve")
	p.until(`!having(".members .badge", "waiting") && !all("dialog[open]").length`)
	if faults := p.eval("faults"); faults != "" {
		t.Error(faults)
	}
	p.visit(bob.handler.URL())
	p.sees(".message", "general 0")
}
