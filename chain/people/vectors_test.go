package people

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
	// Counts is as of the whole history.
	Counts *bool `json:"counts,omitempty"`
}

type actVectors struct {
	History []actVector `json:"history"`
	// Devices holds the role of each current one, under its person's name and its own.
	Devices map[string]Role `json:"devices"`
	// Exclusions, Removed, Left and Revoked are what a new key for everyone would name.
	Exclusions []chain.ID  `json:"exclusions"`
	Removed    []chain.ID  `json:"removed"`
	Left       []chain.ID  `json:"left"`
	Revoked    []chain.ID  `json:"revoked"`
	Refused    []actVector `json:"refused"`
}

func filled(n byte) [32]byte            { return [32]byte(bytes.Repeat([]byte{n}, 32)) }
func vectorSigner(n byte) *chain.Signer { return chain.NewSigner(filled(n)) }

// A vectorChain writes one tenure, with nothing left to chance. Payloads are given as the protocol lists their fields.
type vectorChain struct {
	signer *chain.Signer
	group  chain.ID
	tip    *chain.Event
}

func (c *vectorChain) id() chain.ID { return c.tip.Ref().Tenure }

func (c *vectorChain) next(kind string, fields ...any) *chain.Event {
	position := chain.Header{Group: c.group, Author: c.signer.Key(), Time: 1_767_268_800_000}
	if c.tip != nil {
		position.Tenure, position.Seq, position.Prev = c.id(), c.tip.Seq+1, c.tip.ID
	}
	e, err := chain.Compose(position, chain.Draft{Kind: kind, Payload: chain.Encode(fields)})
	if err != nil {
		panic(err)
	}
	c.signer.SignEvents(e)
	c.tip, c.group = e, e.GroupID()
	return e
}

func refs(events ...*chain.Event) (named []chain.Ref) {
	for _, e := range events {
		named = append(named, e.Ref())
	}
	return named
}

func ids(events ...*chain.Event) (named []chain.ID) {
	for _, e := range events {
		named = append(named, e.ID)
	}
	slices.SortFunc(named, chain.ID.Compare)
	return named
}

// The rules look only at the length of a wrap key.
func vectorDevice(name string) Self { return Self{Name: name, WrapKey: make([]byte, WrapKeySize)} }

func vectorRecovery(n byte) Recovery {
	return Recovery{Key: vectorSigner(10 + n).Key(), WrapKey: make([]byte, WrapKeySize), Check: filled(20 + n)}
}

func vectorIdentity(group chain.ID, n byte, name string) identity {
	return newIdentity(group, vectorSigner(n).Key(), name, vectorDevice("first"), vectorRecovery(n))
}

func makeActVectors() (v actVectors) {
	add := func(name string, counts bool, c *vectorChain, kind string, fields ...any) *chain.Event {
		e := c.next(kind, fields...)
		v.History = append(v.History, actVector{Name: name, Record: chain.Append(nil, e), ID: e.ID, Counts: &counts})
		return e
	}
	one, secret, none := &vectorChain{signer: vectorSigner(1)}, vectorSigner(9), []any{}
	id := add("one founds the group", true, one, KindGenesis, []byte("0123456789abcdef"), "vectors", vectorIdentity(chain.ID{}, 1, "one")).ID
	fresh := func(n byte) *vectorChain { return &vectorChain{signer: vectorSigner(n), group: id} }
	forReaders := add("one invites three", true, one, KindInvite, none, secret.Key(), 3, 1_767_355_200_000, false, domainSeen.Hash(nil))
	forBridge := add("one invites a bridge", true, one, KindInvite, none, secret.Key(), 1, 1_767_355_200_000, true, domainSeen.Hash(nil))
	joining := func(by *chain.Event, n byte, name string) []any {
		return []any{by.Ref(), secret.Key(), secret.Sign(domainJoin, joinMessage(id, by.ID, vectorSigner(n).Key())), vectorIdentity(id, n, name)}
	}
	enter := func(n byte, name string, by *chain.Event) (*vectorChain, *chain.Event) {
		c := fresh(n)
		return c, add(name+" joins", true, c, KindJoin, joining(by, n, name)...)
	}
	bridge, _ := enter(5, "bridge", forBridge)
	add("one admits the bridge", true, one, KindAdmit, bridge.id())
	two, _ := enter(2, "two", forReaders)
	three, threesJoin := enter(3, "three", forReaders)
	four, foursJoin := enter(4, "four", forReaders)
	add("the bridge admits two", true, bridge, KindAdmit, two.id())
	add("the bridge welcomes two", false, bridge, KindWelcome, two.id())
	add("one welcomes two", true, one, KindWelcome, two.id())
	add("two welcomes three, and so admits them", true, two, KindWelcome, three.id())
	promoted := add("one promotes two", true, one, KindPromote, none, two.id())
	add("two approves four", true, two, KindApprove, refs(promoted), four.id(), none)
	add("two closes the invite", true, two, KindClose, refs(promoted), forReaders.Ref())
	listed := add("two makes a private circle", true, two, KindList, none, []chain.ID{two.id(), three.id()}, none, none)
	add("three lists four in it", false, three, KindList, refs(listed), []chain.ID{four.id()}, refs(listed), none)
	parted := add("three parts from it", true, three, KindPart, listed.Ref())
	removed := add("two removes three", true, two, KindRemove, refs(promoted), three.id(), refs(parted), none)
	add("three takes a new name beyond the cut", false, three, KindName, "third", none)
	demoted := add("one demotes two", true, one, KindDemote, none, promoted.Ref(), refs(removed))
	add("two removes four beyond the demotion's cut", false, two, KindRemove, refs(promoted), four.id(), none, none)
	add("two takes a new name", true, two, KindName, "second", none)
	left := add("four leaves", true, four, KindLeave, none)

	phone, tablet, back := fresh(6), fresh(7), fresh(8)
	phonesJoin := add("one's phone joins", true, phone, KindDevice, id, []chain.ID{id}, vectorDevice("phone"))
	add("one enrols the phone", true, one, KindEnrol, id, phone.id(), none)
	add("one's tablet joins", true, tablet, KindDevice, id, []chain.ID{phone.id()}, vectorDevice("tablet"))
	enrolled := add("the phone enrols the tablet", true, phone, KindEnrol, id, tablet.id(), none)
	add("the tablet revokes its parent", false, tablet, KindRevoke, id, phone.id(), none, none, none, none)
	add("the phone leaves beyond the coming cut", false, phone, KindLeave, none)
	revoked := add("one revokes the phone and keeps the tablet", true, one, KindRevoke, id, phone.id(), refs(enrolled), []chain.ID{tablet.id()}, none, none)
	add("one's new machine joins", true, back, KindDevice, id, none, vectorDevice("new machine"))
	recovered := add("one's words enrol it", true, fresh(11), KindEnrol, id, back.id(), none)
	handed := add("one's words hand the group to two", true, fresh(11), KindHandover, id, none, two.id(), refs(revoked, recovered))
	add("one invites as the owner, beyond that cut", false, one, KindInvite, none, secret.Key(), 1, 0, false, chain.ID{})
	add("one closes the bridge's invite as an admin", true, one, KindClose, refs(handed), forBridge.Ref())

	v.Devices = map[string]Role{"one/first": Admin, "one/tablet": Admin, "one/new machine": Admin, "second/first": Owner, "bridge/first": Bridge}
	v.Exclusions, v.Removed, v.Left, v.Revoked = ids(removed, demoted, left, revoked, handed), ids(threesJoin), ids(foursJoin), ids(phonesJoin)

	refuse := func(name string, c vectorChain, kind string, fields ...any) {
		v.Refused = append(v.Refused, actVector{Name: name, Refusal: "malformed", Record: chain.Append(nil, c.next(kind, fields...))})
	}
	refuse("a welcome opens a tenure", *fresh(6), KindWelcome, id)
	refuse("a key opens a tenure", *fresh(6), "group.key")
	refuse("a genesis names a group", *fresh(6), KindGenesis, []byte("0123456789abcdef"), "vectors", vectorIdentity(id, 6, "six"))
	refuse("a handover by a device", *one, KindHandover, id, none, two.id(), none)
	refuse("a join with another joiner's proof", *fresh(6), KindJoin, joining(forReaders, 2, "six")...)
	refuse("a device with two parents", *fresh(6), KindDevice, id, []chain.ID{id, id}, vectorDevice("phone"))
	refuse("a short wrap key", *fresh(6), KindDevice, id, none, Self{Name: "phone", WrapKey: make([]byte, 32)})
	refuse("a name of 65 bytes", *two, KindName, strings.Repeat("n", 65), none)
	refuse("a basis of two events", *two, KindPromote, refs(handed, handed), id)
	refuse("65 kept devices", *one, KindRevoke, id, phone.id(), none, slices.Repeat([]chain.ID{id}, 65), none, none)
	refuse("an open group's leave", *two, KindLeave)
	return v
}

func TestActVectors(t *testing.T) {
	vectors := vectortest.Pinned(t, "people.json", makeActVectors())
	read := func(v actVector) (*Act, error) {
		events, err := chain.Parse(v.Record)
		if err = errors.Join(err, chain.Verify(events...)); err != nil {
			t.Fatalf("%s: %v", v.Name, err)
		}
		return Parse(events[0])
	}
	for _, v := range vectors.Refused {
		if _, err := read(v); !errors.Is(err, chain.ErrMalformed) {
			t.Errorf("%s: got %v", v.Name, err)
		}
	}
	var acts []*Act
	unseen := maps.Clone(kinds)
	for _, v := range vectors.History {
		act, err := read(v)
		if err != nil || act.Event.ID != v.ID {
			t.Fatalf("%s: %v", v.Name, err)
		}
		acts = append(acts, act)
		delete(unseen, act.Event.Kind)
	}
	for kind := range unseen {
		t.Errorf("%s has no vector", kind)
	}
	s := Evaluate(acts[0].Event.ID, acts, func(a, b chain.Ref) bool { return a.Seq <= b.Seq })
	for _, v := range vectors.History {
		if s.Counts(v.ID) != *v.Counts {
			t.Errorf("%s: counts is %v", v.Name, !*v.Counts)
		}
	}
	devices := map[string]Role{}
	for _, p := range s.People() {
		for _, d := range p.CurrentDevices() {
			devices[p.Name+"/"+d.Name] = p.Role
		}
	}
	if !maps.Equal(devices, vectors.Devices) {
		t.Errorf("devices %v", devices)
	}
	ban, exclusions := s.Ban(chain.Circle{}), s.Exclusions(chain.Circle{})
	if !slices.EqualFunc(exclusions, vectors.Exclusions, func(ref chain.Ref, id chain.ID) bool { return ref.ID == id }) ||
		!slices.Equal(ban.Removed, vectors.Removed) || !slices.Equal(ban.Left, vectors.Left) || !slices.Equal(ban.Devices, vectors.Revoked) {
		t.Errorf("exclusions %v, ban %v", exclusions, ban)
	}
	if !vectorRecovery(1).Owns(acts[0]) || vectorRecovery(2).Owns(acts[0]) {
		t.Error("the genesis is not one's alone")
	}
}
