package node_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"idrelay/node"
)

// unread waits until just these conversations have unread messages.
func (m *member) unread(want map[string]int) {
	m.w.Helper()
	m.w.within(time.Minute, fmt.Sprint(m.name, " has unread ", want), func() bool {
		list, err := m.g.Conversations(m.w.Context(), false)
		m.w.check(err)
		got := map[string]int{}
		for _, c := range list {
			if c.Unread > 0 {
				got[c.Name] = c.Unread
			}
		}
		return maps.Equal(got, want)
	})
}

func TestWhatIsUnreadOutlivesARestart(t *testing.T) {
	simulate(t, func(w *world) {
		ann := w.found("ann")
		ann.say("before bo came")
		bo := w.add("bo").join(ann.ticket(1))
		w.converge(time.Minute, ann, bo)
		bo.say("his own")
		first, _, gone := ann.say("one"), ann.say("two"), ann.say("three")
		ann.sayOn("ops", "four")
		_, err := ann.g.Edit(w.Context(), first, []byte("one!"))
		w.check(err)
		w.check(ann.g.Delete(w.Context(), gone))
		w.converge(time.Minute, ann, bo)
		bo.unread(map[string]int{"general": 2, "ops": 1})
		w.check(bo.g.MarkRead(w.Context(), "general", bo.read(node.Query{Unread: true})[0].Cursor))
		bo.stop()
		bo.start()
		bo.finds(node.Query{Unread: true}, "general: two", "ops: four")
		w.check(bo.g.MarkRead(w.Context(), "", 0))
		bo.unread(map[string]int{})

		w.check(ann.g.SetChannel(w.Context(), node.Channel{Name: "ops", Mode: node.Live}))
		ann.mustPost(node.Message{Channel: "ops"}, "a frame")
		bo.unread(map[string]int{"ops": 1})
		w.check(bo.g.MarkRead(w.Context(), "ops", 0))
		bo.finds(node.Query{Unread: true})
	})
}

func TestAPersonsDevicesAgreeOnWhatIsUnread(t *testing.T) {
	simulate(t, func(w *world) {
		ann := w.foundEncrypted("ann")
		ticket := ann.ticket(2)
		bo, cy := w.add("bo").join(ticket), w.add("cy").join(ticket)
		w.within(time.Minute, "both are welcomed", func() bool { return bo.g.MayRead() && cy.g.MayRead() })
		w.converge(time.Minute, ann, bo, cy)
		ann.makeChannel("plans", bo)
		ann.say("read before the phone came")
		ann.sayOn("plans", "hush")
		bo.unread(map[string]int{"general": 1, "plans": 1})
		w.check(bo.g.MarkRead(w.Context(), "general", 0))
		phone := bo.linkDevice("phone")
		phone.finds(node.Query{}, "general: read before the phone came", "plans: hush")
		phone.unread(map[string]int{"plans": 1})

		// A message that comes late is unread, though later ones have been read.
		w.converge(time.Minute, ann, bo, cy, phone)
		w.shape([][2]*member{{ann, bo}, {bo, phone}}, ann, bo, cy, phone)
		cy.say("early")
		ann.say("late")
		phone.unread(map[string]int{"general": 1, "plans": 1})
		w.check(phone.g.MarkRead(w.Context(), "", 0))
		w.shape([][2]*member{{ann, bo}, {bo, phone}, {cy, ann}}, ann, bo, cy, phone)
		bo.finds(node.Query{Unread: true}, "general: early")
		phone.finds(node.Query{Unread: true}, "general: early")
		w.converge(time.Minute, ann, bo, cy, phone)
		if len(ann.read(node.Query{Kind: "group.read"})) > 0 || ann.g.Status().Unopened > 0 {
			t.Error("the founder is shown what bo has read, or waits to be")
		}
	})
}

func TestAFloodOfChannelsIsBoundedAndShown(t *testing.T) {
	simulate(t, func(w *world) {
		ann := w.found("ann")
		bo := w.add("bo").join(ann.ticket(1))
		w.converge(time.Minute, ann, bo)
		for i := range 4100 {
			_, err := ann.g.Submit(w.Context(), node.Message{Channel: fmt.Sprint("c", i)})
			w.check(err)
		}
		ann.say("last")
		w.converge(time.Minute, ann, bo)
		warned := func() bool {
			bo.read(node.Query{Unread: true, Last: 1})
			return slices.ContainsFunc(bo.Status().Warnings, func(text string) bool { return strings.Contains(text, "4096 channels") })
		}
		if !warned() {
			t.Errorf("no warning in %q", bo.Status().Warnings)
		}
		w.check(bo.g.MarkRead(w.Context(), "", 0))
		ann.sayOn("fresh", "counted")
		bo.unread(map[string]int{"fresh": 1})
		if warned() {
			t.Error("the warning outlives its cause")
		}
	})
}

func TestWritingToManyChannelsDoesNotStopTheCount(t *testing.T) {
	simulate(t, func(w *world) {
		ann := w.found("ann")
		bot := w.add("bot").join(ann.ticket(1))
		for i := range 4100 {
			_, err := bot.g.Submit(w.Context(), node.Message{Channel: fmt.Sprint("c", i)})
			w.check(err)
		}
		bot.sayOn("c0", "done")
		w.converge(time.Minute, ann, bot)
		ann.say("counted")
		bot.unread(map[string]int{"general": 1})
	})
}

func TestSeeingAMessageCoversOnlyItsAuthorsEarlierOnesThere(t *testing.T) {
	simulate(t, func(w *world) {
		ann := w.foundEncrypted("ann")
		ticket := ann.ticket(2)
		bo, cy := w.add("bo").join(ticket), w.add("cy").join(ticket)
		w.within(time.Minute, "both are welcomed", func() bool { return bo.g.MayRead() && cy.g.MayRead() })
		w.check(ann.g.SetChannel(w.Context(), node.Channel{Name: "live", Mode: node.Live}))
		phone := bo.linkDevice("phone")
		w.converge(time.Minute, ann, bo, cy, phone)
		bo.gets(time.Minute, cy.say("another's"))
		ann.sayOn("ops", "elsewhere")
		_, seen, _ := ann.say("one"), ann.say("two"), ann.say("three")
		ann.mustPost(node.Message{Channel: "live"}, "first frame")
		ann.mustPost(node.Message{Channel: "live"}, "second frame")
		bo.unread(map[string]int{"general": 4, "ops": 1, "live": 2})

		entries, err := bo.g.At(bo.entry(seen).Cursor, bo.read(node.Query{Channel: "live"})[0].Cursor)
		w.check(err)
		stray := node.Entry{Cursor: bo.read(node.Query{Channel: "ops"})[0].Cursor}
		w.check(bo.g.MarkSeen(w.Context(), append(entries, stray, node.Entry{})...))
		bo.stop()
		bo.start()
		for _, device := range []*member{bo, phone} {
			device.unread(map[string]int{"general": 2, "ops": 1, "live": 1})
			device.finds(node.Query{Unread: true, Order: node.CommonOrder}, "general: another's", "ops: elsewhere", "general: three", "live: second frame")
		}
	})
}

func TestAnExpiredMessageIsNeverUnread(t *testing.T) {
	simulate(t, func(w *world) {
		var ahead atomic.Int64 // so that no compaction comes between
		ann := w.found("ann")
		bo := w.add("bo", func(c *node.Config) { c.Now = func() time.Time { return time.Now().Add(time.Duration(ahead.Load())) } }).join(ann.ticket(1))
		w.check(ann.g.SetChannel(w.Context(), node.Channel{Name: "live", Mode: node.Live, KeepMs: time.Hour.Milliseconds()}))
		w.converge(time.Minute, ann, bo)
		ann.mustPost(node.Message{Expires: time.Now().Add(time.Hour)}, "brief")
		ann.mustPost(node.Message{Channel: "live"}, "a frame")
		ann.say("lasting")
		bo.unread(map[string]int{"general": 2, "live": 1})
		ahead.Store(int64(2 * time.Hour))
		same(w, "unread", textsOf(bo.read(node.Query{Unread: true})), "lasting")
		bo.unread(map[string]int{"general": 1})
	})
}
