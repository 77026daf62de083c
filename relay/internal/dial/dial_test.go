package dial

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	ma "github.com/multiformats/go-multiaddr"

	"idrelay/chain"
	"idrelay/relay/internal/reach"
	"idrelay/relay/internal/scale"
)

func key(n int) chain.Key { return chain.Key{byte(n)} }

func addr(port int) ma.Multiaddr { return ma.StringCast(fmt.Sprintf("/ip4/192.0.2.1/tcp/%d", port)) }

// A member is a planner with contacts 1 to n, and the links and routes that a test gives it.
type member struct {
	*Planner
	now            time.Time
	linked, routed map[chain.Key]bool
}

func newMember(seed uint64, contacts int) *member {
	m := &member{NewPlanner(rand.NewPCG(seed, 0)), time.Unix(1e9, 0), map[chain.Key]bool{}, map[chain.Key]bool{}}
	for n := 1; n <= contacts; n++ {
		m.Heard(key(n), News{Addrs: []ma.Multiaddr{addr(n)}}, m.now)
	}
	return m
}

// has gives links to the first contacts, and routes to the first so many.
func (m *member) has(links, routes int) *member {
	for n := 1; n <= routes; n++ {
		if m.routed[key(n)] = true; n <= links {
			m.linked[key(n)] = true
		}
	}
	return m
}

func (m *member) plan() ([]*Contact, time.Time) {
	return m.Plan(Surroundings{
		Links: len(m.linked), Online: scale.Others(len(m.routed)),
		Linked: func(k chain.Key) bool { return m.linked[k] }, Routed: func(k chain.Key) bool { return m.routed[k] },
		Diallable: func(c *Contact) bool { return len(c.Addresses()) > 0 },
	}, m.now)
}

// next lets time pass until there are attempts, and returns them and how long that took.
func (m *member) next(t *testing.T) ([]*Contact, time.Duration) {
	t.Helper()
	for began := m.now; m.now.Sub(began) < time.Hour; {
		attempts, wake := m.plan()
		if len(attempts) > 0 {
			return attempts, m.now.Sub(began)
		} else if !wake.After(m.now) {
			t.Fatal("the planner would spin")
		}
		m.now = wake
	}
	t.Fatal("nobody was dialled for an hour")
	return nil, 0
}

func TestAMemberDialsOnlyWhileItsLinksAreFew(t *testing.T) {
	for _, c := range []struct{ members, links, want int }{{3, 0, 3}, {3, 3, 0}, {12, 0, 8}, {12, 5, 3}, {12, 8, 0}, {50, 2, 4}, {50, 6, 0}} {
		m := newMember(1, c.members).has(c.links, c.members)
		attempts, _ := m.plan()
		if len(attempts) != c.want || slices.ContainsFunc(attempts, func(c *Contact) bool { return m.linked[c.Key] }) {
			t.Errorf("%+v: %d attempts", c, len(attempts))
		}
		if again, _ := m.plan(); len(again) > 0 {
			t.Errorf("%+v: %d more while those are under way", c, len(again))
		}
	}
}

func TestAPreferredMemberIsDialledHoweverManyLinksThereAre(t *testing.T) {
	m := newMember(1, 50).has(10, 50)
	if wanted := []chain.Key{key(40)}; !m.Prefer("call", wanted) || m.Prefer("call", wanted) {
		t.Fatal("only the first is a change")
	}
	if attempts, _ := m.plan(); len(attempts) != 1 || attempts[0].Key != key(40) {
		t.Fatalf("dialled %v", attempts)
	}
}

func TestMembersWithNoRouteAreDialledTwoAtATimeOnceTheirNotesAreOverdue(t *testing.T) {
	m, lag := newMember(1, 50).has(10, 40), scale.Others(40).NoteLag()
	first, waited := m.next(t)
	if waited < lag || waited >= 2*lag {
		t.Errorf("waited %v, and notes lag by %v", waited, lag)
	}
	m.now = m.now.Add(lag)
	rest, _ := m.plan()
	if all := slices.Concat(first, rest); len(all) != healingDials || m.routed[all[0].Key] || m.routed[all[1].Key] {
		t.Fatalf("dialled %v", all)
	}
}

func TestMembersThatSeemOffDoNotTakeEveryTurn(t *testing.T) {
	m := newMember(1, 30)
	for _, c := range m.Contacts()[1:] {
		c.failures = offAfter
	}
	if attempts, _ := m.plan(); len(attempts) != 1+maxDials || attempts[0].Key != key(1) {
		t.Fatalf("%d attempts, the first on %v", len(attempts), attempts[0].Key)
	}
}

func TestBackoffDoublesUpToALimit(t *testing.T) {
	for name, c := range map[string]struct {
		routes, strangers int
		preferred         []chain.Key
		longest           time.Duration
	}{
		"no route":                       {longest: 10 * time.Second},
		"no route, in a group of 200":    {strangers: 199, longest: 50 * time.Second},
		"behind a bridge":                {routes: 1, longest: 2 * time.Minute},
		"behind a bridge, but preferred": {routes: 1, preferred: []chain.Key{key(1)}, longest: 10 * time.Second},
	} {
		m := newMember(1, 1).has(0, c.routes)
		m.Prefer("call", c.preferred)
		for n := range c.strangers {
			m.Add(key(2+n), m.now) // with no address
		}
		attempts, _ := m.next(t)
		for failures := range 20 {
			m.Finished(attempts[0], Failed, c.routes > 0, m.now)
			most := min(firstBackoff<<failures, c.longest)
			if _, waited := m.next(t); waited < most/2 || waited >= most {
				t.Errorf("%s: waited %v after %d failures, want just under %v", name, waited, failures+1, most)
			}
		}
	}
}

func TestWhatEndsALongBackoff(t *testing.T) {
	for name, c := range map[string]struct {
		happens     func(*member, *Contact)
		least, most time.Duration
	}{
		"nothing":               {func(*member, *Contact) {}, time.Minute, bridgedBackoff},
		"the same address":      {func(m *member, c *Contact) { m.Heard(c.Key, News{Addrs: c.Claimed}, m.now) }, time.Minute, bridgedBackoff},
		"a new address":         {func(m *member, c *Contact) { m.Heard(c.Key, News{Addrs: []ma.Multiaddr{addr(9)}}, m.now) }, 0, 0},
		"it is back":            {func(m *member, c *Contact) { m.Heard(c.Key, News{Addrs: c.Claimed, Back: true}, m.now) }, 0, 0},
		"it is found nearby":    {func(_ *member, c *Contact) { c.Found(addr(9)) }, 0, 0},
		"it dials in":           {func(m *member, c *Contact) { c.DialledIn(m.now) }, time.Second, time.Second},
		"its bridge goes":       {func(m *member, _ *Contact) { clear(m.routed) }, LongestBackoff, LongestBackoff},
		"a brief link ends":     {func(m *member, c *Contact) { m.Unlinked(c.Key, time.Second, m.now) }, LongestBackoff / 2, LongestBackoff},
		"a lasting link ends":   {func(m *member, c *Contact) { m.Unlinked(c.Key, time.Minute, m.now) }, firstBackoff / 2, firstBackoff},
		"it dismisses the node": {func(m *member, c *Contact) { m.Finished(c, Dismissed, true, m.now) }, endedBackoff, endedBackoff},
	} {
		m := newMember(1, 1).has(0, 1)
		for range 12 {
			attempts, _ := m.next(t)
			m.Finished(attempts[0], Failed, true, m.now)
		}
		c.happens(m, m.Contact(key(1)))
		if _, waited := m.next(t); waited < c.least || waited > c.most {
			t.Errorf("%s: waited %v", name, waited)
		}
	}
}

func TestProvenAddressesComeFirstAreBoundedAndGoWithPrivacy(t *testing.T) {
	m := newMember(1, 1)
	for port := 100; port < 120; port++ {
		m.Linked(key(1), addr(port), m.now)
	}
	c := m.Contact(key(1))
	if all := c.Addresses(); len(all) != reach.MaxAddrs/2+1 || !all[0].Equal(addr(119)) || !all[len(all)-1].Equal(addr(1)) {
		t.Fatalf("addresses %v", all)
	}
	m.Unsaved = false
	if m.Heard(c.Key, News{Private: true}, m.now); len(c.Addresses()) > 0 || !m.Unsaved {
		t.Fatalf("a private member keeps %v", c.Addresses())
	}
}

func TestTheSeedDecidesEveryChoice(t *testing.T) {
	transcript := func(seed uint64) (text string) {
		m := newMember(seed, 50).has(0, 30)
		for range 40 {
			attempts, waited := m.next(t)
			for _, c := range attempts {
				text += fmt.Sprintln(waited, c.Key[0])
				m.Finished(c, Failed, m.routed[c.Key], m.now)
			}
		}
		return text
	}
	if first := transcript(1); first != transcript(1) || first == transcript(2) {
		t.Fatal("the same seed gave another run, or another seed the same")
	}
}

func TestOnlyALinkThatNeitherEndNeedsIsPruned(t *testing.T) {
	const none = 0
	for name, c := range map[string]struct {
		links         int
		others        []int // peer 1's neighbours, beside this node
		inUse, ending int
		want          int
	}{
		"spare":                   {links: 17, others: []int{2, 3, 4, 5}, want: 1},
		"not too many":            {links: 16, others: []int{2, 3, 4, 5}},
		"its peer has few others": {links: 17, others: []int{2, 3, 4}},
		"no way round":            {links: 17, others: []int{31, 32, 33, 34}},
		"a stream crosses it":     {links: 17, others: []int{2, 3, 4, 5}, inUse: 1},
		"another is still ending": {links: 17, others: []int{2, 3, 4, 5}, ending: 9, want: 9},
	} {
		notes := reach.Table{key(1): {Neighbours: []chain.Key{key(0)}}}
		for _, n := range c.others {
			notes[key(1)].Neighbours = append(notes[key(1)].Neighbours, key(n))
			notes[key(n)] = &reach.Note{Neighbours: []chain.Key{key(1)}}
		}
		var links []Link
		for n := 1; n <= c.links; n++ {
			links = append(links, Link{Peer: key(n), InUse: n == c.inUse, Ending: n == c.ending})
		}
		if spare, found := newMember(1, 0).Prune(key(0), links, notes); found != (c.want != none) || spare != key(c.want) {
			t.Errorf("%s: pruned %d, %v", name, spare[0], found)
		}
	}
}
