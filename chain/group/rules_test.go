package group

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"idrelay/chain"
)

// A story writes acts as given, with no check that their authors may.
type story struct {
	*testing.T
	id      chain.ID
	acts    []*Act
	prev    map[chain.ID]chain.Ref
	founder *person
	secret  *chain.Signer
	invite  chain.Ref
}

type person struct {
	*story
	signer *chain.Signer
	head   chain.Ref
}

func newStory(t *testing.T) *story {
	s := &story{T: t, prev: map[chain.ID]chain.Ref{}, secret: chain.GenerateSigner()}
	s.founder = &person{story: s, signer: chain.GenerateSigner()}
	s.id = s.founder.record(NewGenesis(s.founder.signer, "story", "founder", time.Time{})).ID
	s.invite = s.founder.does(kindInvite, &invite{Key: s.secret.Key(), Uses: 99, Expires: 1 << 50})
	return s
}

func (p *person) record(e *chain.Event, err error) chain.Ref {
	p.Helper()
	var act *Act
	if err == nil {
		act, err = Parse(e)
	}
	if err != nil {
		p.Fatal(err)
	}
	p.signer.SignEvents(e)
	p.acts, p.prev[e.ID], p.head = append(p.acts, act), p.head, e.Ref()
	return p.head
}

func (p *person) does(kind string, b body) chain.Ref {
	p.Helper()
	header := chain.Header{Group: p.id, Author: p.signer.Key(), Tenure: p.head.Tenure, Seq: p.head.Seq + 1, Prev: p.head.ID}
	return p.record(chain.Compose(header, draft(kind, b)))
}

func (s *story) joiner(by chain.Ref) *person {
	p := &person{story: s, signer: chain.GenerateSigner()}
	p.record(NewJoin(p.signer, s.secret, s.id, by, fmt.Sprint("m", len(s.acts)), time.Time{}))
	return p
}

func (p *person) admits(other *person) *person {
	p.does(kindAdmit, &admit{Join: other.head.Tenure})
	return other
}

func (s *story) member() *person { return s.founder.admits(s.joiner(s.invite)) }

func (s *story) admin() (*person, basis) {
	p := s.member()
	return p, basis{s.founder.does(kindPromote, &promotion{Tenure: p.head.Tenure})}
}

func (p *person) cut() []chain.Ref { return []chain.Ref{p.head} }

func (s *story) state() *State { return Evaluate(s.id, s.acts, s.lineage) }

func (s *story) lineage(a, b chain.Ref) bool {
	for b.Seq > a.Seq {
		b = s.prev[b.ID]
	}
	return a == b
}

func (p *person) is(role Role) {
	p.Helper()
	var got Role
	if t := p.state().Member(p.signer.Key()); t != nil {
		got = t.Role
	}
	if got != role {
		p.Fatalf("role %q, want %q", got, role)
	}
}

const outsider Role = ""

func TestOnlyTheFounderPromotesAndNobodyRemovesTheFounder(t *testing.T) {
	s := newStory(t)
	admin, on := s.admin()
	member := s.member()
	admin.does(kindPromote, &promotion{Tenure: member.head.Tenure})
	admin.does(KindRemove, &removal{Basis: on, Cut: s.founder.cut()})
	s.founder.does(KindRemove, &removal{Cut: s.founder.cut()})
	member.does(KindRemove, &removal{Basis: on, Cut: admin.cut()})
	member.is(Member)
	admin.is(Admin)
	s.founder.is(Founder)
}

func TestAdminsCannotRemoveEachOtherWithoutNamingEveryDemotion(t *testing.T) {
	s := newStory(t)
	a, onA := s.admin()
	b, onB := s.admin()
	a.does(KindRemove, &removal{Basis: onA, Cut: b.cut()})
	b.does(KindRemove, &removal{Basis: onB, Cut: a.cut()})
	a.is(Admin)
	b.is(Admin)

	demoted := s.founder.does(kindDemote, &demotion{Promotion: onB[0], Cut: b.cut()})
	b.is(Member)
	a.does(KindRemove, &removal{Basis: onA, Cut: b.cut(), Demotions: []chain.Ref{demoted}})
	b.is(outsider)
	s.founder.does(kindPromote, &promotion{Tenure: b.head.Tenure})
	b.is(Admin)
}

func TestADemotionCutsOnlyActsThatRestOnItsPromotion(t *testing.T) {
	s := newStory(t)
	admin, on := s.admin()
	early := admin.does(kindInvite, &invite{Basis: on, Key: s.secret.Key(), Uses: 9, Expires: 1 << 50})
	s.founder.does(kindDemote, &demotion{Promotion: on[0], Cut: admin.cut()})
	late := admin.does(kindInvite, &invite{Basis: on, Key: s.secret.Key(), Uses: 9, Expires: 1 << 50})
	admin.admits(s.joiner(early)).is(Member)
	void := s.founder.admits(s.joiner(late))
	void.is(outsider)
	if s.state().Invite(early.ID).Refusal(time.Time{}) == nil {
		t.Fatal("a demoted admin's invite is still open")
	}
	s.founder.does(kindPromote, &promotion{Tenure: void.head.Tenure})
	void.is(Admin)
}

func TestBackDatingGainsNothingUntilACutIsWidened(t *testing.T) {
	s := newStory(t)
	removed := s.member()
	before := removed.admits(s.joiner(s.invite))
	s.founder.does(KindRemove, &removal{Cut: removed.cut()})
	removed.head = s.prev[removed.head.ID] // a fork from before the cut
	puppet := removed.admits(s.joiner(s.invite))
	second := puppet.admits(s.joiner(s.invite))
	before.is(Member)
	puppet.is(outsider)
	second.is(outsider)
	if reason, proof := s.state().Verdict(second.signer.Key()); reason == "" || !slices.ContainsFunc(proof, func(e *chain.Event) bool { return e.Kind == KindRemove }) {
		t.Fatalf("verdict %q, with %d events", reason, len(proof))
	}

	admin, on := s.admin()
	admin.does(KindRemove, &removal{Basis: on, Cut: removed.cut()})
	removed.is(outsider)
	second.is(Member)
}

func TestOutsidersCannotAdmitEachOther(t *testing.T) {
	s := newStory(t)
	a, b := s.joiner(s.invite), s.joiner(s.invite)
	a.admits(b).admits(a).admits(a).is(outsider)
	b.is(outsider)
	s.founder.admits(a)
	b.is(Member)
}

func TestAJoinNeedsItsInvitesOwnKey(t *testing.T) {
	s := newStory(t)
	s.secret = chain.GenerateSigner()
	s.member().is(outsider)
}

func TestALeaveRetractsNothingAndEndsAuthority(t *testing.T) {
	s := newStory(t)
	admin, on := s.admin()
	friend := admin.admits(s.joiner(s.invite))
	admin.does(KindLeave, &leave{})
	admin.does(KindRemove, &removal{Basis: on, Cut: friend.cut()})
	admin.admits(s.joiner(s.invite)).is(outsider)
	admin.is(outsider)
	friend.is(Member)
}

func TestSettingsNeverRollBack(t *testing.T) {
	s := newStory(t)
	admin, on := s.admin()
	set := func(p *person, on basis, value uint64, replaces ...chain.Ref) chain.Ref {
		return p.does(kindSetting, &setting{Basis: on, Name: MaxHops.name, Value: value, Replaces: replaces})
	}
	expect := func(want uint64) {
		t.Helper()
		if got := s.state().Value(MaxHops); got != want {
			t.Fatalf("max-hops is %d, want %d", got, want)
		}
	}
	set(s.member(), nil, 9)
	set(s.founder, nil, 99)
	expect(4)
	a, b := set(s.founder, nil, 5), set(admin, on, 6)
	expect(map[bool]uint64{true: 5, false: 6}[a.ID.Compare(b.ID) > 0])

	cut := admin.cut()
	between := set(admin, on, 7, a, b)
	set(s.founder, nil, 8, between)
	s.founder.does(kindDemote, &demotion{Promotion: on[0], Cut: cut})
	expect(8)
	if n := len(s.state().settings.Get(MaxHops)); n != 1 {
		t.Fatalf("%d values stand", n)
	}

	other, onOther := s.admin()
	other.does(kindSetting, &setting{Basis: onOther, Name: MinVersion.name, Value: 2})
	if s.state().Value(MinVersion) != 1 {
		t.Fatal("an admin set the lowest version")
	}
}

func TestAProofOfStandingGetsNoBenefitOfTheDoubt(t *testing.T) {
	s := newStory(t)
	honest, removed, left := s.member(), s.member(), s.member()
	s.founder.does(KindRemove, &removal{Cut: removed.cut()})
	beforeLeaving := left.head
	left.does(KindLeave, &leave{})
	known := s.state()

	left.head = beforeLeaving
	for admitter, want := range map[*person]bool{honest: true, removed: false, left: false} {
		s.acts = slices.DeleteFunc(slices.Clone(s.acts), func(a *Act) bool { return a.Event.Kind == KindRemove || a.Event.Kind == KindLeave })
		key := admitter.admits(s.joiner(s.invite)).signer.Key()
		shown, err := ParseProof(chain.Append(nil, s.state().Standing(key)...))
		if err != nil || !EverAdmitted(s.id, shown, key) || EverAdmitted(chain.ID{1}, shown, key) {
			t.Fatalf("the proof does not lead back to this genesis alone: %v", err)
		}
		if got := known.Suppose(shown).Member(key) != nil; got != want {
			t.Errorf("vouched: %t, want %t", got, want)
		}
	}
}
