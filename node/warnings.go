package node

import (
	"fmt"
	"strings"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/eventstore"
)

func (g *Group) warnings() (warnings []string) {
	view := g.log.View()
	state := view.State()
	warn := func(format string, args ...any) {
		warnings = append(warnings, fmt.Sprintf("group %q: ", state.Name)+fmt.Sprintf(format, args...))
	}
	if err := g.membership(); err != nil {
		warn("%v", err)
	}
	if least := state.Value(group.MinVersion); least > chain.Version {
		warn("it needs protocol version %d, so this node cannot write; upgrade idrelay", least)
	}
	if members := state.Members(); len(members) > 0 && members[0].Role == group.Member {
		warn("its founder has left and it has no admin, so nobody can invite or remove; found a new group to change that")
	}
	if relay, private := g.node.host.PrivacyRelay(); private && state.Member(relay) == nil {
		warn("the privacy relay is not a member, so this node is offline there; use another, or --privacy-relay off")
	}
	if contest := g.naming.warning(state.Member(g.node.ID())); contest != "" {
		warn("%s", contest)
	}
	if g.log.SawDamage() {
		warn("stored events or files are damaged; run `idrelay verify --repair`")
	}
	for _, t := range state.Tenures() {
		switch branches := view.Branches(t.ID); {
		case !t.Admitted || len(t.Cuts) > 0 || !t.Forked && branches < 2:
		case branches >= eventstore.MaxBranches:
			warn("%q keeps forking its history, so nodes may differ on it until an admin runs `idrelay member remove %s`", t.Name, t.Author)
		case t.Author == g.node.ID():
			warn("this node's history forked: it wrote after being restored from a backup, or its key is on two devices. " +
				"Both branches are kept and nothing is lost. Run this key on one device only")
		default:
			warn("the history of %q forked, as happens when a backup is restored. Both branches count. "+
				"If it was no accident, an admin can run `idrelay member remove %s`", t.Name, t.Author)
		}
	}
	for _, t := range view.Reinstated() {
		warn("%q is a member again, because its removal no longer counts; an admin can run `idrelay member remove %s`", t.Name, t.Author)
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
