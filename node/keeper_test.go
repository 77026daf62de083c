package node_test

import (
	"bytes"
	"flag"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"idrelay/eventstore/blob"
	"idrelay/node"
)

var blobDamages = flag.Int("blob-damages", 40, "how many seeded accidents befall the blobs")

const lossWarning = "damaged or gone"

func (m *member) blobDir() string { return filepath.Dir(m.blobPath(node.ID{})) }

// filesIn returns the name and a checksum of each file in a directory. A pack's ignores the order of its bytes.
func (w *world) filesIn(dir string) (files []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		data, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if w.check(err); strings.HasSuffix(entry.Name(), ".pack") {
			var counts [256]int
			for _, b := range data {
				counts[b]++
			}
			data = fmt.Append(nil, counts)
		}
		files = append(files, fmt.Sprintf("%s %x", entry.Name(), crc32.ChecksumIEEE(data)))
	}
	return files
}

// spoil does one random harm to a file of a directory, and names it.
func (w *world) spoil(random *rand.Rand, dir string) (harm string) {
	paths, _ := filepath.Glob(filepath.Join(dir, []string{"*.pack", "*.tree", strings.Repeat("?", 64)}[random.IntN(3)]))
	path := paths[random.IntN(len(paths))]
	data, err := os.ReadFile(path)
	w.check(err)
	switch at := random.IntN(len(data)); random.IntN(13) / 3 {
	case 0:
		harm, data[at] = "a flip", data[at]^1<<random.IntN(8)
	case 1:
		harm = "a zeroed sector"
		clear(data[at&^511 : min(at|511+1, len(data))])
	case 2:
		harm, data = "a truncation", data[:at]
	case 3:
		w.check(os.Remove(path))
		return "the deletion of " + path
	default:
		w.check(os.RemoveAll(dir))
		return "the deletion of " + dir
	}
	w.check(os.WriteFile(path, data, 0o600))
	return harm + " in " + path
}

func TestBlobsHealByThemselves(t *testing.T) {
	simulate(t, func(w *world) {
		team := w.team("unlucky", "peer")
		m, peer := team[0], team[1]
		m.goesLive(0)
		w.converge(time.Minute, team...)
		for i, size := range []int{10, 5000, 3*blob.PieceSize + 7, blob.PieceSize + 1} {
			id := team[i%2].sendFile(noise(size), node.Message{Channel: "files"})
			w.converge(time.Minute, team...)
			team[1-i%2].fetches(id, noise(size))
			team[i%2].burst(fmt.Sprint("live ", i), 8)
			team[i%2].say(strings.Repeat("long ", 1000+i))
		}
		peer.sendFile(noise(99), node.Message{Channel: "never asked for"})
		for _, each := range team { // closing a session makes one more audit blob
			each.stop()
			each.start()
		}
		w.pass(time.Minute)
		dir, texts := m.blobDir(), m.texts()
		want := w.filesIn(dir)
		for seed := range uint64(*blobDamages) {
			m.stop()
			harm := w.spoil(rand.New(rand.NewPCG(seed, 2)), dir)
			if alone := seed%4 == 0; alone {
				peer.stop()
				m.start()
				if w.pass(5 * time.Second); m.warns(lossWarning) == strings.HasSuffix(harm, ".tree") {
					w.Fatalf("after %s it warns of %q", harm, m.Status().Warnings)
				}
				if report, err := m.g.Verify(w.Context(), node.VerifyOptions{}); err != nil || report.OK == m.warns(lossWarning) {
					w.Fatalf("after %s verify gives %+v, %v", harm, report, err)
				}
				peer.start()
			} else {
				m.start()
			}
			w.pass(3 * time.Second)
			w.within(time.Minute, "healing after "+harm, func() bool { return !m.warns(lossWarning) })
			same(w, "the files after "+harm, w.filesIn(dir), want...)
			same(w, harm, m.texts(), texts...)
		}
		m.verifies()
	})
}

func TestReadingNoticesALostBlob(t *testing.T) {
	simulate(t, func(w *world) {
		team := w.team("writer", "reader")
		writer, reader, content := team[0], team[1], noise(4<<20)
		id := writer.sendFile(content, node.Message{Channel: "files"})
		writer.goesLive(0)
		writer.say("live")
		w.pass(5 * time.Second)
		reader.fetches(id, content)
		w.isolate(team...)
		packs, _ := filepath.Glob(filepath.Join(reader.blobDir(), "*.pack"))
		w.check(os.Remove(packs[0]))
		w.flipBit(reader.blobPath(id), len(content)-1)
		same(w, "meanwhile", reader.texts(), "", "")
		w.within(5*time.Second, "the file is looked at too", func() bool { return reader.warns("1 stored files and 1 blobs") })
		if report, err := reader.g.Verify(w.Context(), node.VerifyOptions{}); err != nil || len(report.Faults) != 2 || reader.Doctor()[0].OK {
			w.Fatalf("%+v, %v", report, err)
		}
		reader.stop()
		reader.start()
		w.within(time.Second, "it remembers", func() bool { return reader.warns(lossWarning) })
		before := w.net.Sent(writer.ip)
		w.route(nil)
		w.within(time.Minute, "healing", func() bool { return !reader.warns(lossWarning) })
		var got bytes.Buffer
		_, err := reader.g.CopyFile(&got, id)
		if w.check(err); !bytes.Equal(got.Bytes(), content) || w.net.Sent(writer.ip)-before > 1<<20 || !reader.Doctor()[0].OK {
			w.Fatalf("got %d bytes, for %d sent", got.Len(), w.net.Sent(writer.ip)-before)
		}
		same(w, "afterwards", reader.readable(), "live")

		w.flipBit(reader.blobPath(id), 0)
		reader.fetches(id, content)
		w.check(os.Remove(writer.blobPath(id)))
		w.pass(time.Minute)
		writer.stop()
		writer.start()
		w.within(time.Minute, "the sender's own comes back", func() bool { _, err := writer.g.CopyFile(io.Discard, id); return err == nil })
	})
}

func TestWhatWentOnPurposeIsNoLoss(t *testing.T) {
	for _, recorded := range []bool{true, false} {
		t.Run(fmt.Sprint("recorded ", recorded), func(t *testing.T) {
			simulate(t, func(w *world) {
				quota := func(c *node.Config) { c.SetAuditQuota(8 << 10) }
				bot := w.found("bot", quota)
				reader := w.add("reader", quota).join(bot.ticket(1))
				kept := bot.sendFile(noise(50), node.Message{})
				brief := bot.sendFile(noise(60), node.Message{Expires: time.Now().Add(time.Minute)})
				w.converge(time.Minute, bot, reader)
				reader.fetches(kept, noise(50))
				reader.fetches(brief, noise(60))
				bot.goesLive(0)
				for i := range 150 {
					bot.say(fmt.Sprintf("reading %040d", i))
					w.pass(30 * time.Millisecond)
				}
				newcomer := w.add("newcomer", quota).join(bot.ticket(1))
				w.pass(time.Minute)
				reader.compact()
				bot.sendFile(noise(60), node.Message{Channel: "again"})
				w.converge(time.Minute, bot, reader, newcomer)
				for _, m := range []*member{reader, newcomer} {
					held := w.filesIn(m.blobDir())
					if notes, _ := m.g.Mesh().Log().Scan([]byte("blobs/"), nil, 100); !recorded { // as in a home of the release
						for _, note := range notes {
							w.check(m.g.Mesh().Log().Put(node.Note{Key: note.Key}))
						}
					}
					m.stop()
					m.start()
					w.pass(10 * time.Second)
					if len(m.readable()) == 150 || m.warns(lossWarning) || fmt.Sprint(w.filesIn(m.blobDir())) != fmt.Sprint(held) {
						w.Fatalf("%s reads %d, and warns of %q", m.name, len(m.readable()), m.Status().Warnings)
					}
					m.verifies()
				}
				w.check(os.Remove(reader.blobPath(kept)))
				if report, err := reader.g.Verify(w.Context(), node.VerifyOptions{Repair: true}); err != nil || !report.OK || report.Repaired != 1 {
					w.Fatalf("%+v, %v", report, err)
				}
			})
		})
	}
}
