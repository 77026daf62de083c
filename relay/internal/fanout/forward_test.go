package fanout

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"idrelay/chain"
	"idrelay/relay/internal/reach"
)

// A member's key is its letter. The origin, @, differs from them only in bits that leave the alphabet's order alone.
func key(letter byte) chain.Key { return chain.Key{letter} }

// claims turns "ab bc" into notes in which both ends claim each link. In "a>b" only a does.
func claims(links string) reach.Table {
	notes := reach.Table{}
	for link := range strings.FieldsSeq(links) {
		a, b := key(link[0]), key(link[len(link)-1])
		claim(notes, a, b)
		if len(link) == 2 {
			claim(notes, b, a)
		}
	}
	return notes
}

func claim(notes reach.Table, author, neighbour chain.Key) {
	if notes[author] == nil {
		notes[author] = &reach.Note{Author: author}
	}
	notes[author].Neighbours = append(notes[author].Neighbours, neighbour)
	slices.SortFunc(notes[author].Neighbours, chain.Key.Compare)
}

func TestWhomARelayForwardsTo(t *testing.T) {
	const diamond = "@a @b ac bc "
	for name, c := range map[string]struct {
		links string
		// A neighbour is listed once for each copy that it wants.
		self, from, neighbours, flooders string
		act                              bool
		maxHops                          int
		want                             string
	}{
		"the parent with the least key":        {links: diamond, self: "a", from: "@", neighbours: "@c", want: "c"},
		"not the other":                        {links: diamond, self: "b", from: "@", neighbours: "@c"},
		"nor back up the tree":                 {links: diamond, self: "c", from: "a", neighbours: "ab"},
		"to children, whoever brought it":      {links: diamond + "cd", self: "c", from: "b", neighbours: "abd", want: "d"},
		"an act floods":                        {links: diamond, self: "c", from: "a", neighbours: "ab", act: true, want: "b"},
		"unless the sender has served all":     {links: "@a ab ac bc", self: "b", from: "a", neighbours: "ac", act: true},
		"a flooder is sent everything":         {links: diamond, self: "b", from: "@", neighbours: "@c", flooders: "c", want: "c"},
		"unless the origin has served all":     {links: "@a @b ab", self: "a", from: "@", neighbours: "@b", flooders: "b"},
		"or another flooder has":               {links: "@a ab ac bc", self: "b", from: "a", neighbours: "ac", flooders: "ac"},
		"a tree's relay has not served all":    {links: "@a ab ac bc", self: "b", from: "a", neighbours: "acc", want: "c"},
		"a flooder that would rely on us":      {links: "@a @b ac bc ab", self: "b", from: "@", neighbours: "@ac", flooders: "a", want: "ac"},
		"a neighbour with no note":             {links: "@a @b b>c", self: "b", from: "@", neighbours: "@c", want: "c"},
		"one whose note leaves the link out":   {links: "@a @b ac b>c", self: "b", from: "@", neighbours: "@c", want: "c"},
		"one that our note leaves out":         {links: "@a @b ac c>b", self: "b", from: "@", neighbours: "@c", want: "c"},
		"a parent by one end's word is none":   {links: "@a @b a>c bc", self: "b", from: "@", neighbours: "@c", want: "c"},
		"an origin with no note":               {links: "ab ac bc bd cd", self: "c", from: "a", neighbours: "abd", want: "bd"},
		"an origin that the notes cut off":     {links: "@>a ab ac bc", self: "c", from: "a", neighbours: "ab", want: "b"},
		"notes that put us past the hop cap":   {links: "@a ab ac bc", self: "c", from: "a", neighbours: "ab", maxHops: 1, want: "b"},
		"a second copy":                        {links: diamond, self: "b", from: "@", neighbours: "@cc", want: "c"},
		"not from behind the same relay":       {links: "@a ab ac bc @d de ec", self: "b", from: "a", neighbours: "acc"},
		"but from a way of its own":            {links: "@a ab ac bc @d de ec", self: "e", from: "d", neighbours: "dcc", want: "c"},
		"unless that is past the hop cap":      {links: "@a ab ac bc @d de ef fc", self: "b", from: "a", neighbours: "acc", maxHops: 2, want: "c"},
		"a third copy":                         {links: "@a ab ac bc @d de ec", self: "b", from: "a", neighbours: "accc", want: "c"},
		"no more than the most":                {links: "@a @b @c @d @e az bz cz dz ez", self: "e", from: "@", neighbours: "@zzzzzz"},
		"a link claimed twice, and to oneself": {links: "@a @b @c az bz bz zz cz", self: "c", from: "@", neighbours: "@zzz", want: "z"},
	} {
		var neighbours []Neighbour
		for _, letter := range slices.Compact([]byte(c.neighbours)) {
			neighbours = append(neighbours, Neighbour{key(letter), strings.Contains(c.flooders, string(letter)), strings.Count(c.neighbours, string(letter))})
		}
		if c.maxHops == 0 {
			c.maxHops = 4
		}
		got := ""
		for _, to := range Draw(claims(c.links)).Forward(key(c.self[0]), neighbours, Envelope{key('@'), key(c.from[0]), c.act, c.maxHops}) {
			got += string(to[0])
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

// spread delivers envelopes in any order, and counts the copies that each member gets. Flooders act as the first release does.
func spread(r *rand.Rand, notes reach.Table, origin chain.Key, flooders map[chain.Key]bool) map[chain.Key]int {
	copies := map[chain.Key]int{}
	var flying [][2]chain.Key
	for _, to := range notes[origin].Neighbours {
		flying = append(flying, [2]chain.Key{origin, to})
	}
	for len(flying) > 0 {
		i := r.IntN(len(flying))
		from, self := flying[i][0], flying[i][1]
		flying = slices.Delete(flying, i, i+1)
		if copies[self]++; copies[self] > 1 {
			continue
		}
		var neighbours []Neighbour
		for _, n := range notes[self].Neighbours {
			neighbours = append(neighbours, Neighbour{Key: n, Floods: flooders[n]})
		}
		// Each draws its own graph, and so numbers the members differently.
		for _, to := range Draw(notes).Forward(self, neighbours, Envelope{origin, from, flooders[self], 100}) {
			flying = append(flying, [2]chain.Key{self, to})
		}
	}
	return copies
}

func TestEveryoneIsReachedAndWithoutFloodersOnlyOnce(t *testing.T) {
	for seed := range uint64(3000) {
		r, notes, flooders := rand.New(rand.NewPCG(seed, 0)), reach.Table{}, map[chain.Key]bool{}
		members := []chain.Key{{byte(r.Uint32())}}
		for n := range byte(2 + r.IntN(12)) {
			member := chain.Key{byte(r.Uint32()), n + 1}
			for _, i := range r.Perm(len(members))[:min(len(members), 1+r.IntN(3))] {
				claim(notes, member, members[i])
				claim(notes, members[i], member)
			}
			if members = append(members, member); seed%4 > 0 && r.IntN(3) == 0 {
				flooders[member] = true
			}
		}
		copies := spread(r, notes, members[r.IntN(len(members))], flooders)
		if len(copies) != len(members)-1 || len(flooders) == 0 && slices.Max(slices.Collect(maps.Values(copies))) > 1 {
			t.Fatalf("seed %d: copies %v among %d members", seed, slices.Collect(maps.Values(copies)), len(members))
		}
	}
}

func TestALargeGroupIsNotDrawnForEveryNoteAndKeepsFewTrees(t *testing.T) {
	var atlas Atlas
	now, notes := time.Unix(1, 0), claims("@a")
	small := atlas.Graph(notes, now)
	if atlas.Graph(notes, now.Add(time.Hour)) != small {
		t.Fatal("it was drawn again with no change")
	}
	for i := range 2000 {
		claim(notes, chain.Key{1, byte(i), byte(i >> 8)}, key('@'))
	}
	atlas.Outdate()
	large := atlas.Graph(notes, now)
	atlas.Outdate()
	if large == small || atlas.Graph(notes, now.Add(time.Millisecond)) != large || atlas.Graph(notes, now.Add(RedrawWait(len(notes)))) == large {
		t.Fatal("a small graph is drawn again at once, and a large one after its wait")
	}
	for origin := range notes {
		if first := large.tree(origin); large.tree(origin) != first || large.trees.Len()*treeBytes*len(notes) > mostTreeBytes {
			t.Fatalf("%d trees are kept", large.trees.Len())
		}
	}
}
