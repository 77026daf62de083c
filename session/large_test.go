package session

import (
	"bytes"
	"encoding/binary"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"idrelay/chain"
)

func largeWriter(t *testing.T, o Options) *Writer {
	o.Frames, o.MaxFrame = 256, MaxLargeFrame
	return writer(t, o)
}

func largeViewer(w *Writer, late bool) *viewer {
	v := newViewer(w, late)
	v.AcceptLarge()
	return v
}

var largest, leastLarge = strings.Repeat("x", MaxLargeFrame), strings.Repeat("y", MaxFrame+1)

func TestALargeFrameIsAGapOnlyForThoseWhoCannotTakeIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := largeWriter(t, Options{Window: 1})
		able, unable := largeViewer(w, false), newViewer(w, false)
		write(t, w, "a", largest, leastLarge, "b", "c", leastLarge)
		w.Close(Closed, start)
		sealed := taken(w)
		for v, want := range map[*viewer]string{
			able:   "0:a ok0 1:xxxxxxxx ok1 2:yyyyyyyy ok2 3:b 4:c ok3 5:yyyyyyyy ok4 ok5 clean=true",
			unable: "0:a ok0 gap1+1 checkpoint1 gap2+1 checkpoint2 3:b 4:c ok3 gap5+1 checkpoint4 ok5 clean=true",
		} {
			v.sign(sealed)
			v.connect(w, nil)
			v.read()
			v.expect(t, want)
		}
	})
}

func TestAFrameOverTheSessionsLimitIsRefused(t *testing.T) {
	for _, limit := range []int{10, MaxFrame + 1, MaxLargeFrame} {
		w := writer(t, Options{Limits: Limits{Frames: 1}, MaxFrame: limit})
		if _, err := w.Write(make([]byte, limit+1), start); !errors.Is(err, chain.ErrTooLarge) {
			t.Errorf("over %d: %v", limit, err)
		}
		write(t, w, largest[:limit])
	}
	for _, limit := range []int{-1, MaxLargeFrame + 1} {
		if _, err := NewWriter(Options{MaxFrame: limit}); err == nil {
			t.Errorf("a limit of %d was accepted", limit)
		}
	}
}

func TestALargeFrameKeepsToTheCreditAndSurvivesABrokenStream(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := largeWriter(t, Options{})
		v := largeViewer(w, false)
		write(t, w, largest)
		near, far := pipe()
		beat, outcome := make(chan time.Time), make(chan error, 1)
		go func() {
			greeting, _ := ReadGreeting(far)
			_ = w.Serve(far, greeting, parties, beat)
		}()
		go func() { outcome <- v.Receive(near, func() {}, func(m Message) { v.inbox <- m }) }()
		synctest.Wait()
		beat <- start
		if synctest.Wait(); len(outcome) > 0 || v.held < credit || v.held > credit+2*partSize {
			t.Fatalf("%d bytes wait for an app that reads nothing, and %d streams have ended", v.held, len(outcome))
		}
		near.Abort()
		v.read()
		if cap(v.partial) > 4*credit {
			t.Fatalf("%d bytes are kept for the %d that came", cap(v.partial), len(v.partial))
		}
		w.Close(Closed, start)
		v.connect(w, nil)
		v.read()
		v.sign(taken(w))
		v.expect(t, "0:xxxxxxxx ok0 ok1 clean=true")
	})
}

func partOf(size, n int) Message {
	return Message{kind: typePart, body: append(binary.BigEndian.AppendUint32(nil, uint32(size)), make([]byte, n)...)}
}

func TestPartsThatBreakTheRulesEndTheStream(t *testing.T) {
	first := partOf(MaxFrame+1, partSize)
	elsewhere := first
	elsewhere.at.Index++
	for name, messages := range map[string][]Message{
		"too large a frame":  {partOf(MaxLargeFrame+1, 1)},
		"too small a frame":  {partOf(MaxFrame, 1)},
		"a size of nothing":  {partOf(0, 1)},
		"too large a part":   {partOf(MaxLargeFrame, partSize+1)},
		"an empty part":      {partOf(MaxLargeFrame, 0)},
		"another position":   {elsewhere},
		"a size that varies": {first, partOf(MaxLargeFrame, 1)},
		"more than its size": {first, partOf(MaxFrame+1, 2)},
		"records between":    {first, {kind: typeRecords, body: []byte{1}}},
		"an early end":       {first, {kind: typeEnd}},
		"a large record":     {{kind: typeRecords, body: appendFrame(nil, []byte(leastLarge))}},
	} {
		r := &Receiver{large: true}
		for i, m := range messages {
			if err := r.advance(m, false); (err != nil) != (i == len(messages)-1) {
				t.Errorf("%s: message %d gave %v", name, i, err)
			}
		}
	}
	if new(Receiver).advance(first, false) == nil {
		t.Error("a part that was not asked for was taken")
	}
}

func TestAnUnfinishedFrameIsLetGo(t *testing.T) {
	for name, end := range map[string]func(*Tracker){
		"silence":  (*Tracker).Silent,
		"an abort": func(k *Tracker) { k.Checkpoint(Progress{Prev: id}.Abort(id, 0), chain.ID{9}); k.Lost() },
		"a jump":   func(k *Tracker) { k.Message(Message{kind: typeStart, at: Position{Index: 1}, body: make([]byte, 16)}) },
	} {
		k := NewTracker(id, parties.Writer, func(Update) {})
		k.Message(Message{kind: typeStart, body: make([]byte, 16)})
		k.Message(partOf(MaxLargeFrame, partSize))
		if end(k); k.partial != nil {
			t.Errorf("it is still held after %s", name)
		}
	}
}

func TestALargeFramesAuditBlobIsTheSecondReference(t *testing.T) {
	w := largeWriter(t, Options{Audited: true})
	write(t, w, "a", largest)
	sealed, blob := taken(w), chain.BlobRef{Hash: id, Size: 7}
	for i, s := range sealed {
		var e chain.Event
		e.Blobs = s.References(blob)
		if ref, large := LargeAudit(&e); large != (i == 1) || large && (ref != blob || e.Blobs[0].Expires != 1) || !large && e.Blobs[0] != blob {
			t.Errorf("segment %d refers to %v", i, e.Blobs)
		}
	}
	if _, frames, err := OpenLargeAudit(sealed[1].Audit, &sealed[1].Checkpoint); err != nil || !bytes.Equal(frames[0], []byte(largest)) {
		t.Errorf("the blob does not hold the frame: %v", err)
	}
	if _, _, err := OpenAudit(sealed[1].Audit, &sealed[1].Checkpoint); err == nil {
		t.Error("a large frame could pass for a live channel's message")
	}
}
