package session

import (
	"bytes"
	"crypto/ecdh"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"idrelay/chain"
	"idrelay/chain/vectortest"
)

type vectorFile struct {
	Headers     []headerVector     `json:"headers"`
	Checkpoints []checkpointVector `json:"checkpoints"`
	Roots       []rootVector       `json:"roots"`
	Ends        endsVector         `json:"ends"`
	Streams     []streamVector     `json:"streams"`
}

type label struct {
	Name    string `json:"name"`
	Refusal string `json:"refusal,omitempty"`
}

type headerVector struct {
	label
	Payload    vectortest.Hex `json:"payload"`
	Key        vectortest.Hex `json:"key,omitempty"`
	Frames     uint64         `json:"frames,omitempty"`
	IntervalMs uint64         `json:"interval_ms,omitempty"`
	Audited    bool           `json:"audited,omitempty"`
	Kind       string         `json:"kind,omitempty"`
}

type checkpointVector struct {
	label
	Payload vectortest.Hex `json:"payload"`
	Session chain.ID       `json:"session,omitzero"`
	Segment uint64         `json:"segment,omitempty"`
	Prev    chain.ID       `json:"prev,omitzero"`
	First   uint64         `json:"first,omitempty"`
	Count   uint64         `json:"count,omitempty"`
	Root    chain.ID       `json:"root,omitzero"`
	FromMs  int64          `json:"from_ms,omitempty"`
	ToMs    int64          `json:"to_ms,omitempty"`
	State   chain.ID       `json:"state,omitzero"`
	Ending  Ending         `json:"ending,omitempty"`
}

type rootVector struct {
	label
	Salt   vectortest.Hex   `json:"salt"`
	Frames []vectortest.Hex `json:"frames,omitempty"`
	Root   chain.ID         `json:"root"`
}

// An endsVector is what all the streams share.
type endsVector struct {
	Session       chain.ID       `json:"session"`
	Writer        chain.Key      `json:"writer"`
	Watcher       chain.Key      `json:"watcher"`
	WriterSecret  vectortest.Hex `json:"writer_secret"`
	WatcherSecret vectortest.Hex `json:"watcher_secret"`
	Header        vectortest.Hex `json:"header"`
}

type streamVector struct {
	label
	Greeting vectortest.Hex   `json:"greeting"`
	MACKey   vectortest.Hex   `json:"mac_key"`
	Messages []vectortest.Hex `json:"messages"`
	Frames   []vectortest.Hex `json:"frames,omitempty"`
}

var vectorSalt = Salt([]byte("0123456789abcdef"))

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func filled(b byte) []byte             { return bytes.Repeat([]byte{b}, 32) }
func member(n byte) chain.Key          { return chain.NewSigner([32]byte(filled(n))).Key() }
func x25519(b []byte) *ecdh.PrivateKey { return must(ecdh.X25519().NewPrivateKey(b)) }

func words(text string) (frames []vectortest.Hex) {
	for word := range strings.FieldsSeq(text) {
		frames = append(frames, vectortest.Hex(word))
	}
	return frames
}

func vectorWriter() *Writer {
	return newWriter(Options{Limits: Limits{256, 2 * time.Second}}, x25519(filled(0xa1)), vectorSalt)
}

func describeHeader(l label, payload []byte, h Header) headerVector {
	return headerVector{l, payload, h.Key[:], h.Frames, h.IntervalMs, h.Audited, h.Kind}
}

func headerVectors() []headerVector {
	plain := vectorWriter().Header()
	valid := func(name string, h Header) headerVector { return describeHeader(label{Name: name}, chain.Encode(h), h) }
	refused := func(name string, fields ...any) headerVector {
		return headerVector{label: label{name, "malformed"}, Payload: chain.Encode(fields)}
	}
	return []headerVector{
		valid("the default limits", plain),
		valid("every field", Header{Key: plain.Key, Frames: maxSegmentFrames, IntervalMs: 10, Audited: true, Kind: "chat.message"}),
		refused("no frames to a segment", plain.Key, 0, 2000, false, ""),
		refused("65,537 frames to a segment", plain.Key, maxSegmentFrames+1, 2000, false, ""),
		refused("a key of 31 bytes", plain.Key[:31], 256, 2000, false, ""),
		refused("a kind of 129 bytes", plain.Key, 256, 2000, false, strings.Repeat("k", 129)),
		refused("four fields", plain.Key, 256, 2000, false),
	}
}

func describeCheckpoint(l label, payload []byte, c Checkpoint) checkpointVector {
	return checkpointVector{l, payload, c.Session, c.Segment, c.Prev, c.First, c.Count, c.Root, c.FromMs, c.ToMs, c.State, c.Ending}
}

func checkpointVectors(t *testing.T) []checkpointVector {
	w := vectorWriter()
	write(t, w, "one", "two")
	must(0, w.SetState([]byte("state"), start))
	must(w.Write([]byte("three"), start.Add(time.Second)))
	must(w.Write([]byte("four"), start.Add(2*time.Second)))
	w.Close(Closed, start.Add(2*time.Second))
	sealed := taken(w)
	first, last := sealed[0].Checkpoint, sealed[1].Checkpoint
	first.Session, first.Prev, last.Session, last.Prev = id, id, id, chain.ID{5}
	valid := func(name string, c Checkpoint) checkpointVector {
		return describeCheckpoint(label{Name: name}, chain.Encode(c), c)
	}
	refused := func(name string, payload []byte) checkpointVector {
		return checkpointVector{label: label{name, "malformed"}, Payload: payload}
	}
	return []checkpointVector{
		valid("frames one and two, with the state 'state'", first),
		valid("frames three and four, closed", last),
		valid("aborted after a crash", first.After(last.Prev).Abort(id, start.UnixMilli())),
		refused("65,537 frames", chain.Encode(Checkpoint{Count: maxSegmentFrames + 1})),
		refused("first is 2^53", chain.Encode(Checkpoint{First: maxIndex + 1})),
		refused("segment is 2^53", chain.Encode(Checkpoint{Segment: maxIndex + 1})),
		refused("ending 3", chain.Encode(Checkpoint{Ending: Aborted + 1})),
		refused("a byte after the array", append(chain.Encode(first), 0)),
	}
}

func rootVectors() []rootVector {
	of := func(name string, frames []vectortest.Hex) rootVector {
		leaves := [][]byte{vectorSalt[:]}
		for _, frame := range frames {
			leaves = append(leaves, frame)
		}
		return rootVector{label{Name: name}, vectorSalt[:], frames, rfc6962(leaves)}
	}
	two := of("two frames", words("one two"))
	return []rootVector{
		of("no frames", nil), of("an empty frame", []vectortest.Hex{{}}), two,
		of("a full tree", words("a b c")), of("seven leaves", words("a b c d e f")),
		{label{"frames swapped", "mismatch"}, two.Salt, words("two one"), two.Root},
		{label{"another salt", "mismatch"}, make([]byte, len(Salt{})), two.Frames, two.Root},
	}
}

// streamVectors derives its keys as the protocol states it, apart from the code under test.
func streamVectors(e endsVector) []streamVector {
	own, other := x25519(e.WriterSecret), x25519(e.WatcherSecret).PublicKey()
	keyFor := func(watcher chain.Key, greeting []byte) []byte {
		info := slices.Concat([]byte("idrelay/1/session-mac\x00"), e.Writer[:], watcher[:], own.PublicKey().Bytes(), greeting)
		return must(hkdf.Key(sha256.New, must(own.ECDH(other)), e.Session[:], string(info), 32))
	}
	seal := func(key []byte, messages ...Message) (raw []vectortest.Hex) {
		mac := &authenticator{hmac: hmac.New(sha256.New, key)}
		for _, m := range messages {
			raw = append(raw, mac.seal(nil, m.kind, m.at, m.body))
		}
		return raw
	}
	at := func(index, segment uint64) Position { return Position{Index: index, Segment: segment} }
	stream := func(l label, from []Position, frames string, messages ...Message) streamVector {
		greeting := chain.Encode(Greeting{Session: e.Session, Key: [32]byte(other.Bytes()), From: from})
		key := keyFor(e.Watcher, greeting)
		return streamVector{l, greeting, key, seal(key, messages...), words(frames)}
	}
	zero, salt := []Position{{}}, vectorSalt[:]
	begin, state := Message{typeStart, at(0, 0), salt}, slices.Concat(salt, []byte("state"))
	rest, end := Message{typeRecords, at(2, 1), framed("three four |")}, Message{typeEnd, at(4, 2), nil}
	whole := []Message{begin, {typeRecords, at(0, 0), framed("one two |")}, {typeRecords, at(2, 1), nil}, rest, end}
	good := stream(label{Name: "from frame 0, with a heartbeat"}, zero, "one two three four", whole...)
	m := good.Messages
	meddled := func(l label, frames string, messages ...vectortest.Hex) streamVector {
		return streamVector{l, good.Greeting, good.MACKey, messages, words(frames)}
	}
	tampered := func(name string) label { return label{name, "tampered"} }
	return []streamVector{
		good,
		stream(label{Name: "resumed"}, []Position{at(2, 1)}, "three four", Message{typeStart, at(2, 1), salt}, rest, end),
		stream(label{Name: "late, from a state"}, nil, "three four", Message{typeState, at(2, 1), state}, rest, end),
		stream(label{Name: "a gap"}, zero, "three four", begin, Message{typeStart, at(2, 1), salt}, rest, end),
		meddled(label{"no such session", "gone"}, "", vectortest.Hex{}),
		meddled(label{"no end", "cut"}, "one two", m[0], m[1]),
		meddled(tampered("a frame altered"), "", m[0], bytes.Replace(m[1], []byte("two"), []byte("TWO"), 1)),
		meddled(tampered("a message repeated"), "one two", m[0], m[1], m[1]),
		meddled(tampered("a heartbeat left out"), "one two", m[0], m[1], m[3]),
		meddled(tampered("an empty message later on"), "", m[0], vectortest.Hex{}),
		meddled(tampered("made for another watcher"), "", seal(keyFor(member(3), good.Greeting), begin)...),
		stream(tampered("records before a start"), zero, "", whole[1]),
		stream(tampered("an index skipped"), zero, "", begin, rest),
		stream(tampered("a start that goes back"), zero, "one two", begin, whole[1], begin),
		stream(tampered("a state within a segment"), zero, "", begin, Message{typeState, at(1, 0), state}),
		stream(tampered("a salt of 15 bytes"), zero, "", Message{typeStart, at(0, 0), salt[:15]}),
		stream(tampered("a length in two bytes"), zero, "", begin, Message{typeRecords, at(0, 0), []byte("\x82\x00a")}),
		stream(tampered("a record cut short"), zero, "", begin, Message{typeRecords, at(0, 0), []byte("\x03a")}),
		stream(tampered("type 4"), zero, "", begin, Message{typeEnd + 1, at(0, 0), nil}),
	}
}

func TestVectors(t *testing.T) {
	ends := endsVector{id, member(1), member(2), filled(0xa1), filled(0xb2), chain.Encode(vectorWriter().Header())}
	file := vectortest.Pinned(t, "session.json", vectorFile{headerVectors(), checkpointVectors(t), rootVectors(), ends, streamVectors(ends)})
	refusals := map[string]error{"malformed": chain.ErrMalformed, "tampered": errTampered, "gone": ErrGone, "cut": io.EOF}
	accepted := func(l label, err error) bool {
		if !errors.Is(err, refusals[l.Refusal]) {
			t.Errorf("%s: got %v, want %q", l.Name, err, l.Refusal)
		}
		return err == nil
	}
	same := func(l label, got, want any) {
		if g := must(json.Marshal(got)); !bytes.Equal(g, must(json.Marshal(want))) {
			t.Errorf("%s: got %s", l.Name, g)
		}
	}
	event := func(kind string, payload []byte) *chain.Event {
		return &chain.Event{Header: chain.Header{Kind: kind}, Body: payload}
	}
	for _, v := range file.Headers {
		if h, err := ParseHeader(event(KindHeader, v.Payload)); accepted(v.label, err) {
			same(v.label, describeHeader(v.label, v.Payload, h), v)
		}
	}
	for _, v := range file.Checkpoints {
		if c, err := ParseCheckpoint(event(KindCheckpoint, v.Payload)); accepted(v.label, err) {
			same(v.label, describeCheckpoint(v.label, v.Payload, c), v)
		}
	}
	for _, v := range file.Roots {
		var tree tree
		tree.reset(Salt(v.Salt))
		for _, frame := range v.Frames {
			tree.add(frame)
		}
		same(v.label, tree.root() == v.Root, v.Refusal == "")
	}
	header := must(ParseHeader(event(KindHeader, file.Ends.Header)))
	for _, v := range file.Streams {
		greeting, frames, err := replay(file.Ends, header, v)
		accepted(v.label, err)
		same(v.label, frames, v.Frames)
		same(v.label, greeting, v.Greeting)
	}
}

// replay returns the greeting that a watcher sends, and the frames that it takes from a stream.
func replay(e endsVector, header Header, v streamVector) (greeting vectortest.Hex, frames []vectortest.Hex, err error) {
	from := must(ReadGreeting(&recording{unread: []vectortest.Hex{v.Greeting}})).From
	r := NewReceiver(e.Session, header, Parties{e.Writer, e.Watcher}, len(from) == 0)
	if len(from) > 0 {
		r.at = from[0]
	}
	r.newKey = func() (*ecdh.PrivateKey, error) { return x25519(e.WatcherSecret), nil }
	tracker := NewTracker(e.Session, e.Writer, func(u Update) {
		if u.Type == Frame {
			frames = append(frames, u.Payload)
		}
	})
	stream := &recording{unread: v.Messages}
	err = r.Receive(stream, func() {}, tracker.Message)
	return stream.written, frames, err
}

type recording struct {
	unread  []vectortest.Hex
	written vectortest.Hex
}

func (r *recording) Abort() {}

func (r *recording) WriteMessage(message []byte) error {
	r.written = append(r.written, message...)
	return nil
}

func (r *recording) ReadMessage([]byte, int) (message []byte, err error) {
	if len(r.unread) == 0 {
		return nil, io.EOF
	}
	message, r.unread = r.unread[0], r.unread[1:]
	return message, nil
}
