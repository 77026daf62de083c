package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"idrelay/chain"
	"idrelay/chain/people"
	"idrelay/chain/words"
	"idrelay/relay"
)

// Namesakes are people of one group who have the same recovery words. Someone who
// joins again makes one, and so can a thief, since every device holds the check key.

const namesakesShown = 8

func byGroup(all []*relay.Recovering) (groups [][]*relay.Recovering) {
	for _, from := range all {
		i := slices.IndexFunc(groups, func(some []*relay.Recovering) bool { return some[0].ID == from.ID })
		if i < 0 {
			i, groups = len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], from)
	}
	return groups
}

// pullCandidates returns at least one of a group's people. One whose pull
// failed stays a candidate, or a failure could hand the recovery to another.
func (n *Node) pullCandidates(ctx context.Context, held []*relay.Recovering, w *words.Words, progress Progress) (found []*recovery, err error) {
	var g *Group
	for _, from := range held {
		r := &recovery{from: from, words: w}
		r.unpulled = r.pull(ctx, n, progress)
		g, err, found = cmp.Or(g, r.g), cmp.Or(err, r.unpulled), append(found, r)
	}
	if g != nil {
		for _, r := range found {
			r.g = g
		}
		if found = slices.DeleteFunc(found, func(r *recovery) bool { return r.person() == nil || !r.person().Admitted }); len(found) > 0 {
			return found, nil
		}
	}
	return nil, cmp.Or(err, errors.New("this person's admission is void"))
}

func (r *recovery) isNamed(prefix string) bool {
	return strings.HasPrefix(r.from.Person.String(), strings.ToLower(prefix))
}

func checkNamed(all []*recovery, as []string) error {
	for _, prefix := range as {
		switch named := slices.DeleteFunc(slices.Clone(all), func(r *recovery) bool { return !r.isNamed(prefix) }); {
		case len(named) == 0:
			return notFound("that member holds no person %s with these words; recover without [RecoverOptions.As] to see who has them", prefix)
		case len(named) > 1:
			return fmt.Errorf("%s is ambiguous; give more digits", prefix)
		}
	}
	return nil
}

// choosePerson pays no heed to who has left, nor to the order of the listing, since a thief can arrange both.
func choosePerson(candidates []*recovery, as []string, before []*chain.Event) *recovery {
	g := candidates[0].g
	view, ranks, joined := g.log.View(), map[*recovery][]int{}, map[*recovery]string{}
	state := view.State()
	self := state.Member(g.node.ID())
	for _, r := range candidates {
		p := state.People().Person(r.from.Person)
		wrote := len(r.accused) > 0 || slices.ContainsFunc(before, func(e *chain.Event) bool {
			d := state.People().Device(e.Ref().Tenure)
			return d != nil && d.Person == p
		})
		claims := []bool{slices.ContainsFunc(as, r.isNamed), wrote, self != nil && self.Person == p.ID, p.Role == people.Owner, !p.Removed()}
		first, err := view.Get(p.First().Event.Ref())
		if err == nil {
			joined[r] = first.Order()
		}
		for _, holds := range append(claims, err == nil) {
			ranks[r] = append(ranks[r], slices.Index([]bool{holds, true}, true))
		}
	}
	slices.SortFunc(candidates, func(a, b *recovery) int {
		return cmp.Or(slices.Compare(ranks[a], ranks[b]), cmp.Compare(joined[a], joined[b]), a.from.Person.Compare(b.from.Person))
	})
	candidates[0].namesakes = candidates[1:]
	return candidates[0]
}

// addNamesakes tells of those whom the recovery has not voided.
func (r *recovery) addNamesakes(result *Recovered) {
	others := slices.DeleteFunc(slices.Clone(r.namesakes), func(other *recovery) bool { return !other.person().Admitted })
	if len(others) == 0 {
		return
	}
	var names []string
	for _, other := range others[:min(len(others), namesakesShown)] {
		p := other.person()
		names = append(names, describeNamesake(p))
		for _, activity := range r.g.activities(p, people.MaxDevices) {
			activity.OtherPerson = new(p.ID)
			result.Others = append(result.Others, activity)
		}
	}
	if more := len(others) - len(names); more > 0 {
		names = append(names, fmt.Sprintf("%d more", more))
	}
	if result.Warning != "" {
		result.Warning += ". Also, "
	}
	result.Warning += fmt.Sprintf("this recovery is of %s, but others there have the same words, and their devices are left as they were: %s. "+
		"If that is you, having joined again, recover again with [RecoverOptions.As] and that ID. Otherwise a thief made them; have them removed",
		describeNamesake(r.person()), strings.Join(names, ", "))
}

func describeNamesake(p *people.Person) string {
	standing := string(p.Role)
	if p.Removed() {
		standing = "removed"
	} else if p.Left() {
		standing = "left"
	}
	return fmt.Sprintf("%q (%s, %s)", p.Name, p.ID.Short(), standing)
}
