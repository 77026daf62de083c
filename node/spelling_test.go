package node_test

import (
	"testing"
	"time"

	"idrelay/node"
)

const composed, decomposed = "caf\u00e9", "cafe\u0301"

func (m *member) sayOn(channel, text string) node.Entry {
	m.w.Helper()
	receipt, err := m.g.Publish(m.w.Context(), node.Message{Channel: channel, Payload: []byte(text)})
	m.w.check(err)
	return m.gets(time.Minute, receipt.ID)
}

func TestAChannelKeepsTheSpellingThatItsGroupKnows(t *testing.T) {
	simulate(t, func(w *world) {
		team := w.team("a", "b")
		a, b := team[0], team[1]
		b.gets(time.Minute, a.sayOn(decomposed, "one").ID)
		b.sayOn(composed, "two")
		updates := b.g.Watch(w.Context(), composed)
		s, err := a.g.OpenSession(w.Context(), node.SessionOptions{Channel: composed})
		w.check(err)
		_, err = s.Close()
		w.check(err)
		for u, err := range updates {
			if w.check(err); u.Type == node.UpdateClosed {
				break
			}
		}
		w.check(a.g.SetChannel(w.Context(), node.Channel{Name: composed, Mode: node.Live}))
		w.converge(time.Minute, a, b)
		for _, name := range []string{composed, decomposed, composed + "\r"} {
			same(w, name, textsOf(a.read(node.Query{Channel: name})), "one", "two")
		}
		for _, e := range a.read(node.Query{Channel: composed, All: true}) {
			same(w, e.Kind, []string{e.Channel}, decomposed)
		}
		same(w, "channels", b.g.Channels()[1:], node.Channel{Name: decomposed, Mode: node.Live, KeepMs: node.DefaultKeep.Milliseconds()})
	})
}

func TestSettingsUnderTwoSpellingsAreOne(t *testing.T) {
	simulate(t, func(w *world) {
		team := w.team("a", "b")
		a, b := team[0], team[1]
		w.check(a.g.Promote(w.Context(), b.ID()))
		w.converge(time.Minute, a, b)
		w.isolate(a, b)
		hour := time.Hour.Milliseconds()
		w.check(a.g.SetChannel(w.Context(), node.Channel{Name: composed, Mode: node.Live, KeepMs: hour}))
		w.check(b.g.SetChannel(w.Context(), node.Channel{Name: decomposed, Mode: node.Live, KeepMs: 2 * hour}))
		a.sayOn(composed, "one")
		b.sayOn(decomposed, "two")
		w.shape(nil, a, b)
		w.converge(time.Minute, a, b)
		for _, m := range team {
			same(w, m.name, m.g.Channels()[1:], node.Channel{Name: decomposed, Mode: node.Live, KeepMs: hour})
			w.within(time.Minute, "both messages", func() bool { return len(m.read(node.Query{Channel: composed})) == 2 })
		}
		w.check(b.g.SetChannel(w.Context(), node.Channel{Name: decomposed, Mode: node.Durable}))
		same(w, "after a change", []node.Mode{b.g.Channel(composed).Mode}, node.Durable)
	})
}

func TestGroupsAndMembersAreFoundInEitherForm(t *testing.T) {
	simulate(t, func(w *world) {
		a := w.found("a")
		g, err := a.Create(w.Context(), decomposed)
		w.check(err)
		found, err := a.Group(composed)
		w.check(err)
		same(w, "group", []node.ID{found.ID()}, g.ID())
		_, err = a.Create(w.Context(), composed)
		w.refused(err, "already in a group")

		ticket := a.ticket(2)
		b := w.add("b", func(c *node.Config) { c.Name = decomposed }).join(ticket)
		m, err := a.g.Member("CAF\u00c9")
		w.check(err)
		same(w, "member", []node.MemberID{m.ID}, b.ID())
		c := w.add("c", func(c *node.Config) { c.Name = composed }).join(ticket)
		w.converge(time.Minute, a, b, c)
		_, err = a.g.Member(composed)
		w.refused(err, "ambiguous", b.ID().String(), c.ID().String())
	})
}

func TestAFormerNameCannotBeTakenUnmarked(t *testing.T) {
	simulate(t, func(w *world) {
		team := w.team("ana", "bob")
		a, b := team[0], team[1]
		marked := func(name string, m *member) string { return name + " …" + m.ID().String()[46:] }
		rename := func(m *member, name string) {
			m.stop()
			m.config.Name = name
			m.start()
			w.within(time.Minute, "the rename", func() bool { _, err := m.g.Member(name); return err == nil })
			w.converge(time.Minute, a, b)
		}
		first := a.sayOn("", "first")
		same(w, "at first", []string{a.g.Byline(first)}, "ana")
		rename(a, "anna")
		same(w, "renamed", []string{a.g.Byline(first)}, "ana (now anna)")
		rename(b, "ana")
		forged := b.sayOn("", "forged")
		rename(b, "bob")
		same(w, "both", []string{a.g.Byline(first), a.g.Byline(forged)}, marked("ana", a)+" (now anna)", marked("ana", b)+" (now bob)")
		same(w, "present names that are marked", []int{len(a.g.Labels())}, 0)
	})
}
