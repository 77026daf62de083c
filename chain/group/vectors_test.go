package group

import (
	"bytes"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"idrelay/chain"
	"idrelay/chain/vectortest"
)

type actVector struct {
	Name    string         `json:"name"`
	Refusal string         `json:"refusal,omitempty"`
	Record  vectortest.Hex `json:"record"`
	ID      chain.ID       `json:"id,omitzero"`
	Payload vectortest.Hex `json:"payload,omitempty"`
	// Counts is given for acts, as of the whole history.
	Counts *bool `json:"counts,omitempty"`
}

type actVectors struct {
	History []actVector     `json:"history"`
	Members map[string]Role `json:"members"`
	MaxHops uint64          `json:"max_hops"`
	Refused []actVector     `json:"refused"`
}

func vectorSigner(n byte) *chain.Signer {
	return chain.NewSigner([32]byte(bytes.Repeat([]byte{n}, 32)))
}

// A vectorChain writes one tenure, with nothing left to chance.
type vectorChain struct {
	signer *chain.Signer
	group  chain.ID
	tip    *chain.Event
}

func (c *vectorChain) next(d chain.Draft) *chain.Event {
	position := chain.Header{Group: c.group, Author: c.signer.Key(), Time: 1_767_268_800_000}
	if c.tip != nil {
		position.Tenure, position.Seq, position.Prev = c.tip.Ref().Tenure, c.tip.Seq+1, c.tip.ID
	}
	e, err := chain.Compose(position, d)
	if err != nil {
		panic(err)
	}
	c.signer.SignEvents(e)
	c.tip, c.group = e, e.GroupID()
	return e
}

func makeActVectors() actVectors {
	v := actVectors{Members: map[string]Role{"one": Founder, "second": Member}, MaxHops: 6}
	add := func(name string, counts bool, c *vectorChain, d chain.Draft) *chain.Event {
		e := c.next(d)
		entry := actVector{Name: name, Record: chain.Append(nil, e), ID: e.ID, Payload: e.Payload()}
		if IsAct(e.Kind) {
			entry.Counts = &counts
		}
		v.History = append(v.History, entry)
		return e
	}
	say := func(text string) chain.Draft {
		return chain.Draft{Kind: "chat.message", Channel: "general", Payload: []byte(text)}
	}
	refs := func(events ...*chain.Event) (named []chain.Ref) {
		for _, e := range events {
			named = append(named, e.Ref())
		}
		return named
	}

	one, secret := &vectorChain{signer: vectorSigner(1)}, vectorSigner(9)
	founding := draft(kindGenesis, &genesis{Nonce: [16]byte([]byte("0123456789abcdef")), Group: "vectors", Founder: "one"})
	id := add("one founds the group", true, one, founding).ID
	invited := add("one invites three", true, one, draft(kindInvite, &invite{Key: secret.Key(), Uses: 3, Expires: 1_767_355_200_000}))
	joining := func(signer *chain.Signer, name string) chain.Draft {
		return draft(kindJoin, &join{Invite: invited.Ref(), Key: secret.Key(), Proof: ProveInvite(secret, id, invited.ID, signer.Key()), Name: name})
	}
	enter := func(n byte, name string, by *vectorChain) *vectorChain {
		c := &vectorChain{signer: vectorSigner(n), group: id}
		add(name+" is admitted", true, by, Admit(add(name+" joins", true, c, joining(c.signer, name)).ID))
		return c
	}
	two := enter(2, "two", one)
	three, four := enter(3, "three", two), enter(4, "four", two)
	promoted := add("one promotes two", true, one, draft(kindPromote, &promotion{Tenure: two.tip.Tenure}))
	asAdmin := refs(promoted)
	hops := func(on basis, value uint64, replaces ...*chain.Event) chain.Draft {
		return draft(kindSetting, &setting{Basis: on, Name: "max-hops", Value: value, Replaces: refs(replaces...)})
	}
	first := add("one sets max-hops to 5", true, one, hops(nil, 5))
	second := add("two replaces that with 6", true, two, hops(asAdmin, 6, first))
	add("one sets a value out of range", false, one, hops(nil, 17, second))
	add("four sets a value with no authority", false, four, hops(nil, 1, second))
	add("two closes the invite", true, two, draft(kindClose, &closure{Basis: asAdmin, Invite: invited.Ref()}))
	restored := *three
	left, right := add("three speaks", true, three, say("left")), add("three forks", true, &restored, say("right"))
	add("one records the fork", true, one, ReportFork(left, right))
	add("three speaks beyond the coming cut", false, three, say("too late"))
	add("two removes three", true, two, draft(KindRemove, &removal{Basis: asAdmin, Cut: refs(left, right)}))
	add("one demotes two", true, one, draft(kindDemote, &demotion{Promotion: promoted.Ref(), Cut: refs(two.tip)}))
	add("two sets a value beyond the demotion's cut", false, two, hops(asAdmin, 7, second))
	add("two takes a new name", true, two, Rename("second"))
	add("four leaves", true, four, Leave())
	add("four takes a new name after leaving", false, four, Rename("fourth"))

	refuse := func(name string, c vectorChain, d chain.Draft) {
		v.Refused = append(v.Refused, actVector{Name: name, Refusal: "malformed", Record: chain.Append(nil, c.next(d))})
	}
	newcomer, elsewhere := vectorChain{signer: vectorSigner(5), group: id}, *one
	elsewhere.group = invited.ID
	refuse("a message opens a tenure", newcomer, say("hello"))
	refuse("a genesis names a group", newcomer, founding)
	refuse("a join inside a tenure", *two, joining(two.signer, "two"))
	refuse("a join with another joiner's proof", newcomer, joining(two.signer, "five"))
	refuse("an empty name", *two, Rename(""))
	refuse("a name of 65 bytes", *two, Rename(strings.Repeat("n", 65)))
	refuse("a name that is not UTF-8", *two, chain.Draft{Kind: kindName, Payload: []byte("\x81\x61\xff")})
	refuse("a payload that is not canonical", *two, chain.Draft{Kind: KindLeave, Payload: []byte("\x98\x00")})
	refuse("a basis of two promotions", *two, hops(refs(promoted, promoted), 5))
	refuse("an empty cut", *one, draft(KindRemove, &removal{}))
	refuse("a cut of 17 tips", *one, draft(KindRemove, &removal{Cut: slices.Repeat(refs(left), 17)}))
	refuse("a cut of two tenures", *one, draft(KindRemove, &removal{Cut: refs(left, second)}))
	refuse("a fork proof that proves nothing", *one, ReportFork(left, left))
	refuse("a fork in another group", elsewhere, ReportFork(left, right))
	return v
}

func TestActVectors(t *testing.T) {
	vectors := vectortest.Pinned(t, "acts.json", makeActVectors())
	read := func(v actVector) *chain.Event {
		events, err := chain.Parse(v.Record)
		if err = errors.Join(err, chain.Verify(events...)); err != nil {
			t.Fatalf("%s: %v", v.Name, err)
		}
		return events[0]
	}
	for _, v := range vectors.Refused {
		if _, err := Parse(read(v)); !errors.Is(err, chain.ErrMalformed) {
			t.Errorf("%s: got %v", v.Name, err)
		}
	}

	var acts []*Act
	prev, unseen := map[chain.ID]chain.ID{}, maps.Clone(bodies)
	for _, v := range vectors.History {
		e := read(v)
		act, err := Parse(e)
		if err != nil || e.ID != v.ID || (act == nil) != (v.Counts == nil) {
			t.Fatalf("%s: event %s, act %v: %v", v.Name, e.ID, act, err)
		}
		if prev[e.ID] = e.Prev; act != nil {
			acts = append(acts, act)
			delete(unseen, e.Kind)
		}
	}
	for kind := range unseen {
		t.Errorf("%s has no vector", kind)
	}
	state := Evaluate(vectors.History[0].ID, acts, func(a, b chain.Ref) bool {
		for !b.ID.IsZero() && b.ID != a.ID {
			b.ID = prev[b.ID]
		}
		return b.ID == a.ID
	})
	for _, v := range vectors.History {
		if v.Counts != nil && state.Counts(v.ID) != *v.Counts {
			t.Errorf("%s: counts is %v", v.Name, !*v.Counts)
		}
	}
	members := map[string]Role{}
	for _, member := range state.Members() {
		members[member.Name] = member.Role
	}
	if !maps.Equal(members, vectors.Members) || state.Value(MaxHops) != vectors.MaxHops {
		t.Errorf("members %v, max-hops %d", members, state.Value(MaxHops))
	}
}
