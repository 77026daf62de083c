package node_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"testing/cryptotest"
	"testing/synctest"
	"time"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/eventstore"
	"idrelay/node"
)

var (
	seeds     = flag.Uint64("seeds", 2, "how many seeds each chaos test runs")
	firstSeed = flag.Uint64("seed", 1, "the first of them")
	starters  = flag.Int("chaos-members", 5, "how many members it starts with")
)

// A chaos does random things to a group. The seed fixes what is done, and the keys.
// Only the order in which goroutines run differs from run to run.
type chaos struct {
	*world
	*rand.Rand
	seed    uint64
	founder *member
	ticket  string
	// acked holds each acknowledged message's author. What a removed one wrote may rightly be cut off.
	acked map[node.ID]*member
	told  map[*member]*tally[node.Entry]
	// withheld holds events that their authors have signed, and have kept back so far.
	withheld map[*member][]*chain.Event
	homes    int
}

func TestChaos(t *testing.T) {
	eachSeed(t, func(w *world, seed uint64) {
		c := newChaos(w, seed, w.found)
		c.run(c.step, func() {})
	})
}

func TestASeedFixesTheKeys(t *testing.T) {
	if raceDetector {
		t.Skip("see fixKeys")
	}
	keys := func(seed uint64) (all string) {
		simulateSeed(t, seed, func(w *world) {
			c := newChaos(w, seed, w.foundEncrypted)
			for _, m := range c.members {
				all += fmt.Sprintln(m.g.ID(), m.ID(), m.saveWords())
			}
			c.reseed(-1)
			c.publish(c.founder, 1)
			all += fmt.Sprintln(c.founder.key().Secret)
		})
		return all
	}
	if first, again, other := keys(1), keys(1), keys(2); first != again || first == other {
		t.Errorf("one seed gave\n%sand\n%sand another\n%s", first, again, other)
	}
}

// eachSeed runs one at a time, since a process has one source of keys.
func eachSeed(t *testing.T, story func(w *world, seed uint64)) {
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			simulateSeed(t, seed, func(w *world) { story(w, seed) })
		})
	}
}

func newChaos(w *world, seed uint64, found func(string, ...func(*node.Config)) *member) *chaos {
	c := &chaos{
		world: w, seed: seed,
		acked: map[node.ID]*member{}, told: map[*member]*tally[node.Entry]{}, withheld: map[*member][]*chain.Event{},
	}
	c.reseed(0)
	c.founder = found("m0")
	c.keepFollowing(c.founder)
	for i := range *starters - 1 {
		c.reseed(1 + i)
		c.join()
	}
	return c
}

// reseed gives each turn its own choices and keys, so that they do not depend on how much the nodes have drawn meanwhile.
func (c *chaos) reseed(turn int) {
	c.Rand = rand.New(rand.NewPCG(c.seed, uint64(turn)))
	c.fixKeys(c.Uint64())
}

// fixKeys starts the source of keys afresh, at a moment when no other goroutine can draw from it.
// The race detector cannot see that, so under it the keys stay random.
func (c *chaos) fixKeys(seed uint64) {
	if synctest.Wait(); !raceDetector {
		cryptotest.SetGlobalRandom(c.T, seed)
	}
}

func (c *chaos) run(step, help func()) {
	for i := range 80 {
		c.reseed(-1 - i)
		pause := time.Duration(c.ExpFloat64() * float64(400*time.Millisecond))
		step()
		c.pass(pause)
	}
	members := c.heal(help)
	for _, m := range members {
		c.audit(m, members)
	}
}

// keepFollowing goes on from the last cursor, as an app does after each restart.
func (c *chaos) keepFollowing(m *member) {
	if c.told[m] == nil {
		c.told[m] = new(tally[node.Entry])
	}
	told, q := c.told[m], node.Query{Follow: true, All: true}
	if all := told.all(); len(all) > 0 {
		q.After = all[len(all)-1].Cursor
	}
	go func(g *node.Group) {
		for entry, err := range g.Read(context.Background(), q) {
			if err == nil {
				told.add(entry)
			} else if !errors.Is(err, node.ErrClosed) {
				c.Errorf("%s's follower: %v", m.name, err)
			}
		}
	}(m.g)
	synctest.Wait()
}

func (c *chaos) running() []*member {
	return slices.DeleteFunc(slices.Clone(c.members), func(m *member) bool { return m.g == nil })
}

func (c *chaos) any() *member {
	running := c.running()
	return running[c.IntN(len(running))]
}

func (c *chaos) step() {
	switch m, n := c.any(), c.IntN(100); {
	case n < 35:
		c.publish(m, 1)
	case n < 40:
		c.publish(m, 50+c.IntN(300))
	case n < 50:
		c.partition()
	case n < 55:
		c.route(nil)
	case n < 60:
		c.net.Degrade(time.Duration(1+c.IntN(150))*time.Millisecond, c.Float64()*0.15)
	case n < 67:
		c.restart(m)
	case n < 73:
		c.join()
	case n < 86:
		c.govern()
	default:
		c.misbehave(m)
	}
}

func (c *chaos) publish(m *member, n int) {
	var all []node.Pending
	for range n {
		message := node.Message{Payload: fmt.Append(nil, "message ", c.Uint64())}
		if c.IntN(5) == 0 {
			message.Expires = time.Now().Add(time.Duration(c.IntN(120)) * time.Second)
		}
		if pending, err := m.g.Submit(c.Context(), message); err == nil {
			all = append(all, pending)
		} else if !errors.Is(err, node.ErrNotMember) && (!m.g.Encrypted() || !errors.Is(err, node.ErrNotAllowed)) {
			c.Fatal(err)
		}
	}
	for _, pending := range all {
		if receipt, err := pending.Wait(c.Context()); err == nil {
			c.acked[receipt.ID] = m
		}
	}
}

func (c *chaos) partition() {
	links, density := [][2]*member{}, c.Float64()
	for i, a := range c.members {
		for _, b := range c.members[:i] {
			if c.Float64() < density {
				links = append(links, [2]*member{a, b})
			}
		}
	}
	c.route(links)
}

// restart stops a node, or kills it, and starts it with another error in its clock.
func (c *chaos) restart(m *member) {
	if old := m.config.Home; c.IntN(2) == 0 {
		synctest.Wait()
		c.homes++
		m.config.Home = m.copyHome(fmt.Sprint("killed", c.homes))
		m.vanish()
		known := len(c.told[m].all())
		m.stop()
		synctest.Wait()
		c.told[m].cut(known)
		c.check(os.RemoveAll(old))
		c.route(nil)
	}
	m.stop()
	c.pass(time.Duration(c.IntN(5000)) * time.Millisecond)
	skewed(time.Duration(c.NormFloat64() * float64(time.Hour)))(&m.config)
	m.start()
	c.keepFollowing(m)
}

func (c *chaos) join() {
	if len(c.members) >= *starters+4 {
		return
	}
	if invite, err := c.any().g.Invite(c.Context(), node.InviteOptions{Uses: 2}); err == nil {
		c.ticket = invite.Ticket
	} else if c.ticket == "" || c.IntN(2) == 0 {
		c.ticket = c.founder.ticket(2)
	}
	c.enter(func(ctx context.Context, m *member) {
		c.check(m.MakeWords()) // before a handshake draws from the same source
		m.g, _ = m.Join(ctx, c.ticket, nil)
	})
}

// enter starts a node, and gives it a while to get into the group.
func (c *chaos) enter(try func(context.Context, *member)) *member {
	place := c.seed<<32 + uint64(len(c.members))<<1
	c.fixKeys(place)
	m := c.add(fmt.Sprint("m", len(c.members)))
	c.fixKeys(place + 1)
	ctx, cancel := context.WithTimeout(c.Context(), 20*time.Second)
	defer cancel()
	if try(ctx, m); m.g != nil {
		c.keepFollowing(m)
	} else {
		m.stop() // perhaps admitted, but never heard from again
	}
	return m
}

// govern has anyone try anything. Most attempts are refused, and some are voided later.
func (c *chaos) govern() {
	by, target := c.any(), c.any()
	if c.IntN(2) == 0 {
		by = c.founder
	}
	if c.founder.g.Encrypted() && target.person() == c.founder.person() {
		return // a later owner could remove the one by whose view the end is judged
	}
	switch c.IntN(6) {
	case 0, 1:
		_ = by.g.Promote(c.Context(), target.ID())
	case 2:
		_ = by.g.Demote(c.Context(), target.ID())
	case 3:
		_ = by.g.Set(c.Context(), node.MaxHops, 1+c.Uint64N(4))
	default:
		_ = by.g.Remove(c.Context(), target.ID())
	}
}

func (c *chaos) misbehave(m *member) {
	cut := m.g.Cut(m.ID())
	if len(cut) == 0 || m.g.Encrypted() && m.key() == nil {
		return
	}
	mesh, head := m.g.Mesh(), cut[0]
	switch c.IntN(4) {
	case 0: // withholds an event, and sends the one after it
		first := m.craft(head, fmt.Sprint("withheld ", c.Uint64()))
		c.withheld[m] = append(c.withheld[m], first)
		mesh.Broadcast([]*chain.Event{m.craft(first.Ref(), "after the withheld one")})
	case 1: // forks
		if stored, err := mesh.Log().View().Get(head); err == nil && head.Seq > 0 {
			mesh.Broadcast([]*chain.Event{m.craft(stored.PrevRef(), fmt.Sprint("fork ", c.Uint64()))})
		}
	case 2: // replays anyone's events
		for range 20 {
			if stored, _ := mesh.Log().View().At(1 + c.Uint64N(m.g.Cursor())); len(stored) > 0 && stored[0].Signed().Body != nil {
				mesh.Broadcast([]*chain.Event{stored[0].Signed()})
			}
		}
	case 3: // floods with events that can never be linked
		var flood []*chain.Event
		for prev := (chain.Ref{Tenure: head.Tenure, Seq: head.Seq + 1000, ID: node.ID{1}}); len(flood) < 100; prev = flood[len(flood)-1].Ref() {
			flood = append(flood, m.craft(prev, string(noise(50_000))))
		}
		mesh.Broadcast(flood)
	}
}

func (c *chaos) heal(help func()) (members []*member) {
	c.route(nil)
	c.net.Degrade(5*time.Millisecond, 0)
	for m, events := range c.withheld {
		c.check(m.g.Mesh().Log().Take(c.Context(), &eventstore.Source{}, events...))
	}
	agree := func() bool {
		help()
		members = slices.DeleteFunc(c.running(), func(m *member) bool { return !c.founder.view().State().May(m.ID(), group.Carry) })
		return !slices.ContainsFunc(members, func(m *member) bool {
			unopened, err := m.view().Unopened()
			return m.g.Status().Digest != c.founder.g.Status().Digest || m.g.MayRead() && (unopened > 0 || err != nil)
		})
	}
	// The founder may have yet to hear of an admission, a removal or its undoing.
	for range 2 {
		c.pass(30 * time.Second)
		c.within(15*time.Minute, "equal digests, and nothing unopened", agree)
	}
	return members
}

func (c *chaos) audit(m *member, members []*member) {
	if m.verifies(); !m.g.MayRead() {
		return
	}
	view, shown, order := m.view(), map[node.ID]bool{}, map[node.ID]int{}
	synctest.Wait()
	for i, entry := range c.told[m].all() {
		if shown[entry.ID] && !entry.Retracted && !entry.Restored {
			c.Fatalf("%s's follower got %s twice", m.name, entry.ID.Short())
		}
		if shown[entry.ID] = !entry.Retracted; !entry.Retracted && !entry.Restored {
			order[entry.ID] = i + 1
		}
	}
	maps.DeleteFunc(shown, func(_ node.ID, counts bool) bool { return !counts })
	for _, entry := range m.read(node.Query{All: true}) {
		stored, err := view.Get(entry.Position)
		if c.check(err); stored.Retracted || !shown[entry.ID] {
			c.Fatalf("%s: %s is in the log; it counts: %t; its follower has it: %t", m.name, entry.ID.Short(), !stored.Retracted, shown[entry.ID])
		}
		// An event that waits for its key is shown after later ones that do not.
		for _, cited := range stored.Cites() {
			if !m.g.Encrypted() && order[entry.ID] > 0 && order[cited.ID] > order[entry.ID] {
				c.Fatalf("%s's follower got %s before what it cites", m.name, entry.ID.Short())
			}
		}
	}
	if uint64(len(shown)) != view.Counted() {
		c.Fatalf("%s's follower shows %d events, and %d count", m.name, len(shown), view.Counted())
	}
	for id, author := range c.acked {
		if !shown[id] && slices.Contains(members, author) && author.g.MayRead() {
			c.Fatalf("%s lacks %s, which %s acknowledged", m.name, id.Short(), author.name)
		}
	}
}
