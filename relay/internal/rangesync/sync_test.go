package rangesync

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"testing"
	"time"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/eventstore"
	"idrelay/relay/internal/wire"
)

var founder = chain.NewSigner([32]byte{1})

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openLog(t testing.TB, genesis *chain.Event) *eventstore.Log {
	t.Helper()
	store, err := eventstore.Open(t.TempDir(), founder, eventstore.Options{})
	check(t, err)
	t.Cleanup(func() { check(t, store.Close()) })
	log, err := store.Log(genesis.ID)
	check(t, errors.Join(err, log.Take(t.Context(), &eventstore.Source{}, genesis)))
	return log
}

func newGenesis(t testing.TB) *chain.Event {
	genesis, err := group.NewGenesis(founder, "test", "founder", time.Time{})
	check(t, err)
	return genesis
}

func write(t testing.TB, log *eventstore.Log, text string, n int) {
	t.Helper()
	var last *eventstore.Pending
	for i := range n {
		var err error
		last, err = log.Write(t.Context(), chain.Draft{Kind: "chat.message", Payload: fmt.Append(nil, text, i)})
		check(t, err)
	}
	check(t, last.Wait(t.Context()))
}

type duplex struct {
	io.Reader
	io.Writer
}

// An exchange is a stream whose answer is made, all at once, when it is first read.
type exchange struct {
	request, answer bytes.Buffer
	serve           func(io.ReadWriter)
}

func (e *exchange) Write(p []byte) (int, error) { return e.request.Write(p) }
func (e *exchange) Read(p []byte) (int, error) {
	if serve := e.serve; serve != nil {
		e.serve = nil
		serve(duplex{&e.request, &e.answer})
	}
	return e.answer.Read(p)
}

func pullFrom(ctx context.Context, log *eventstore.Log, serve func(io.ReadWriter)) error {
	p := &Puller{Log: log, Open: func(context.Context) (*wire.Framer, error) { return &wire.Framer{Stream: &exchange{serve: serve}}, nil }}
	tips, err := p.Tips(ctx)
	if err != nil {
		return err
	}
	return p.Pull(ctx, tips)
}

// cost pulls, and returns how many requests and bytes that took.
func cost(t *testing.T, log, from *eventstore.Log) (requests, size int) {
	t.Helper()
	check(t, pullFrom(t.Context(), log, func(stream io.ReadWriter) {
		var answer bytes.Buffer
		check(t, Serve(&wire.Framer{Stream: duplex{stream, io.MultiWriter(stream, &answer)}}, from))
		requests, size = requests+1, size+answer.Len()
	}))
	return requests, size
}

func TestCostFollowsWhatIsMissingNotWhatIsThere(t *testing.T) {
	genesis := newGenesis(t)
	ahead, behind := openLog(t, genesis), openLog(t, genesis)
	write(t, ahead, "shared", 5000)
	cost(t, behind, ahead)
	write(t, ahead, "new", 10)
	if requests, size := cost(t, behind, ahead); requests != 2 || size > 10*400 || behind.View().Digest() != ahead.View().Digest() {
		t.Fatalf("10 events took %d requests and %d bytes", requests, size)
	}

	write(t, ahead, "one branch", 30)
	write(t, behind, "another", 40)
	if requests, size := cost(t, behind, ahead); requests != 3 || size > 70*400 || behind.View().Branches(genesis.ID) != 2 {
		t.Fatalf("a fork of 30 events took %d requests and %d bytes", requests, size)
	}
	if cost(t, ahead, behind); behind.View().Digest() != ahead.View().Digest() {
		t.Fatal("they differ")
	}
}

func TestAServerThatSendsNothingOfUseRunsOutOfQuota(t *testing.T) {
	genesis := newGenesis(t)
	err := pullFrom(t.Context(), openLog(t, genesis), func(stream io.ReadWriter) {
		f := &wire.Framer{Stream: stream}
		var req request
		if check(t, f.Receive(&req, wire.MaxFrame)); len(req.Ranges) == 0 {
			check(t, f.Send(reply{Tips: []chain.Ref{{Tenure: genesis.ID, Seq: 9, ID: chain.ID{1}}}}))
			return
		}
		for frame, sent := bytes.Repeat(chain.Append(nil, genesis), 3000), 0; sent < 2*quota; sent += len(frame) {
			check(t, f.WriteMessage(frame))
		}
	})
	if !errors.Is(err, ErrQuota) {
		t.Fatal(err)
	}
}

func framed(messages ...[]byte) []byte {
	var all bytes.Buffer
	for _, message := range messages {
		_ = (&wire.Framer{Stream: &all}).WriteMessage(message)
	}
	return all.Bytes()
}

// FuzzSync gives the same bytes to a server as its request, and to a puller as all its answers.
func FuzzSync(f *testing.F) {
	genesis := newGenesis(f)
	log := openLog(f, genesis)
	write(f, log, "message", 300)
	digest, tip := log.View().Digest(), log.View().Tips()[0]
	unknown := chain.Ref{Tenure: tip.Tenure, Seq: 5, ID: chain.ID{1}}
	f.Add(framed(chain.Encode(request{})))
	f.Add(framed(chain.Encode(request{Landmarks: []chain.Ref{tip}, Ranges: []eventstore.Range{{Tip: tip, From: 290}}})))
	f.Add(framed(chain.Encode(reply{Tips: []chain.Ref{unknown}}), chain.Encode(reply{Landmarks: [][]chain.Ref{{tip}}}), chain.Append(nil, genesis), nil))
	f.Fuzz(func(t *testing.T, data []byte) {
		stream := &wire.Framer{Stream: duplex{bytes.NewReader(data), io.Discard}}
		_ = Serve(stream, log)
		stream.Stream = duplex{bytes.NewReader(data), io.Discard}
		p := &Puller{Log: log, Open: func(context.Context) (*wire.Framer, error) { return stream, nil }}
		if tips, err := p.Tips(t.Context()); err == nil {
			Lacking(log.View(), tips)
			_ = p.Pull(t.Context(), tips)
		}
		if log.View().Digest() != digest {
			t.Fatal("unsigned bytes changed the history")
		}
	})
}
