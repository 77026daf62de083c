package gate

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"slices"
	"testing"
	"time"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/relay/internal/envelope"
)

// A history is a group whose founder has written only its genesis.
type history struct {
	founder *chain.Signer
	genesis *chain.Event
	state   *group.State
}

func (h history) State() *group.State    { return h.state }
func (h history) Has(ref chain.Ref) bool { return ref == h.genesis.Ref() }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newHistory() history {
	founder := chain.GenerateSigner()
	genesis := must(group.NewGenesis(founder, "test", "founder", time.Time{}))
	acts := []*group.Act{must(group.Parse(genesis))}
	return history{founder, genesis, group.Evaluate(genesis.ID, acts, func(a, b chain.Ref) bool { return a == b })}
}

func (h history) after(prev chain.Ref, author *chain.Signer, draft chain.Draft) *chain.Event {
	e := must(chain.Compose(chain.Header{Group: h.genesis.ID, Author: author.Key(), Tenure: prev.Tenure, Seq: prev.Seq + 1, Prev: prev.ID}, draft))
	author.SignEvents(e)
	return e
}

func pack(events ...*chain.Event) []byte { return envelope.Pack(events)[0] }

func (h history) relayed(data []byte, relays ...*chain.Signer) []byte {
	for _, relay := range relays {
		data = must(envelope.Open(h.genesis.ID, data, envelope.Name(data))).Forward(relay, h.founder.Key(), 0)
	}
	return data
}

// A fate is all that the gate decides on one envelope.
type fate struct {
	kept, forward, pull bool
	dropped             string
	fault               error
}

func (h history) offer(g *Gate, from chain.Key, data []byte) fate {
	env, first := g.Inspect(h, from, data, envelope.Name(data))
	var second Decision
	if env != nil {
		second = g.Accept(h, env)
	}
	f := fate{kept: env != nil, forward: first.Forward || second.Forward, pull: first.Pull || second.Pull}
	for _, reason := range slices.Concat(first.Dropped, second.Dropped) {
		f.dropped += reason
	}
	for _, class := range []error{chain.ErrMalformed, chain.ErrSignature} {
		if errors.Is(cmp.Or(first.Fault, second.Fault), class) {
			f.fault = class
		}
	}
	return f
}

func TestDecisions(t *testing.T) {
	h, self, other := newHistory(), chain.GenerateSigner(), chain.GenerateSigner()
	message := chain.Draft{Kind: "chat.message", Payload: []byte("hello")}
	first := h.after(h.genesis.Ref(), h.founder, message)
	second := h.after(first.Ref(), h.founder, message)
	forged := h.after(h.genesis.Ref(), h.founder, message)
	other.SignEvents(forged)
	join := must(group.NewJoin(other, other, h.genesis.ID, first.Ref(), "joiner", time.Time{}))
	records := slices.Concat(chain.Append(nil, first), bytes.Replace(chain.Append(nil, second), []byte{0x8f, 1}, []byte{0x8f, 2}, 1))
	partial := append(binary.BigEndian.AppendUint32(nil, uint32(len(records))), records...)
	hops := slices.Repeat([]*chain.Signer{other}, int(h.state.Value(group.MaxHops)))

	for name, c := range map[string]struct {
		before, data []byte
		from         *chain.Signer
		want         fate
	}{
		"the next event":                  {data: pack(first), want: fate{kept: true, forward: true}},
		"two in a row":                    {data: pack(first, second), want: fate{kept: true, forward: true}},
		"after one that is not on disk":   {before: pack(first), data: pack(second), want: fate{kept: true, forward: true}},
		"after a gap":                     {data: pack(second), want: fate{kept: true, forward: true, pull: true}},
		"an act":                          {data: pack(h.after(h.genesis.Ref(), h.founder, group.Rename("new"))), want: fate{kept: true, forward: true, pull: true}},
		"a join":                          {data: pack(join), want: fate{kept: true}},
		"a copy":                          {before: pack(first), data: pack(first), want: fate{dropped: "gossip_duplicate"}},
		"linked already":                  {data: pack(h.genesis), want: fate{dropped: "gossip_duplicate"}},
		"partly a copy":                   {before: pack(first), data: pack(first, second), want: fate{kept: true, forward: true}},
		"from an outsider":                {data: pack(first), from: other, want: fate{dropped: "not_a_member"}},
		"by an outsider":                  {data: pack(h.after(join.Ref(), other, message)), want: fate{kept: true, pull: true, dropped: "author_not_a_member"}},
		"by an outsider in a real tenure": {data: pack(h.after(h.genesis.Ref(), other, message)), want: fate{kept: true, pull: true, dropped: "author_not_a_member"}},
		"cut short":                       {data: pack(first)[:20], want: fate{fault: chain.ErrMalformed}},
		"forged":                          {data: pack(forged), want: fate{fault: chain.ErrSignature}},
		"after a forgery of it":           {before: pack(forged), data: pack(first), want: fate{kept: true, forward: true}},
		"partly of a later version":       {data: partial, want: fate{kept: true, pull: true, dropped: "later_version"}},
		"one hop short of the cap":        {data: h.relayed(pack(first), hops[1:]...), want: fate{kept: true, forward: true}},
		"at the cap":                      {data: h.relayed(pack(first), hops...), want: fate{kept: true, dropped: "hop_limit"}},
		"round a loop":                    {data: h.relayed(pack(first), self), want: fate{kept: true, dropped: "hop_limit"}},
	} {
		g := New(h.genesis.ID, self.Key())
		if c.before != nil {
			h.offer(g, h.founder.Key(), c.before)
		}
		if got := h.offer(g, cmp.Or(c.from, h.founder).Key(), c.data); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
