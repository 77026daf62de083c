package node_test

import (
	"bytes"
	"fmt"
	"net/netip"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"idrelay/node"
)

// A meddler does something each time that the backup has grown by 64 KiB.
type meddler struct {
	bytes.Buffer
	next   int
	meddle func()
}

func (m *meddler) Write(p []byte) (int, error) {
	if m.Len() >= m.next {
		m.next = m.Len() + 64<<10
		m.meddle()
	}
	return m.Buffer.Write(p)
}

func TestABackupIsWholeWhileTheNodeWritesAndCompacts(t *testing.T) {
	simulate(t, func(w *world) {
		line := w.line("far", "bridge", "saved")
		far, bridge, saved := line[0], line[1], line[2]
		saved.gets(time.Minute, far.say("over the bridge"))
		w.check(far.g.SetChannel(w.Context(), node.Channel{Name: "chatter", Mode: node.Live}))
		w.converge(time.Minute, line...)
		_, err := saved.g.Publish(w.Context(), node.Message{Channel: "chatter", Payload: []byte("in an audit blob")})
		w.check(err)
		w.pass(5 * time.Second)
		saved.burst("durable ", 3000)
		content := noise(700 << 10)
		file := saved.sendFile(content, node.Message{})
		saved.sayFor("gone before the backup", time.Second)
		saved.sayFor("stays for a day", 24*time.Hour)
		for i := range 8 {
			saved.sayFor(fmt.Sprint("brief ", i), time.Duration(3+i)*time.Second)
			saved.sendFile(noise(300<<10+i), node.Message{Expires: time.Now().Add(time.Duration(3+i) * time.Second)})
		}
		w.check(saved.g.Notes("app").Put(node.Note{Key: []byte("empty"), Value: []byte{}}, node.Note{Key: []byte("large"), Value: content[:400<<10]}))
		w.pass(2 * time.Second)
		before := saved.read(node.Query{})

		backup := &meddler{meddle: func() {
			saved.sayFor("meanwhile", 2*time.Second)
			w.pass(time.Second)
			saved.compact()
		}}
		size, err := saved.Backup(w.Context(), backup)
		w.check(err)
		if size != uint64(backup.Len()) || bytes.Contains(backup.Bytes(), []byte("gone before the backup")) {
			w.Fatalf("it reports %d bytes of %d, or holds an expired text", size, backup.Len())
		}
		want := saved.ID()
		saved.stop()

		// It comes back elsewhere and accepts no connection, so it must remember whom to dial.
		w.isolate(far, bridge)
		saved.moveTo(netip.MustParseAddr("10.9.9.9"))
		saved.config.Home, saved.config.Name, saved.config.NoListen = filepath.Join(w.dir, "restored"), "", true
		id, err := node.Restore(w.Context(), saved.config.Home, backup)
		w.check(err)
		saved.start()
		if id != want || saved.ID() != want || saved.Name() != "saved" {
			w.Fatalf("it is %s, named %s", saved.ID(), saved.Name())
		}
		saved.verifies()
		saved.fetches(file, content)
		after := saved.read(node.Query{})
		for i, e := range before {
			if got := after[i]; got.ID != e.ID || got.Cursor != e.Cursor || len(got.Hops()) != len(e.Hops()) {
				w.Fatalf("%+v came back as %+v", e, got)
			}
		}
		notes, err := saved.g.Notes("app").Scan(nil, nil, 10)
		w.check(err)
		if len(before[0].Hops()) != 1 || !slices.Contains(saved.texts(), "stays for a day") || !slices.Contains(saved.texts(), "in an audit blob") ||
			len(notes) != 2 || !bytes.Equal(notes[1].Value, content[:400<<10]) {
			w.Fatal("a hop record, an unexpired text, a live one or a note is missing")
		}
		w.route(nil)
		w.converge(time.Minute, line...)
	})
}
