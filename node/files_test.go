package node_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"lukechampine.com/blake3"

	"idrelay/chain"
	"idrelay/eventstore/blob"
	"idrelay/node"
	"idrelay/relay"
)

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size), byte(size >> 16)}).Read(data)
	return data
}

func (m *member) sendFile(content []byte, message node.Message) node.ID {
	m.w.Helper()
	_, file, err := m.g.PublishFile(m.w.Context(), message, bytes.NewReader(content))
	m.w.check(err)
	if (file.Blob == blake3.Sum256(content)) == m.g.Encrypted() || file.Size != uint64(len(content)) {
		m.w.Fatalf("stored as %+v", file)
	}
	return file.Blob
}

func (m *member) fetches(id node.ID, want []byte) {
	m.w.Helper()
	_, err := m.g.Fetch(m.w.Context(), id.String(), nil)
	m.w.check(err)
	var got bytes.Buffer
	_, err = m.g.CopyFile(&got, id)
	if m.w.check(err); !bytes.Equal(got.Bytes(), want) {
		m.w.Fatalf("%s got %d other bytes", m.name, got.Len())
	}
}

func (m *member) blobPath(id node.ID) string {
	return filepath.Join(m.config.Home, "store", "blobs", m.g.ID().String(), id.String())
}

func (w *world) flipBit(path string, at int) {
	w.Helper()
	data, err := os.ReadFile(path)
	w.check(err)
	data[at] ^= 4
	w.check(os.WriteFile(path, data, 0o600))
}

// holding returns the files under a home in which some bytes occur.
func (m *member) holding(text string) (paths []string) {
	m.w.check(filepath.WalkDir(m.config.Home, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if data, _ := os.ReadFile(path); bytes.Contains(data, []byte(text)) {
				paths = append(paths, path)
			}
		}
		return nil
	}))
	return paths
}

func TestAFileCrossesABridgeAndOutlivesItsSender(t *testing.T) {
	simulate(t, func(w *world) {
		team := w.team("sender", "bridge", "second", "third")
		sender, bridge, second, third := team[0], team[1], team[2], team[3]
		w.shape([][2]*member{{sender, bridge}, {second, bridge}, {third, bridge}}, team...)
		contents := map[node.ID][]byte{}
		for _, size := range []int{0, 1, blob.PieceSize, blob.PieceSize + 1, 5<<20 + 17} {
			contents[sender.sendFile(noise(size), node.Message{Payload: []byte("../../name")})] = noise(size)
		}
		w.converge(time.Second, team...)
		for id, content := range contents {
			second.fetches(id, content)
		}
		sender.stop()
		for id, content := range contents {
			third.fetches(id, content)
			if _, err := bridge.g.CopyFile(io.Discard, id); !errors.Is(err, node.ErrNotFound) {
				w.Fatalf("the bridge fetched a file unasked: %v", err)
			}
		}
		third.verifies()
	})
}

func TestAFetchResumesAfterAKill(t *testing.T) {
	simulate(t, func(w *world) {
		team := w.team("sender", "fetcher")
		sender, fetcher, content := team[0], team[1], noise(12<<20)
		id := sender.sendFile(content, node.Message{})
		w.converge(time.Second, team...)
		ctx, cut := context.WithCancel(w.Context())
		var asKilled string
		_, err := fetcher.g.Fetch(ctx, id.Short(), func(done, total uint64) {
			if done >= total*3/4 && asKilled == "" {
				asKilled = fetcher.copyHome("killed")
				cut()
			}
		})
		w.refused(err, "canceled")
		fetcher.stop()
		fetcher.config.Home = asKilled
		fetcher.start()
		w.flipBit(fetcher.blobPath(id)+".part", 9<<20-1) // a torn last write
		before := w.net.Sent(sender.ip)
		fetcher.fetches(id, content)
		if sent := w.net.Sent(sender.ip) - before; sent > len(content)/2 { // a quarter was missing
			w.Fatalf("resuming took %d bytes", sent)
		}
	})
}

func TestASourceThatLiesIsNoticedAtItsFirstBadPiece(t *testing.T) {
	simulate(t, func(w *world) {
		line := w.line("honest", "liar", "fetcher")
		honest, liar, fetcher, content := line[0], line[1], line[2], noise(8<<20)
		id := honest.sendFile(content, node.Message{})
		w.converge(time.Second, line...)
		liar.fetches(id, content)
		tree, err := os.ReadFile(liar.blobPath(id) + ".tree")
		w.check(err)
		const firstBad = 3
		liar.g.Mesh().Handle("blob", func(s *relay.Stream) error {
			for piece := -1; ; piece++ {
				answer := tree
				if _, err := s.ReadMessage(nil, 1<<10); err != nil {
					return err
				}
				if piece >= 0 {
					answer = bytes.Clone(content[piece*blob.PieceSize:][:blob.PieceSize])
					answer[100] ^= byte(min(piece/firstBad, 1))
				}
				if err := s.WriteMessage(answer); err != nil {
					return err
				}
			}
		})
		honest.stop()
		var reached uint64
		ctx, cancel := context.WithTimeout(w.Context(), time.Second)
		defer cancel()
		_, err = fetcher.g.Fetch(ctx, id.String(), func(done, _ uint64) { reached = done })
		if err == nil || reached != firstBad*blob.PieceSize || fetcher.Drops()["blob_corrupt_source"] == 0 {
			w.Fatalf("got to byte %d: %v", reached, err)
		}
		honest.start()
		fetcher.fetches(id, content)
	})
}

func TestKnowingAHashGetsAnotherGroupNothing(t *testing.T) {
	simulate(t, func(w *world) {
		team := w.team("owner", "snoop")
		owner, snoop := team[0], team[1]
		private, err := owner.Create(w.Context(), "private")
		w.check(err)
		_, file, err := private.PublishFile(w.Context(), node.Message{}, bytes.NewReader([]byte("secret")))
		w.check(err)
		_, err = snoop.g.Fetch(w.Context(), file.Blob.String(), nil)
		w.refused(err, "no message in this group")

		// Not even by referring to it in a group that they share.
		_, err = snoop.g.Mesh().Log().Commit(w.Context(), chain.Draft{Kind: "chat.file", Blobs: []chain.BlobRef{{Hash: file.Blob, Size: file.Size}}})
		w.check(err)
		w.converge(time.Second, team...)
		_, err = snoop.g.Fetch(w.Context(), file.Blob.String(), nil)
		w.refused(err, "no member that is online")
	})
}

// mention refers to a blob under a size of the member's choosing.
func (m *member) mention(id node.ID, size uint64) {
	m.w.Helper()
	_, err := m.g.Mesh().Log().Commit(m.w.Context(), chain.Draft{Kind: node.FileKind, Blobs: []chain.BlobRef{{Hash: id, Size: size}}})
	m.w.check(err)
}

func TestWrongSizesForAHashNeitherBlockNorRestartAFetch(t *testing.T) {
	simulate(t, func(w *world) {
		team := w.team("sender", "fetcher", "confused")
		sender, fetcher, confused, content := team[0], team[1], team[2], noise(8<<20)
		id := node.ID(blake3.Sum256(content))
		confused.mention(id, 1<<50)
		confused.mention(id, 1)
		w.converge(time.Second, team...)
		sender.sendFile(content, node.Message{})
		w.converge(time.Second, team...)
		for size := range uint64(60) {
			confused.mention(id, size<<18)
		}
		w.converge(time.Second, team...)

		ctx, cut := context.WithCancel(w.Context())
		_, err := fetcher.g.Fetch(ctx, id.String(), func(done, total uint64) {
			if done >= total*3/4 {
				cut()
			}
		})
		w.refused(err, "canceled")
		w.pass(time.Second)
		// Bytes on the line would not tell: how many QUIC sends again depends on the scheduler.
		var reported []uint64
		_, err = fetcher.g.Fetch(w.Context(), id.String(), func(done, _ uint64) { reported = append(reported, done) })
		if w.check(err); len(reported) == 0 || slices.Min(reported) < 6<<20 {
			w.Fatalf("resuming went through %v", reported)
		}
		fetcher.fetches(id, content)
	})
}

func TestAFileThatWillNotFitIsNotBegun(t *testing.T) {
	simulate(t, func(w *world) {
		var free atomic.Uint64
		free.Store(44 << 20)
		sender, content := w.found("sender"), noise(5<<20)
		fetcher := w.add("fetcher", func(c *node.Config) { c.SetFreeSpace(func() (uint64, error) { return free.Load(), nil }) })
		id := sender.sendFile(content, node.Message{})
		_, err := fetcher.join(sender.ticket(1)).g.Fetch(w.Context(), id.String(), nil)
		if taken := fetcher.Status().Storage.Blobs; !errors.Is(err, node.ErrDiskFull) || taken > 0 {
			w.Fatalf("took %d bytes: %v", taken, err)
		}
		free.Store(46 << 20)
		fetcher.fetches(id, content)
	})
}
