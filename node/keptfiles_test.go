package node_test

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"os"
	"slices"
	"testing"
	"time"

	"idrelay/eventstore/blob"
	"idrelay/node"
)

func keeping(bytes int64) func(*node.Config) { return func(c *node.Config) { c.KeepFiles = bytes } }

// keeps waits until just these of some files are whole on the member's disk.
func (m *member) keeps(all []node.ID, want ...node.ID) {
	m.w.Helper()
	var here []node.ID
	m.w.within(time.Minute, m.name+" keeps the files", func() bool {
		here = nil
		for _, id := range all {
			if _, err := os.Stat(m.blobPath(id)); err == nil {
				here = append(here, id)
			}
		}
		return slices.Equal(here, want)
	})
}

func (m *member) tallies(files, missing, leftOut int) {
	m.w.Helper()
	m.w.pass(time.Second)
	if k := m.Status().KeptFiles; k.Files != files || k.Missing != missing || k.LeftOut != leftOut || k.Bytes > k.Limit {
		m.w.Fatalf("%s keeps %+v", m.name, *k)
	}
}

func TestKeptFilesAreTheNewestThatFit(t *testing.T) {
	simulate(t, func(w *world) {
		ann := w.found("ann")
		var ids []node.ID
		send := func(size int) {
			ids = append(ids, ann.sendFile(noise(size+len(ids)), node.Message{}))
			w.pass(time.Second)
		}
		for range 3 {
			send(400 << 10)
		}
		keeper := w.add("keeper", keeping(1<<20)).join(ann.ticket(1))
		keeper.keeps(ids, ids[1], ids[2])
		keeper.tallies(2, 0, 1)

		send(2 << 20)
		send(400 << 10)
		keeper.keeps(ids, ids[2], ids[4])

		// One that nobody has pushes nothing out.
		ann.mention(node.ID{1}, 900<<10)
		keeper.tallies(2, 1, 3)

		// One that is asked for is the node's own from then on.
		keeper.fetches(ids[2], noise(400<<10+2))
		keeper.keeps(ids, ids[1], ids[2], ids[4])

		w.check(os.Remove(keeper.blobPath(ids[4])))
		keeper.verifies()
		keeper.keeps(ids, ids[1], ids[2], ids[4])

		ann.stop()
		for _, restart := range []struct {
			limit int64
			want  []node.ID
		}{{0, []node.ID{ids[1], ids[2], ids[4]}}, {500 << 10, []node.ID{ids[2], ids[4]}}, {node.KeepNoFiles, ids[2:3]}, {0, ids[2:3]}} {
			keeper.stop()
			keeper.config.KeepFiles = restart.limit
			keeper.start()
			w.pass(time.Second)
			keeper.keeps(ids, restart.want...)
			keeper.verifies()
		}
		if keeper.Status().KeptFiles != nil {
			w.Fatal("off was not remembered")
		}
	})
}

func TestOneLimitHoldsForAllGroupsAndExpiredFilesMakeRoom(t *testing.T) {
	simulate(t, func(w *world) {
		ann := w.found("ann")
		keeper := w.add("keeper", keeping(1<<20)).join(ann.ticket(1))
		old := ann.sendFile(noise(600<<10), node.Message{})
		keeper.keeps([]node.ID{old}, old)

		bob := w.add("bob")
		var err error
		bob.g, err = bob.Create(w.Context(), "other")
		w.check(err)
		_, err = keeper.Join(w.Context(), bob.ticket(1), nil)
		w.check(err)
		w.pass(time.Second)
		bob.sendFile(noise(700<<10), node.Message{Expires: time.Now().Add(10 * time.Second)})
		keeper.keeps([]node.ID{old})
		keeper.tallies(1, 0, 1)

		w.pass(20 * time.Minute)
		keeper.keeps([]node.ID{old}, old)
		keeper.tallies(1, 0, 0)
	})
}

func TestAnEncryptedFileResumesFromABridgeThatCannotReadIt(t *testing.T) {
	simulate(t, func(w *world) {
		ann := w.foundEncrypted("ann")
		bridge := ann.addBridge("bridge", keeping(20<<20))
		bob := w.add("bob").join(ann.ticket(1))
		w.within(time.Minute, "bob is welcomed", bob.g.MayRead)
		bob.stop()
		contents := map[node.ID][]byte{}
		var ids []node.ID
		for _, size := range []int{0, 1, 64 << 10, blob.PieceSize, 3<<20 + 17} {
			content := bytes.Repeat([]byte("the secret recipe "), size/18+1)[:size]
			ids = append(ids, ann.sendFile(content, node.Message{Payload: []byte("recipe.txt")}))
			contents[ids[len(ids)-1]] = content
		}
		bridge.keeps(ids, ids...)
		ann.stop()

		bob.start()
		w.converge(time.Minute, bob, bridge)
		big := ids[4]
		ctx, cancel := context.WithCancel(w.Context())
		w.net.Degrade(20*time.Millisecond, 0)
		_, err := bob.g.Fetch(ctx, big.String(), func(uint64, uint64) { cancel() })
		w.refused(err, "cancel")
		var first, last, total uint64
		file, err := bob.g.Fetch(w.Context(), big.String(), func(done, of uint64) { first, last, total = cmp.Or(first, done), done, of })
		if size := uint64(len(contents[big])); err != nil || first <= blob.PieceSize || last != size || total != size || file.Size != size {
			w.Fatalf("%+v, with progress from %d to %d of %d: %v", file, first, last, total, err)
		}
		for _, e := range bob.read(node.Query{}) {
			if bob.fetches(e.Files[0].Blob, contents[e.Files[0].Blob]); e.Files[0].Size != uint64(len(contents[e.Files[0].Blob])) {
				w.Fatalf("listed as %+v", e.Files[0])
			}
		}

		// Another message that names the file, with a wrong key, spoils nothing.
		for range 4 {
			bob.mention(big, 5)
		}
		bob.fetches(big, contents[big])

		_, err = bridge.g.Fetch(w.Context(), big.String(), nil)
		w.refused(err, "bridge")
		_, err = bridge.g.CopyFile(io.Discard, big)
		w.refused(err, "bridge")
		for _, m := range []*member{bob, bridge} {
			_, err = m.Compact(w.Context())
			w.check(err)
			m.keeps(ids, ids...)
			m.verifies()
			m.stop()
			m.holdsNone("secret recipe", "recipe.txt", node.FileKind)
		}
	})
}
