package console

import (
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"idrelay/node"
	"idrelay/node/internal/browser"
)

func TestWhatIsUnreadOutlastsReloadsAndTurns(t *testing.T) {
	pageTest(t)
	s, home := founded(t)
	work, bob := must(s.Create(t.Context(), "work")), openNode(t, "bob")
	bobsHome, bobsWork := join(t, bob, home), join(t, bob, work)
	for _, channel := range []string{"one", "two", "three"} {
		receive(home, publish(t, bobsHome, channel, 1000))
	}
	receive(work, publish(t, bobsWork, "plans", 5))

	p := s.visit()
	p.turnTo(home)
	p.Until(`document.title.startsWith("(3005) ") && all("main .channels .counter").length === 3`)
	p.Sees(".sidebar header .counter", "5 unread in other groups")
	p.channel("two")
	p.inSight(".first-new", "New")
	p.inSight(".message.new", "two 0;")
	p.audit()
	p.Until(`/^\(29\d\d\) /.test(document.title)`)

	p.Reload()
	p.inSight(".message", "two 0;")
	p.Until(`/^\(29\d\d\) /.test(document.title)`)
	p.Press(".jump button", "Latest")
	p.inSight(".message", "two 999;")
	p.Until(`document.title.startsWith("(2005) ")`)
	p.turnTo(work)
	p.Sees(".channels a", "plans5 unread")
	p.Sees(".sidebar header .counter", "2000 unread in other groups")
}

func TestTheStartIsAJumpAwayAndBackKeepsThePlace(t *testing.T) {
	pageTest(t)
	s, g := founded(t)
	publish(t, g, "long", 700)
	p := s.visit()
	p.channel("long")
	p.inSight(".message", "long 699;")
	p.Until(`all(".message:not(.continues)").filter((e) => e.getBoundingClientRect().top > 100).length > 0`) // the run's author is in sight
	p.Fill(".messages", "", browser.KeyHome)
	p.inSight(".start", "This is the start")

	// Scrolling slides a window of a bounded size.
	p.Until(`having(".message", "long 350;") || ((all(".messages")[0].scrollTop += 900), false)`)
	p.Eval(`having(".message", "long 350;").scrollIntoView({ block: "center" })`)
	p.Until(`all(".message").length <= 200 && Object.keys(localStorage).some((key) => key.includes(" spot "))`)
	p.inSight(".message", "long 350;")
	p.channel("general")
	p.Back()
	p.inSight(".message", "long 350;")
	p.view("Members")
	p.Sees(".members", "ann")
	p.Back()
	p.inSight(".message", "long 350;")
	p.Press(".jump button", "Start")
	p.inSight(".message", "long 0;")
}

func TestWhatArrivesLateIsInTheCommonOrderAndMarked(t *testing.T) {
	pageTest(t)
	s, g := founded(t)
	var apart atomic.Bool
	config := node.Config{Home: t.TempDir(), Name: "bob", NoListen: true, Allow: func(node.MemberID) bool { return !apart.Load() }}
	bob := must(node.Open(config))
	t.Cleanup(func() { _ = bob.Close() })
	join(t, bob, g)
	check(bob.Close())
	apart.Store(true)
	bob = must(node.Open(config))
	say(t, bob.Groups()[0], "", "from the train")
	check(bob.Close())

	p := s.visit()
	for _, text := range []string{"first", "second", "third"} {
		p.write(text + "\r")
		p.Sees(".message.undelivered", text)
	}
	p.Sees(".message .route", "only here so far")
	apart.Store(false)
	bob = must(node.Open(config))
	p.Sees(".message.new", "from the train")
	p.Until(`all(".message").at(-1).textContent.includes("third") && all(".message.new").length === 1`)
	p.Lacks(".message.undelivered", "")
}

func TestWhatHasExpiredIsGone(t *testing.T) {
	pageTest(t)
	s, g := founded(t)
	bob := join(t, openNode(t, "bob"), g)
	check(g.SetChannel(t.Context(), node.Channel{Name: "general", Mode: node.Live, KeepMs: 3000}))
	await(bob, func() bool { return bob.Channel("general").Mode == node.Live })
	p := s.visit()
	p.Sees(".heading", "kept for 3 seconds")
	p.view("Live")
	p.Sees(".empty", "Nothing is live")
	session := must(bob.OpenSession(t.Context(), node.SessionOptions{}))
	check(session.Write([]byte("typed")))
	p.Sees(".session .frame", "typed")
	receive(g, say(t, bob, "general", "fleeting"))
	receive(g, must(bob.Publish(t.Context(), node.Message{Channel: "other", Expires: time.Now().Add(2 * time.Second)})).ID)
	p.Sees(".session", "frames have expired")
	p.Until(`!/fleeting|typed/.test(document.body.textContent) && !document.title.startsWith("(")`)
	p.view("Chat")
	p.Sees(".empty", "No messages yet")
}

func TestAQuietSessionHasItsCard(t *testing.T) {
	pageTest(t)
	s, g := founded(t)
	session := must(join(t, openNode(t, "bob"), g).OpenSession(t.Context(), node.SessionOptions{Channel: "notes"}))
	receive(g, session.ID())
	p := s.visit()
	p.view("Live")
	p.Sees(".session", "bob in #notes")
	for _, short := range []string{"ab", "cd"} {
		check(session.Write([]byte(short)))
	}
	p.Until(`all(".frames li").length === 2`)
}

func TestTextKeepsItsDirectionAndItsLinks(t *testing.T) {
	pageTest(t)
	s, g := founded(t)
	say(t, g, "", "hello\nשלום")
	say(t, g, "", "see (http://127.0.0.1:9/a_(b)), javascript:alert(1) and http://bank.example@127.0.0.1:9/")
	p := s.visit()
	p.Sees(".message a", "a_(b)")
	if got := p.Eval(`all(".message a").map((a) => [a.href, a.rel])`); got != "http://127.0.0.1:9/a_(b),noopener noreferrer" {
		t.Errorf("links: %s", got)
	}
	p.Until(`((text, range = new Range()) => {
		range.selectNodeContents(text.firstChild); range.setStart(text.firstChild, 6);
		return text.getBoundingClientRect().right - [...range.getClientRects()].at(-1).right < 2;
	})(having(".text", "hello"))`)
}

func TestANotificationComesOnlyForWhatIsNotInSight(t *testing.T) {
	pageTest(t)
	s, g := founded(t)
	bob := join(t, openNode(t, "bob"), g)
	p := s.visit()
	p.profile.Allow(s.root, "notifications")
	p.Reload()
	p.Eval(`window.shown = []; window.Notification = class { static permission = "granted"; constructor(title, { body }) { shown.push(Object.assign(this, { text: title + ": " + body })) } close() {} }`)
	p.Until(`(await navigator.locks.query()).held.length > 0`)
	say(t, bob, "general", "here")
	p.Sees(".message", "here")
	say(t, bob, "other", "there")
	p.Until(`shown.map((n) => n.text).join() === "bob · #other · home: there"`)
	p.Eval(`shown[0].onclick()`)
	p.Sees(".message", "there")
}

func TestANarrowScreenShowsNamesAndTheCurrentChannel(t *testing.T) {
	pageTest(t)
	s, g := founded(t)
	for _, name := range []string{"the first long name of a device", "the second long name of a device", "WWWWWWWWWWWWWWWW"} {
		n := openNode(t, name)
		join(t, n, g)
		check(n.Close())
	}
	for _, channel := range strings.Fields("apples bananas cherries dates elderberries figs grapes zucchini") {
		say(t, g, channel, "hello")
	}
	p := s.visit()
	p.Resize(360, 700)
	p.Eval(`location.hash += "&channel=zucchini"; location.hash = location.hash.replace("channel=general", "")`)
	p.inSight("main .channels [aria-current]", "zucchini")
	p.audit()
	p.view("Members")
	p.Until(`having(".members .name", "the first").offsetWidth > 150`)
	p.audit()
	p.view("Map")
	p.Until(`all(".member.offline .label").length === 3 && all(".member.offline .label").map((e) => e.getBoundingClientRect()).sort((a, b) => a.x - b.x).every((r, i, rs) => !i || rs[i - 1].right <= r.left)`)
	p.audit()
	p.Resize(700, 360)
	p.Press(".member.offline", "")
	p.Until(`having(".details").getBoundingClientRect().bottom <= having(".tabs").getBoundingClientRect().top + 1 && having(".details").offsetHeight > 100`)
	p.audit()
}
