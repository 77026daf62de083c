package node_test

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"idrelay/node"
)

// foundEncrypted starts a node and its encrypted group.
func (w *world) foundEncrypted(name string, options ...func(*node.Config)) *member {
	w.Helper()
	m := w.add(name, options...)
	var err error
	m.g, err = m.CreateEncrypted(w.Context(), "team")
	w.check(err)
	return m
}

// addBridge starts a node that joins by a bridge's ticket of m's.
func (m *member) addBridge(name string, options ...func(*node.Config)) *member {
	m.w.Helper()
	invite, err := m.g.Invite(m.w.Context(), node.InviteOptions{Bridge: true})
	m.w.check(err)
	bridge := m.w.add(name, options...).join(invite.Ticket)
	m.w.pass(time.Second) // for its reach note, so that tickets name it
	return bridge
}

// reads waits until a member's messages are these.
func (m *member) reads(texts ...string) {
	m.w.Helper()
	m.w.within(time.Minute, m.name+" reads all", func() bool { return m.g.MayRead() && len(m.texts()) >= len(texts) })
	same(m.w, m.name+"'s messages", m.texts(), texts...)
}

// holdsNone fails if any of some texts is in a file of the member's home.
func (m *member) holdsNone(texts ...string) {
	m.w.Helper()
	m.w.check(filepath.WalkDir(m.config.Home, func(path string, d fs.DirEntry, err error) error {
		if err != nil || !d.Type().IsRegular() {
			return err
		}
		data, err := os.ReadFile(path)
		for _, text := range texts {
			if bytes.Contains(data, []byte(text)) {
				m.w.Errorf("%s holds %q", path, text)
			}
		}
		return err
	}))
}

func TestTwoWhoAreNeverOnlineTogetherTalkThroughABlindBridge(t *testing.T) {
	simulate(t, func(w *world) {
		ann := w.foundEncrypted("ann")
		bridge := ann.addBridge("bridge")
		_, err := ann.g.Publish(w.Context(), node.Message{Channel: "surprise-party", Kind: "plan.secret", Payload: []byte("before bob came")})
		w.check(err)
		ticket := ann.ticket(1)
		w.converge(time.Minute, ann, bridge)
		ann.stop()

		bob := w.add("bob").join(ticket)
		heard := bob.follow(node.Query{})
		_, err = bob.g.Publish(w.Context(), node.Message{Payload: []byte("too soon")})
		w.refused(err, "waits for a reader")
		same(w, "what bob reads while he waits", textsOf(heard()))
		bob.stop()

		ann.start()
		ann.say("while bob was away")
		w.pass(10 * time.Second)
		w.converge(time.Minute, ann, bridge)
		ann.stop()

		bob.start()
		bob.reads("before bob came", "while bob was away")
		if got := bob.read(node.Query{Channel: "surprise-party"}); len(got) != 1 || got[0].Kind != "plan.secret" || !got[0].Expires.IsZero() {
			w.Fatalf("the channel holds %+v", got)
		}
		bob.say("an answer from bob")
		w.converge(time.Minute, bob, bridge)
		bob.verifies()
		bob.stop()

		ann.start()
		ann.reads("before bob came", "while bob was away", "an answer from bob")
		same(w, "what the bridge reads", bridge.texts())
		if _, err := bridge.g.Publish(w.Context(), node.Message{Payload: []byte("hello")}); !errors.Is(err, node.ErrNotAllowed) {
			w.Fatalf("a bridge's message: %v", err)
		}
		for _, m := range []*member{ann, bridge} {
			m.stop()
			m.holdsNone("surprise-party", "plan.secret", "before bob came", "an answer from bob")
		}
	})
}

func TestAMessageGetsItsCursorWhenItCanBeOpened(t *testing.T) {
	simulate(t, func(w *world) {
		ann := w.foundEncrypted("ann")
		bridge := ann.addBridge("rented server")
		texts := ann.burst("old", 100)
		ticket := ann.ticket(1)
		w.converge(time.Minute, ann, bridge)
		ann.stop()
		bob := w.add("bob").join(ticket)
		waitedAt := bob.g.Cursor()
		heard := bob.follow(node.Query{After: waitedAt})
		ann.start()
		bob.reads(texts...)
		same(w, "what a follower heard", textsOf(heard()), texts...)
		all := bob.read(node.Query{})
		if !slices.EqualFunc(all, heard(), func(a, b node.Entry) bool { return a.Cursor == b.Cursor && !b.Restored }) || all[0].Cursor <= waitedAt {
			w.Fatal("a follower and a later reader got different cursors")
		}
		for range 2 { // the second time from an index that was made again
			same(w, "the last", textsOf(bob.read(node.Query{Last: 2})), texts[98:]...)
			same(w, "after a cursor", textsOf(bob.read(node.Query{After: all[96].Cursor, Channel: "general"})), texts[97:]...)
			same(w, "in the common order", textsOf(bob.read(node.Query{After: all[96].Cursor, Order: node.CommonOrder})), texts[97:]...)
			if found, err := bob.g.Find(all[5].ID.String()); err != nil || found.Cursor != all[5].Cursor || string(found.Payload) != texts[5] {
				w.Fatalf("found %+v, %v", found, err)
			}
			bob.stop()
			w.check(os.RemoveAll(filepath.Join(bob.config.Home, "store", "index")))
			bob.start()
		}
	})
}

func TestARemovalChangesTheKey(t *testing.T) {
	simulate(t, func(w *world) {
		ann := w.foundEncrypted("ann")
		ticket := ann.ticket(3)
		bob, eve := w.add("bob").join(ticket), w.add("eve").join(ticket)
		ann.say("for all")
		eve.reads("for all")
		w.check(ann.g.Remove(w.Context(), eve.ID()))
		ann.say("without eve")
		bob.reads("for all", "without eve")
		bob.say("still without")
		ann.reads("for all", "without eve", "still without")
		if keys := ann.read(node.Query{Kind: "group.key"}); len(keys) != 2 {
			w.Fatalf("%d keys, want one before the removal and one after", len(keys))
		}
		w.within(time.Minute, "eve is told", func() bool { return !eve.g.IsMember() })
		same(w, "what eve reads", eve.texts(), "for all")
	})
}
