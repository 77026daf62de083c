package rangesync

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"testing"

	"idrelay/chain"
	"idrelay/eventstore"
	"idrelay/relay/internal/feature"
	"idrelay/relay/internal/wire"
)

// branch gives some logs an event of the founder after prev, even if that forks its chain.
func branch(t *testing.T, prev chain.Ref, text string, logs ...*eventstore.Log) chain.Ref {
	t.Helper()
	e, err := chain.Compose(chain.Header{Group: logs[0].ID(), Author: founder.Key(), Tenure: prev.Tenure, Seq: prev.Seq + 1, Prev: prev.ID},
		chain.Draft{Kind: "chat.message", Payload: []byte(text)})
	check(t, err)
	founder.SignEvents(e)
	for _, log := range logs {
		check(t, log.Take(t.Context(), &eventstore.Source{}, e))
	}
	return e.Ref()
}

func TestOnlyTheTipsThatDifferAreSent(t *testing.T) {
	genesis := newGenesis(t)
	ahead, behind := openLog(t, genesis), openLog(t, genesis)
	var shared []chain.Ref
	for i := range eventstore.MaxBranches - 1 {
		shared = append(shared, branch(t, genesis.Ref(), fmt.Sprint("shared ", i), ahead, behind))
	}
	var asked []request
	tipsFor := func(p *Puller) []chain.Ref {
		asked = nil
		p.Log, p.Open = behind, func(context.Context) (*wire.Framer, error) {
			return &wire.Framer{Stream: &exchange{serve: func(stream io.ReadWriter) {
				var sent bytes.Buffer
				check(t, Serve(&wire.Framer{Stream: duplex{io.TeeReader(stream, &sent), stream}}, ahead))
				asked = append(asked, request{})
				check(t, (&wire.Framer{Stream: &sent}).Receive(&asked[len(asked)-1], wire.MaxFrame))
			}}}, nil
		}
		tips, err := p.Tips(t.Context())
		check(t, err)
		return tips
	}

	newer := branch(t, shared[0], "newer", ahead)
	for name, p := range map[string]*Puller{"the first release": {}, "a stranger": {Features: feature.Own, Stranger: true}} {
		if tips := tipsFor(p); !slices.Equal(tips, ahead.View().Tips()) || len(asked) != 1 || asked[0].Sketch != nil {
			t.Errorf("%s was asked %v, and gave %d tips", name, asked, len(tips))
		}
	}

	// About one salt in 4,096 puts both marks in the same cells, and all tips are then asked for.
	p := &Puller{Features: feature.Own}
	tips := tipsFor(p)
	if len(asked) > 1 {
		tips = tipsFor(p)
	}
	if !slices.Equal(tips, []chain.Ref{newer}) || len(asked) != 1 {
		t.Fatalf("got %d tips in %d requests", len(tips), len(asked))
	}
	if check(t, p.Pull(t.Context(), tips)); behind.View().Digest() != ahead.View().Digest() || !slices.Equal(p.Authors, []chain.Key{founder.Key()}) {
		t.Fatalf("they differ, or the pull's authors are %v", p.Authors)
	}

	for _, tip := range ahead.View().Tips() {
		branch(t, tip, "too many", ahead)
	}
	if tips := tipsFor(p); !slices.Equal(tips, ahead.View().Tips()) {
		t.Fatalf("after %d requests, got %d tips", len(asked), len(tips))
	}
}
