package enrol

import (
	"bytes"
	"testing"
	"time"

	"idrelay/chain"
	"idrelay/chain/people"
	"idrelay/chain/seal"
	"idrelay/chain/vectortest"
	"idrelay/chain/words"
	"idrelay/relay/internal/ticket"
	"idrelay/relay/internal/wire"
)

func signer(n byte) *chain.Signer { return chain.NewSigner([32]byte(bytes.Repeat([]byte{n}, 32))) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Signer 1 is the parent or the server, 2 the newcomer, and 9 the ticket.
var (
	parent, newcomer = signer(1), signer(2)
	groupID          = chain.ID{0xa1}
	linkTicket       = &ticket.Ticket{Kind: ticket.Device, Group: groupID, Invite: chain.ID(parent.Key()), Secret: signer(9).Seed()}
	when             = time.UnixMilli(1_800_000_000_000)
	owner            = words.Words{}
)

func selfOf(s *chain.Signer) people.Self {
	return people.Self{Name: "device", WrapKey: seal.DeviceKey(s).Public()}
}

func found(r people.Recovery) *chain.Event {
	return must(people.Newcomer{Signer: parent, Name: "ann", Device: selfOf(parent), Recovery: r}.Found("team", when))
}

func offerOf(genesis *chain.Event) *Offer {
	return &Offer{Recovery: owner.Recovery(), Places: []Place{{Genesis: chain.Append(nil, genesis), Person: genesis.ID, Parent: genesis.ID}}}
}

func joinOf(by *chain.Signer, group, person, parent chain.ID) []byte {
	return chain.Append(nil, must(people.NewDevice(by, selfOf(by), group, person, parent, when)))
}

func TestVectors(t *testing.T) {
	type vector struct {
		Name    string         `json:"name"`
		Type    string         `json:"type"`
		Refusal string         `json:"refusal,omitempty"`
		Message vectortest.Hex `json:"message"`
	}
	knock, claim := NewKnock(linkTicket, newcomer.Key()), NewClaim(owner.Signer(), newcomer.Key(), parent.Key())
	elsewhere, diverted, syncing := *linkTicket, knock, claim
	elsewhere.Group, diverted.Device, syncing.Step, syncing.Person = chain.ID{0xb2}, signer(3).Key(), Sync, chain.ID{0xc3}
	tips, contact := []chain.Ref{{Tenure: chain.ID{1}, Seq: 2, ID: chain.ID{3}}}, ticket.Contact{Member: parent.Key(), Addrs: [][]byte{{4, 192, 0, 2, 1, 6, 0x1c, 0xfc}}}
	record := []byte("record")
	made := []vector{
		{"a knock", "knock", "", chain.Encode(knock)},
		{"for another newcomer", "knock", "proof", chain.Encode(NewKnock(linkTicket, signer(3).Key()))},
		{"for another group", "knock", "proof", chain.Encode(NewKnock(&elsewhere, newcomer.Key()))},
		{"for another device", "knock", "proof", chain.Encode(diverted)},
		{"a claim", "claim", "", chain.Encode(claim)},
		{"for a sync", "claim", "", chain.Encode(syncing)},
		{"for another server", "claim", "proof", chain.Encode(NewClaim(owner.Signer(), newcomer.Key(), signer(3).Key()))},
		{"by another claimant", "claim", "proof", chain.Encode(NewClaim(owner.Signer(), signer(3).Key(), parent.Key()))},
		{"with the peers swapped", "claim", "proof", chain.Encode(NewClaim(owner.Signer(), parent.Key(), newcomer.Key()))},
		{"a passed knock", "passed", "", chain.Encode(Passed{knock, newcomer.Key()})},
		{"unknown", "answer", "", chain.Encode(Answer{})},
		{"ready", "answer", "", chain.Encode(Answer{Ready})},
		{"used", "answer", "", chain.Encode(Answer{Used})},
		{"ended", "answer", "", chain.Encode(Answer{Ended})},
		{"busy", "answer", "", chain.Encode(Answer{Busy})},
		{"an offer", "offer", "", chain.Encode(Offer{owner.Recovery(), []Place{{record, chain.ID{1}, chain.ID{2}, []ticket.Contact{contact}}}})},
		{"joins", "joins", "", chain.Encode(Joins{[][]byte{record, {}}, contact.Addrs})},
		{"linked", "outcome", "", chain.Encode(Outcome{Tips: tips})},
		{"refused", "outcome", "", chain.Encode(Outcome{Refusal: "why"})},
		{"a holding", "holding", "", chain.Encode(Holding{record, tips, tips})},
		{"the last", "holding", "", chain.Encode(Holding{})},
		{"all taken", "taken", "", chain.Encode(Taken{true})},
	}
	for _, v := range vectortest.Pinned(t, "devices.json", made) {
		message := map[string]any{
			"knock": new(Knock), "claim": new(Claim), "passed": new(Passed), "answer": new(Answer), "offer": new(Offer),
			"joins": new(Joins), "outcome": new(Outcome), "holding": new(Holding), "taken": new(Taken),
		}[v.Type]
		good := wire.Decode(v.Message, message) == nil && bytes.Equal(chain.Encode(message), v.Message)
		switch m := message.(type) {
		case *Knock:
			good = good && m.Proves(groupID, newcomer.Key())
		case *Claim:
			good = good && m.Proves(newcomer.Key(), parent.Key())
		}
		if good != (v.Refusal == "") {
			t.Errorf("%s %q: accepted is %v", v.Type, v.Name, good)
		}
	}
}

func TestAParentTakesOnlyTheJoinThatItOffered(t *testing.T) {
	genesis := found(owner.Recovery())
	offer, id, other := offerOf(genesis), genesis.ID, chain.ID{7}
	good := joinOf(newcomer, id, id, id)
	for name, records := range map[string][][]byte{
		"":                       {good},
		"another's":              {joinOf(signer(3), id, id, id)},
		"in another group":       {joinOf(newcomer, other, id, id)},
		"as another person":      {joinOf(newcomer, id, other, id)},
		"under another parent":   {joinOf(newcomer, id, id, other)},
		"under the recovery key": {joinOf(newcomer, id, id, chain.ID{})},
		"a genesis":              {offer.Places[0].Genesis},
		"two in one":             {append(bytes.Clone(good), good...)},
		"one too many":           {good, good},
	} {
		if _, err := (&Joins{Records: records}).Check(offer, []chain.ID{id}, newcomer.Key()); (err == nil) != (name == "") {
			t.Errorf("the join %q: %v", name, err)
		}
	}
}

func TestALookAlikeIsNotOwned(t *testing.T) {
	copied := owner.Recovery()
	copied.Check = [32]byte{} // all that a group's members see
	if (&Holding{First: chain.Append(nil, found(copied))}).Owned(owner.Recovery()) != nil {
		t.Error("a genesis that copies the public keys passes")
	}
	if (&Holding{First: chain.Append(nil, found(owner.Recovery()))}).Owned(owner.Recovery()) == nil {
		t.Error("the person's own genesis does not pass")
	}
}

func FuzzMessages(f *testing.F) {
	public := owner.Recovery()
	genesis := found(public)
	offer, id := offerOf(genesis), genesis.ID
	for _, seed := range []any{
		offer, Joins{Records: [][]byte{joinOf(newcomer, id, id, id)}}, Holding{First: offer.Places[0].Genesis},
		Passed{NewKnock(linkTicket, newcomer.Key()), newcomer.Key()}, NewClaim(owner.Signer(), newcomer.Key(), parent.Key()),
	} {
		f.Add(chain.Encode(seed))
	}
	f.Fuzz(func(t *testing.T, message []byte) {
		if o := new(Offer); wire.Decode(message, o) == nil {
			if geneses, err := o.Check(); err == nil && len(geneses) != len(o.Places) {
				t.Fatal("a place has no genesis")
			}
		}
		if j := new(Joins); wire.Decode(message, j) == nil {
			if joins, err := j.Check(offer, []chain.ID{id}, newcomer.Key()); err == nil && joins[0] != nil && joins[0].Author != newcomer.Key() {
				t.Fatal("another's join passes")
			}
		}
		if h := new(Holding); wire.Decode(message, h) == nil {
			if first := h.Owned(public); first != nil && first.Author != parent.Key() {
				t.Fatal("a look-alike passes")
			}
		}
		if p := new(Passed); wire.Decode(message, p) == nil && p.Knock.Proves(groupID, p.Newcomer) && p.Newcomer != newcomer.Key() {
			t.Fatal("a knock passes for another newcomer")
		}
		if c := new(Claim); wire.Decode(message, c) == nil && c.Key == public.Key && c.Proves(parent.Key(), newcomer.Key()) {
			t.Fatal("a server can use a claim in return")
		}
	})
}
