package group

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"idrelay/chain"
)

// A brawl is a seeded story in which anyone may write anything: acts beyond their role, on old positions,
// after leaving, and naming events of the wrong kind. Enough of it is in order for a group to form.
type brawl struct {
	*story
	*rand.Rand
	people []*person
	// mischief is the percentage of choices that are made blindly.
	mischief int
}

func newBrawl(t *testing.T, seed uint64, steps int) *brawl {
	b := &brawl{story: &story{T: t, prev: map[chain.ID]chain.Ref{}, secret: vectorSigner(99)}, Rand: rand.New(rand.NewPCG(seed, 0))}
	b.mischief = []int{3, 10, 30}[seed%3]
	b.founder = &person{story: b.story, signer: vectorSigner(0)}
	b.id = b.founder.record(open(b.founder.signer, chain.ID{}, time.UnixMilli(int64(seed)), draft(kindGenesis, &genesis{Group: "brawl", Founder: "founder"}))).ID
	b.people = []*person{b.founder}
	b.founder.does(kindInvite, &invite{Key: b.secret.Key(), Uses: 3, Expires: 1 << 50})
	for range steps {
		b.step()
	}
	return b
}

func (b *brawl) blind() bool { return b.IntN(100) < b.mischief }

func (b *brawl) anyone() *person { return b.people[b.IntN(len(b.people))] }

// an returns an act that fits, if there is one and the choice is not blind.
func (b *brawl) an(fits func(*Act) bool) *Act {
	acts := slices.DeleteFunc(slices.Clone(b.acts), func(a *Act) bool { return !fits(a) })
	if len(acts) == 0 || b.blind() {
		acts = b.acts
	}
	return acts[b.IntN(len(acts))]
}

func (b *brawl) a(kind string) chain.Ref {
	return b.an(func(a *Act) bool { return a.Event.Kind == kind }).ref
}

// several returns up to three acts of a kind.
func (b *brawl) several(kind string) (refs []chain.Ref) {
	for range b.IntN(4) {
		refs = append(refs, b.a(kind))
	}
	return refs
}

// promotion returns a promotion and whom it is of, or else the founder.
func (b *brawl) promotion() (*person, basis) {
	act := b.act(b.a(kindPromote))
	for _, p := range b.people {
		if promoted, ok := act.body.(*promotion); ok && promoted.Tenure == p.head.Tenure {
			return p, basis{act.ref}
		}
	}
	return b.founder, nil
}

func (b *brawl) act(ref chain.Ref) *Act {
	return b.acts[slices.IndexFunc(b.acts, func(a *Act) bool { return a.ref == ref })]
}

func (b *brawl) official() (p *person, on basis) {
	if p, on = b.promotion(); b.IntN(2) == 0 {
		p, on = b.founder, nil
	}
	if b.blind() {
		p = b.anyone()
	}
	return p, on
}

// cutOf returns a person's head, or earlier events, or a message that follows the head.
func (b *brawl) cutOf(p *person) []chain.Ref {
	earlier := func() chain.Ref { return b.an(func(a *Act) bool { return a.ref.Tenure == p.head.Tenure }).ref }
	switch x, y := earlier(), earlier(); b.IntN(4) {
	case 0:
		return slices.DeleteFunc([]chain.Ref{x, y}, func(tip chain.Ref) bool { return tip.Tenure != x.Tenure })
	case 1:
		message := b.message(p, "")
		b.prev[message.ID] = p.head
		return []chain.Ref{message.Ref()}
	}
	return p.cut()
}

func (b *brawl) message(p *person, text string) *chain.Event {
	header := chain.Header{Group: b.id, Author: p.signer.Key(), Tenure: p.head.Tenure, Seq: p.head.Seq + 1, Prev: p.head.ID}
	e, err := chain.Compose(header, chain.Draft{Kind: "chat.message", Payload: []byte(text)})
	if err != nil {
		b.Fatal(err)
	}
	p.signer.SignEvents(e)
	return e
}

func (b *brawl) step() {
	p, other := b.anyone(), b.anyone()
	if b.blind() && p.head.Seq > 0 {
		p.head = b.prev[p.head.ID]
	}
	if b.blind() && b.blind() { //nolint:staticcheck // each call throws the dice
		p = &person{story: b.story, signer: other.signer, head: p.head} // in another's tenure
	}
	official, on := b.official()
	switch n := b.IntN(100); {
	case n < 25:
		b.join(p)
	case n < 30:
		p.admits(other)
	case n < 38:
		official.does(kindInvite, &invite{Basis: on, Key: b.secret.Key(), Uses: b.Uint32N(4), Expires: 1 << 50})
	case n < 41:
		official.does(kindClose, &closure{Basis: on, Invite: b.a(kindInvite)})
	case n < 48:
		official.does(kindPromote, &promotion{Tenure: other.head.Tenure})
	case n < 52:
		if admin, promoted := b.promotion(); promoted != nil {
			official.does(kindDemote, &demotion{Promotion: promoted[0], Cut: b.cutOf(admin)})
		}
	case n < 63:
		official.does(KindRemove, &removal{Basis: on, Cut: b.cutOf(other), Demotions: b.several(kindDemote)})
	case n < 78:
		key := brawlSettings[b.IntN(len(brawlSettings))]
		official.does(kindSetting, &setting{Basis: on, Name: key.name, Subject: []byte(key.subject), Value: b.Uint64N(20), Replaces: b.several(kindSetting)})
	case n < 85 && (p != b.founder || b.blind()):
		p.does(KindLeave, &leave{})
	case n < 89:
		p.does(kindFork, &forkProof{Proof: chain.ProveFork(b.message(other, "one"), b.message(other, "two"))})
	default:
		p.does(kindName, &rename{Name: fmt.Sprint("n", b.IntN(9))})
	}
}

var brawlSettings = []Setting{MaxHops, MinVersion, ChannelKeep("a"), ChannelKeep("b")}

// join draws on few keys, so that some hold several tenures.
func (b *brawl) join(admitter *person) {
	p, secret := &person{story: b.story, signer: vectorSigner(byte(b.IntN(12)))}, b.secret
	if b.blind() {
		secret = p.signer
	}
	p.record(NewJoin(p.signer, secret, b.id, b.a(kindInvite), fmt.Sprint("m", len(b.acts)), time.UnixMilli(b.Int64N(99))))
	if b.people = append(b.people, p); !b.blind() {
		[]*person{admitter, b.founder}[b.IntN(2)].admits(p)
	}
}

// shuffled returns the acts in a random order. Each follows the opening of its tenure and, if causal, all else that it depends on.
func (b *brawl) shuffled(causal bool) (order []*Act) {
	pending, waiting := slices.Clone(b.acts), map[chain.ID]bool{}
	for _, act := range pending {
		waiting[act.ref.ID] = true
	}
	for len(pending) > 0 {
		i := b.IntN(len(pending))
		act, needs := pending[i], []chain.Ref(nil)
		if act.ref.Seq > 0 {
			needs = append(needs, opening(act.ref.Tenure))
		}
		if causal {
			for _, ref := range append(act.Names(), act.ref) {
				needs = append(needs, b.prev[ref.ID])
			}
			needs = append(needs, act.Names()...)
		}
		if !slices.ContainsFunc(needs, func(ref chain.Ref) bool { return waiting[ref.ID] }) {
			order, pending, waiting[act.ref.ID] = append(order, act), slices.Delete(pending, i, i+1), false
		}
	}
	return order
}
