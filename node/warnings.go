package node

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/eventstore"
	"idrelay/node/internal/inbox"
	"idrelay/relay"
)

func (g *Group) warnings() (warnings []string) {
	view := g.log.View()
	state := view.State()
	warn := func(format string, args ...any) {
		warnings = append(warnings, fmt.Sprintf("group %q: ", g.Name())+fmt.Sprintf(format, args...))
	}
	if err := g.allowed(group.Carry); err != nil {
		warn("%v", err)
	}
	if g.inbox.Full() {
		warn("%d channels have unread messages, and those in any more are not counted; clear them with [Group.MarkRead]", inbox.MaxRooms)
	}
	for _, warning := range waitWarnings(g, view) {
		warn("%s", warning)
	}
	if least := state.Value(group.MinVersion); least > chain.Version {
		warn("it needs protocol version %d, so this node cannot write; upgrade idrelay", least)
	} else if newer := g.mesh.Newer(); len(newer) > 0 {
		warn("%q has events of a later protocol version, so this node misses those and all that follows from them; upgrade idrelay", nameOf(state, newer[0]))
	}
	for _, author := range g.audits.Ledger.Crowded() {
		warn("the live messages and audited frames of %q are at or near their quota of %s, beyond which other members drop the oldest early; "+
			"a shorter [Channel.KeepMs] or a durable channel avoids that", nameOf(state, author), humanize.IBytes(g.audits.Ledger.Quota()))
	}
	if absent := g.audits.Ledger.Backlog().Absent; absent > 0 {
		warn("%d messages of live channels are on no member that is online; they come when their writer, or a neighbour who has them, is", absent)
	}
	if state.Size() > 0 && !administered(state) {
		warn("its founder has left and it has no admin, so nobody can invite or remove; found a new group to change that")
	}
	if relay, private := g.node.host.PrivacyRelay(); private && !state.May(relay, group.Carry) {
		warn("the privacy relay is not a member, so this node is offline there; use another, or [Config.PrivacyRelay set to off]")
	}
	if contest := g.naming.warning(selfAsNamed(g, state)); contest != "" {
		warn("%s", contest)
	}
	if files, audits, obstacle := g.keeper.Losses(); files+audits > 0 {
		remedy := "they are fetched again once a member who has them is online ([Node.Verify with Repair] lists them, and asks at once)"
		if obstacle != nil {
			remedy = fmt.Sprintf("fetching them again has failed: %v", obstacle)
		}
		warn("%d stored files and %d blobs of live messages or frames are damaged or gone; %s", files, audits, remedy)
	}
	for _, t := range state.Tenures() {
		switch branches := view.Branches(t.ID); {
		case !t.Admitted || len(t.Cuts) > 0 || !t.Forked && branches < 2:
		case branches >= eventstore.MaxBranches:
			warn("%q keeps forking its history, so nodes may differ on it until an admin runs [Group.Remove for %s]", t.Name, t.Author)
		case t.Author == g.node.ID():
			warn("this node's history forked: it wrote after being restored from a backup, or its key is on two devices. " +
				"Both branches are kept and nothing is lost. Run this key on one device only")
		default:
			warn("the history of %q forked, as happens when a backup is restored. Both branches count. "+
				"If it was no accident, an admin can run [Group.Remove for %s]", t.Name, t.Author)
		}
	}
	for _, t := range view.Reinstated() {
		warn("%q is a member again, because its removal no longer counts; an admin can run [Group.Remove for %s]", t.Name, t.Author)
	}
	for _, i := range state.Invites() {
		if overused(i) {
			var who []string
			for _, a := range i.Admissions {
				who = append(who, fmt.Sprintf("%q by %q", a.Joiner.Name, a.By.Name))
			}
			warn("invite %s was for %d but admitted %s; remove anyone who should not be here", i.Ref.ID.Short(), i.Uses, strings.Join(who, ", "))
		}
	}
	return warnings
}

func overused(i *group.Invite) bool {
	staying := 0
	for _, a := range i.Admissions {
		if len(a.Joiner.Cuts) == 0 {
			staying++
		}
	}
	return staying > i.Uses
}

const strandedRemedy = "a bridge serves only the groups that it is in, so invite it to this one too"

// stranded tells of members that are online, as another group shows, but out of reach in a group.
func (n *Node) stranded() (warnings []string) {
	groups, online := slices.DeleteFunc(n.Groups(), func(g *Group) bool { return !g.IsMember() }), map[MemberID]bool{}
	for _, g := range groups {
		for member := range g.mesh.Routes() {
			online[member] = true
		}
	}
	for _, g := range groups {
		var names []string
		for _, m := range g.Members() {
			if _, routed := g.mesh.Routes()[m.ID]; !routed && online[m.ID] && g.mesh.Absence(m.ID).Settled {
				names = append(names, strconv.Quote(m.Name))
			}
		}
		if len(names) > 0 {
			warnings = append(warnings, fmt.Sprintf("group %q: nothing reaches %s here, though another group has a path", g.Name(), strings.Join(names, ", ")))
		}
	}
	return warnings
}

func (n *Node) overshared() (warnings []string) {
	shared := map[MemberID]int{}
	for _, g := range n.Groups() {
		for _, m := range g.Members() {
			if shared[m.ID]++; m.ID != n.ID() && shared[m.ID] == relay.MaxSharedGroups+1 {
				warnings = append(warnings, fmt.Sprintf("this node shares over %d groups with %q, and only so many can link to one member; "+
					"the others need a third member between the two, so leave some", relay.MaxSharedGroups, m.Name))
			}
		}
	}
	return warnings
}
