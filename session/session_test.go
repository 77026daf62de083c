package session

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"idrelay/chain"
)

var (
	start   = time.UnixMilli(1_700_000_000_000)
	id      = chain.ID{1}
	parties = Parties{Writer: chain.Key{2}, Watcher: chain.Key{3}}
)

// A pipeEnd is one end of a stream whose messages a test can meddle with.
type pipeEnd struct {
	in, out chan []byte
	ended   chan struct{}
	abort   func()
	meddle  func(message []byte) [][]byte
}

func pipe() (a, b *pipeEnd) {
	ab, ba, ended := make(chan []byte, 1<<14), make(chan []byte, 1<<14), make(chan struct{})
	abort := sync.OnceFunc(func() { close(ended) })
	return &pipeEnd{in: ba, out: ab, ended: ended, abort: abort}, &pipeEnd{in: ab, out: ba, ended: ended, abort: abort}
}

func (p *pipeEnd) Abort() { p.abort() }

func (p *pipeEnd) ReadMessage([]byte, int) ([]byte, error) {
	select {
	case message := <-p.in:
		return message, nil
	case <-p.ended:
		return nil, io.ErrClosedPipe
	}
}

func (p *pipeEnd) WriteMessage(message []byte) error {
	messages := [][]byte{bytes.Clone(message)}
	if p.meddle != nil {
		messages = p.meddle(messages[0])
	}
	for _, m := range messages {
		p.out <- m
	}
	return nil
}

// A viewer is a watcher's whole side, driven by hand.
type viewer struct {
	*Receiver
	*Tracker
	told    []string
	inbox   chan Message
	stream  *pipeEnd
	outcome chan error
	signed  Progress
}

func newViewer(w *Writer, late bool) *viewer {
	v := &viewer{Receiver: NewReceiver(id, w.Header(), parties, late), inbox: make(chan Message, 1<<14), signed: Progress{Prev: id}}
	v.Tracker = NewTracker(id, parties.Writer, func(u Update) { v.told = append(v.told, describe(u)) })
	return v
}

func describe(u Update) string {
	switch {
	case u.Type == Frame:
		return fmt.Sprintf("%d:%.8s", u.Index, u.Payload)
	case u.Type == State:
		return fmt.Sprintf("state@%d:%.8s", u.Index, u.Payload)
	case u.Type == Gap:
		return fmt.Sprintf("gap%d+%d", u.Index, u.Count)
	case u.Type == End:
		return fmt.Sprint("clean=", u.Clean)
	case u.Verified:
		return fmt.Sprint("ok", u.Segment)
	case u.Mismatch:
		return fmt.Sprint("MISMATCH", u.Segment)
	}
	return fmt.Sprint(u.Type, u.Segment)
}

func (v *viewer) connect(w *Writer, meddle func([]byte) [][]byte) {
	v.Drain(nil)
	near, far := pipe()
	far.meddle, v.stream, v.outcome = meddle, near, make(chan error, 1)
	go func() {
		if greeting, err := ReadGreeting(far); err == nil {
			_ = w.Serve(far, greeting, parties, nil)
		}
	}()
	go func(outcome chan error) { outcome <- v.Receive(near, func() {}, func(m Message) { v.inbox <- m }) }(v.outcome)
	synctest.Wait()
}

// read consumes all that has come, and all that consuming lets come.
func (v *viewer) read() {
	for synctest.Wait(); len(v.inbox) > 0; synctest.Wait() {
		m := <-v.inbox
		v.Message(m)
		v.Consumed(m)
	}
}

// sign passes on checkpoints as the chain would.
func (v *viewer) sign(sealed []Sealed) {
	for _, s := range sealed {
		s.Session, s.Prev = id, v.signed.Prev
		event := chain.Domain("test").Hash(chain.Encode(s.Checkpoint))
		v.signed = s.After(event)
		v.Checkpoint(s.Checkpoint, event)
	}
}

func (v *viewer) expect(t *testing.T, want string) {
	t.Helper()
	if got := strings.Join(v.told, " "); got != want {
		t.Fatalf("\n got %.400s\nwant %.400s", got, want)
	}
	v.told = nil
}

func writer(t *testing.T, o Options) *Writer {
	t.Helper()
	o.Interval = 2 * time.Second
	w, err := NewWriter(o)
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func write(t *testing.T, w *Writer, frames ...string) {
	t.Helper()
	for _, frame := range frames {
		if _, err := w.Write([]byte(frame), start); err != nil {
			t.Fatal(err)
		}
	}
}

func taken(w *Writer) []Sealed {
	sealed, _ := w.Take(start)
	return sealed
}

// rfc6962 is the definition itself.
func rfc6962(leaves [][]byte) [32]byte {
	if len(leaves) == 1 {
		return sha256.Sum256(append([]byte{0}, leaves[0]...))
	}
	k := 1 << (bits.Len(uint(len(leaves)-1)) - 1)
	left, right := rfc6962(leaves[:k]), rfc6962(leaves[k:])
	return sha256.Sum256(slices.Concat([]byte{1}, left[:], right[:]))
}

func TestRootsAreRFC6962OverTheSaltAndTheFrames(t *testing.T) {
	for count := range 70 {
		w := writer(t, Options{Limits: Limits{Frames: 256}, Audited: true})
		leaves := [][]byte{w.salt[:]}
		for i := range count {
			leaves = append(leaves, bytes.Repeat([]byte{byte(i)}, i))
			write(t, w, string(leaves[i+1]))
		}
		w.Close(Closed, start)
		s := taken(w)[0]
		_, frames, err := OpenAudit(s.Audit, &s.Checkpoint)
		if s.Root != rfc6962(leaves) || err != nil || !slices.EqualFunc(frames, leaves[1:], bytes.Equal) {
			t.Fatalf("%d frames: root %s, audit %v", count, s.Root, err)
		}
		s.Audit[len(s.Audit)-1] ^= 1
		if _, _, err := OpenAudit(s.Audit, &s.Checkpoint); err == nil {
			t.Fatalf("%d frames: an altered audit blob passed", count)
		}
	}
}

func TestMeddlingIsNoticedAndNoForgedFrameIsDelivered(t *testing.T) {
	var held []byte
	for name, meddle := range map[string]func(message, othersMessage []byte) [][]byte{
		"altered":                     func(m, _ []byte) [][]byte { return [][]byte{bytes.Replace(m, []byte("two"), []byte("TWO"), 1)} },
		"dropped":                     func(_, _ []byte) [][]byte { return nil },
		"replayed":                    func(m, _ []byte) [][]byte { return [][]byte{m, m} },
		"truncated":                   func(m, _ []byte) [][]byte { return [][]byte{m[:len(m)-1]} },
		"emptied":                     func(_, _ []byte) [][]byte { return [][]byte{{}} },
		"reordered":                   func(m, _ []byte) [][]byte { held = m; return nil },
		"injected by another watcher": func(_, other []byte) [][]byte { return [][]byte{other} },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := writer(t, Options{Limits: Limits{Frames: 256}})
				other, v := newViewer(w, false), newViewer(w, false)
				others := make(chan []byte, 1)
				other.connect(w, func(m []byte) [][]byte {
					if bytes.Contains(m, []byte("two")) {
						others <- m
					}
					return [][]byte{m}
				})
				held = nil
				v.connect(w, func(m []byte) [][]byte {
					if bytes.Contains(m, []byte("two")) {
						return meddle(m, <-others)
					} else if held != nil {
						return [][]byte{m, held}
					}
					return [][]byte{m}
				})
				for _, frame := range []string{"one", "two", "three"} {
					write(t, w, frame)
					v.read()
				}
				if err := <-v.outcome; !errors.Is(err, errTampered) {
					t.Fatalf("got %v", err)
				}
				v.connect(w, nil)
				w.Close(Closed, start)
				v.read()
				v.sign(taken(w))
				v.expect(t, "0:one 1:two 2:three ok0 clean=true")
			})
		})
	}
}

func TestAStreamThatIsCutOffIsNeverClean(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := writer(t, Options{Limits: Limits{Frames: 2}})
		v := newViewer(w, false)
		v.connect(w, nil)
		write(t, w, "a", "b", "c")
		v.read()
		v.sign(taken(w))
		v.stream.Abort()
		if err := <-v.outcome; err == nil {
			t.Fatal("the cut passed for an end")
		}
		v.Lost()
		v.expect(t, "0:a 1:b 2:c ok0 clean=false")

		// If the writer did go on, its checkpoints show what was cut off.
		write(t, w, "d", "e")
		w.Close(Closed, start)
		v.sign(taken(w))
		v.Lost()
		v.expect(t, "gap3+1 checkpoint1 gap4+1 checkpoint2 clean=true")
	})
}

func TestAWriterThatSendsDifferentFramesIsExposed(t *testing.T) {
	for name, c := range map[string]struct{ frames, want string }{
		"other frames": {"pay 1", "0:pay 1:1 MISMATCH0 clean=false"},
		"more frames":  {"pay 100 more", "0:pay 1:100 2:more MISMATCH0 clean=false"},
		"fewer frames": {"pay", "0:pay MISMATCH0 clean=false"},
		"the same":     {"pay 100", "0:pay 1:100 ok0 clean=true"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				signed := writer(t, Options{Limits: Limits{Frames: 256}})
				shown := newWriter(Options{Limits: signed.limits}, signed.key, signed.salt)
				v := newViewer(shown, false)
				v.connect(shown, nil)
				write(t, signed, "pay", "100")
				signed.Close(Closed, start)
				v.sign(taken(signed))
				write(t, shown, strings.Fields(c.frames)...)
				shown.Close(Closed, start)
				v.read()
				v.expect(t, c.want)
			})
		})
	}
}

func TestTwoCheckpointsForOneSegmentAreReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := writer(t, Options{Limits: Limits{Frames: 1}})
		v := newViewer(w, false)
		v.connect(w, nil)
		write(t, w, "a")
		v.read()
		sealed := taken(w)
		v.sign(sealed)
		second := sealed[0].Checkpoint
		second.Root[0] ^= 1
		v.Checkpoint(second, chain.ID{9})
		w.Close(Closed, start)
		v.sign(taken(w))
		v.read()
		v.Checkpoint(second, chain.ID{9})
		v.expect(t, "0:a ok0 equivocation0 ok1 clean=false equivocation0")
	})
}

func TestALateWatcherBeginsAtTheLatestCheckpointOrState(t *testing.T) {
	for name, c := range map[string]struct{ state, signedState, want string }{
		"no state":      {want: "6:g ok3 clean=true"},
		"state":         {"abc", "abc", "state@3:abc ok1 3:d 4:e ok2 5:f 6:g ok3 ok4 clean=true"},
		"a false state": {"xyz", "abc", "state@3:xyz MISMATCH1 3:d 4:e ok2 5:f 6:g ok3 ok4 clean=false"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := writer(t, Options{Limits: Limits{Frames: 2}})
				if write(t, w, "a", "b", "c"); c.state != "" {
					if err := w.SetState([]byte(c.signedState), start); err != nil {
						t.Fatal(err)
					}
					w.state = []byte(c.state)
				}
				write(t, w, "d", "e", "f", "g")
				earlier, v := taken(w), newViewer(w, true)
				v.signed = earlier[len(earlier)-1].After(chain.ID{5})
				v.JoinLate(v.signed, func(from uint64) (all []Checkpoint) {
					for _, s := range earlier[from:] {
						all = append(all, s.Checkpoint)
					}
					return all
				})
				v.connect(w, nil)
				v.read()
				w.Close(Closed, start)
				v.sign(taken(w))
				v.read()
				v.expect(t, c.want)
			})
		})
	}
}

func TestAWatcherThatStopsReadingCostsOnlyItsCreditAndGetsAGap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const frames = 1000
		w := writer(t, Options{Limits: Limits{Frames: 100}, Window: 2 << 20})
		v, sent := newViewer(w, false), 0
		v.connect(w, func(m []byte) [][]byte { sent += len(m); return [][]byte{m} })
		for range frames {
			write(t, w, strings.Repeat("x", 10_000))
			synctest.Wait()
		}
		w.Close(Closed, start)
		if sent > credit+2*maxRecord || w.window.size > 2<<20 {
			t.Fatalf("%d bytes were sent, and %d are kept", sent, w.window.size)
		}
		v.sign(taken(w))
		v.read()
		var from, missed, got int
		for _, told := range v.told {
			if n, _ := fmt.Sscanf(told, "gap%d+%d", &from, &missed); n == 0 && strings.Contains(told, ":") {
				got++
			}
		}
		if all := strings.Join(v.told, " "); missed == 0 || got+missed != frames || strings.Contains(all, "MISMATCH") || !strings.HasSuffix(all, "ok9 ok10 clean=true") {
			t.Fatalf("%d frames and a gap of %d; the end: %v", got, missed, v.told[len(v.told)-5:])
		}
	})
}

func TestFramesNeedNoAllocation(t *testing.T) {
	w := writer(t, Options{Limits: Limits{Frames: 256}})
	frame, delivered := make([]byte, 64), 0
	tracker := NewTracker(id, parties.Writer, func(Update) { delivered++ })
	tracker.Message(Message{kind: typeStart, body: w.salt[:]})
	var c bookmark
	const frames = 10_000
	allocations := testing.AllocsPerRun(1, func() {
		for range frames {
			_, _ = w.Write(frame, start)
		}
		for records, _ := w.window.read(&c); len(records) > 0; records, _ = w.window.read(&c) {
			tracker.Message(Message{kind: typeRecords, body: records})
		}
	})
	if allocations > frames/100 || delivered != 2*frames {
		t.Fatalf("%v allocations for %d frames; %d delivered", allocations, frames, delivered)
	}
}

func FuzzMessages(f *testing.F) {
	f.Add(byte(typeRecords), uint64(0), uint64(0), []byte("\x02a\x00\x01"), chain.Encode(Checkpoint{Count: 1, Ending: Closed}))
	f.Add(byte(typeState), uint64(7), uint64(2), []byte("0123456789abcdefstate"), chain.Encode(Checkpoint{Segment: 1, First: 5, Count: 2}))
	f.Fuzz(func(t *testing.T, kind byte, index, segment uint64, body, payload []byte) {
		next := uint64(0)
		r, tracker := NewReceiver(id, Header{}, parties, false), NewTracker(id, parties.Writer, func(u Update) {
			if u.Type != Frame && u.Type != Gap {
				return
			}
			if u.Index != next || len(u.Payload) > MaxFrame {
				t.Fatalf("%s at %d, with %d next", u.Type, u.Index, next)
			}
			next += max(u.Count, 1)
		})
		for i, m := range []Message{{kind: typeStart, body: make([]byte, 16)}, {kind, Position{Index: index, Segment: segment}, body}} {
			if r.advance(m, i == 0) == nil {
				tracker.Message(m)
			}
		}
		if c, err := ParseCheckpoint(&chain.Event{Header: chain.Header{Kind: KindCheckpoint}, Body: payload}); err == nil {
			if !bytes.Equal(chain.Encode(c), payload) {
				t.Fatal("a checkpoint has two encodings")
			}
			tracker.Checkpoint(c, chain.ID{})
			tracker.Lost()
			_, _, _ = OpenAudit(body, &c)
		}
	})
}
