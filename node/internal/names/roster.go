package names

import (
	"cmp"
	"slices"
	"sort"
	"strings"

	"idrelay/chain"
	"idrelay/chain/group"
)

const (
	ellipsis = "…"
	renamed  = " (now "
	// shortestSuffix is how much of the end of an ID a suffix shows, unless another ID ends the same.
	shortestSuffix = 6
)

// A Roster labels members for people. Members choose their own names, so one that
// anyone else in the group has ever had, or a look-alike of it, comes with the end of the ID.
type Roster struct {
	// past holds each tenure's names, in the order that it took them.
	past    map[chain.ID][]naming
	present map[chain.Key]string
	labels  map[use]string
	// In an encrypted group a person's lead device stands for their other tenures, and for the keys of those.
	leads   map[chain.ID]chain.Key
	devices map[chain.Key]chain.Key
	// several holds the tenures of people whose names are not all in one chain, and so have no order.
	several map[chain.ID]bool
}

type naming struct {
	seq  uint64
	name string
}

// A use is one member's use of one name.
type use struct {
	member chain.Key
	name   string
}

// NewRoster returns the roster of everyone who is or was a member.
func NewRoster(state *group.State) *Roster {
	r := &Roster{past: map[chain.ID][]naming{}, present: map[chain.Key]string{}, labels: map[use]string{}}
	r.findLeads(state)
	uses, holders := map[use][2]string{}, map[string]map[chain.Key]bool{}
	for at, name := range state.Names() {
		t := state.Tenure(at.Tenure)
		r.past[t.ID] = append(r.past[t.ID], naming{at.Seq, name})
		member := cmp.Or(r.leads[t.ID], t.Author)
		r.present[member] = cmp.Or(state.Member(member), t).Name
		appearance := looks(name)
		uses[use{member, name}] = appearance
		for _, look := range appearance {
			if holders[look] == nil {
				holders[look] = map[chain.Key]bool{}
			}
			holders[look][member] = true
		}
	}
	for _, namings := range r.past {
		slices.SortStableFunc(namings, func(a, b naming) int { return cmp.Compare(a.seq, b.seq) })
	}
	suffixes := suffixesOf(r.present)
	for u, appearance := range uses {
		if r.labels[u] = u.name; misleads(appearance) || len(holders[appearance[0]]) > 1 || len(holders[appearance[1]]) > 1 {
			r.labels[u] += " " + suffixes[u.member]
		}
	}
	return r
}

func (r *Roster) findLeads(state *group.State) {
	if state.People() == nil {
		return
	}
	r.leads, r.devices, r.several = map[chain.ID]chain.Key{}, map[chain.Key]chain.Key{}, map[chain.ID]bool{}
	for _, t := range state.Tenures() {
		p := state.People().Person(t.Person)
		if p == nil || !t.Admitted {
			continue
		}
		lead := p.Lead().Key
		r.leads[t.ID], r.several[t.ID] = lead, len(p.Devices()) > 1 || t.ID != p.ID
		if _, known := r.devices[t.Author]; t.Role != "" && (!known || t.Current()) {
			r.devices[t.Author] = lead
		}
	}
}

// suffixesOf gives each member an end of its ID that no other has, since a key can be searched for that shares a short one.
func suffixesOf(members map[chain.Key]string) map[chain.Key]string {
	alike := map[string][]string{}
	ids := map[chain.Key]string{}
	for member := range members {
		id := member.String()
		ids[member] = id
		alike[id[len(id)-shortestSuffix:]] = append(alike[id[len(id)-shortestSuffix:]], id)
	}
	suffixes := map[chain.Key]string{}
	for member, id := range ids {
		from := len(id) - shortestSuffix
		for _, other := range alike[id[from:]] {
			for other != id && strings.HasSuffix(other, id[from:]) {
				from--
			}
		}
		suffixes[member] = ellipsis + id[from:]
	}
	return suffixes
}

// Labels returns the labels of the members whose latest name is not enough.
func (r *Roster) Labels() map[chain.Key]string {
	labels := map[chain.Key]string{}
	for member, name := range r.present {
		if label := r.labels[use{member, name}]; label != name {
			labels[member] = label
		}
	}
	for device, lead := range r.devices {
		if label, ok := labels[lead]; ok {
			labels[device] = label
		}
	}
	return labels
}

// Label returns a member's latest name, told apart if need be. It is empty for one who was never admitted.
func (r *Roster) Label(member chain.Key) string { return r.labels[use{member, r.present[member]}] }

// Chosen returns the name that a tenure has last given itself by an act, or an empty one.
func (r *Roster) Chosen(tenure chain.ID) string {
	if namings := r.past[tenure]; len(namings) > 1 {
		return namings[len(namings)-1].name
	}
	return ""
}

// Byline labels the author of an event by the name that it had then, and adds its latest if that is another.
// It is empty for a stay that was never admitted.
func (r *Roster) Byline(author chain.Key, at chain.Ref) string {
	if author = cmp.Or(r.leads[at.Tenure], author); r.several[at.Tenure] {
		return r.Label(author)
	}
	namings := r.past[at.Tenure]
	taken := sort.Search(len(namings), func(i int) bool { return namings[i].seq > at.Seq })
	if taken == 0 {
		return ""
	}
	then, now := namings[taken-1].name, r.present[author]
	if then == now || Same(then, now) {
		return r.labels[use{author, now}]
	}
	return r.labels[use{author, then}] + renamed + r.labels[use{author, now}] + ")"
}

// Stay returns the tenure that a key goes by: a current one, or else its first. It is nil if the key was never admitted.
func Stay(state *group.State, key chain.Key) (stay *group.Tenure) {
	for _, t := range state.TenuresOf(key) {
		if t.Admitted && (stay == nil || t.Current()) {
			stay = t
		}
	}
	return stay
}
