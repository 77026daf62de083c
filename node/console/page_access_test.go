package console

import "testing"

func TestStaleThingsLookStale(t *testing.T) {
	pageTest(t)
	s, g := founded(t)
	join(t, openNode(t, "bob"), g)
	p := s.visit()
	for _, silence := range []func() func(){s.freeze, func() func() { s.stop(); return s.start }} {
		p.view("Members")
		p.Sees(".heading", "online")
		resume := silence()
		p.Sees(".heading", "as last known")
		p.Sees(".banner", "does not answer")
		p.Until(`!/Running|Direct/.test(document.body.textContent)`)
		p.view("Node")
		p.Sees(".notice", "what it said last")
		p.Lacks(".notice", "No warnings")
		p.audit()
		resume()
		p.Lacks(".banner", "does not answer")
		p.Sees(".checks", "as of")
		p.Until(`!(having(".check.bad") && having(".notice", "No warnings"))`)
	}
}

func TestEightTabsAllWork(t *testing.T) {
	pageTest(t)
	s, g := founded(t)
	tabs := []tab{s.visit()}
	for len(tabs) < 8 {
		tabs = append(tabs, tabs[0].anotherTab())
	}
	tabs[7].write("hello\r")
	for _, p := range tabs {
		p.Sees(".message:not(.pending)", "hello")
	}
	if got := texts(t, g, "general"); len(got) != 1 {
		t.Errorf("sent %q", got)
	}
}

func TestABrowserIsSignedOutFromAnother(t *testing.T) {
	pageTest(t)
	s, _ := founded(t)
	address, lost := s.handler.URL(), s.visit()
	lost.write("a secret draft")
	p := s.visit()
	p.view("Node")
	p.Until(`all(".browsers li").length === 2`)
	p.Press(".browsers li:not(:has(.badge)) button", "Sign out")
	p.confirm("Sign out")
	p.Until(`all(".browsers li").length === 1`)

	lost.Sees("h1", "not signed in")
	lost.Until(`localStorage.length === 0`)
	lost.audit()
	lost.Visit(address)
	lost.Sees("h1", "not signed in")
	lost.Visit(s.handler.URL())
	lost.Sees(".composer textarea", "")

	// An old bookmark works in a browser that is signed in.
	p.Visit(address)
	p.Sees(".composer textarea", "")
}

func TestARefusalIsInPlainWords(t *testing.T) {
	pageTest(t)
	s, _ := founded(t)
	p := s.visit()
	p.view("Members")
	p.Press("main button", "Invite")
	p.Sees("dialog input", "")
	p.Eval(`Object.assign(having("dialog input"), { max: "", value: "1e30" })`)
	p.confirm("Make a ticket")
	p.Sees("dialog [role=alert]", "uses")
	p.Until(`!/json|unmarshal|Go struct/i.test(having("dialog [role=alert]").textContent)`)
}
