package node_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"idrelay/node"
)

var founders = map[string]func(*world, string, ...func(*node.Config)) *member{"open": (*world).found, "encrypted": (*world).foundEncrypted}

// records returns what Describe says of some, in the common order.
func (m *member) records(prefix string) (lines []string) {
	var entries []node.Entry
	for e, err := range m.g.Records(prefix) {
		m.w.check(err)
		entries = append(entries, e)
	}
	slices.SortFunc(entries, func(a, b node.Entry) int { return strings.Compare(a.Order, b.Order) })
	for _, e := range entries {
		lines = append(lines, m.g.Describe(e))
	}
	return lines
}

func TestChangesOfMembershipAreRecordsWithDescriptions(t *testing.T) {
	for name, found := range founders {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(w *world) {
				ann := found(w, "ann")
				bo := w.add("bo").join(ann.ticket(1))
				cy := w.add("cy").join(ann.ticket(1))
				w.within(time.Minute, "both may read", func() bool { return bo.g.MayRead() && cy.g.MayRead() })
				w.check(ann.g.Promote(w.Context(), bo.ID()))
				w.check(ann.g.Demote(w.Context(), bo.ID()))
				w.pass(time.Second)
				w.check(cy.Rename(w.Context(), "cyd"))
				w.converge(time.Minute, ann, bo, cy)
				w.check(cy.g.Leave(w.Context()))
				w.pass(time.Second)
				w.check(ann.g.Remove(w.Context(), bo.ID()))
				w.pass(time.Second)
				got := slices.DeleteFunc(ann.records("member."), func(line string) bool { return strings.HasPrefix(line, "welcomed") })
				same(w, "records", got, "joined", `admitted "bo"`, "joined", `admitted "cyd"`,
					`made "bo" an admin`, `demoted "bo"`, `took the name "cyd"`, "left", `removed "bo"`)
				same(w, "handovers", ann.records("group.handover"))
			})
		})
	}
}

func TestAHandoverIsARecordAndAPrivateChannelKeepsItsMaker(t *testing.T) {
	simulate(t, func(w *world) {
		ann := w.foundEncrypted("ann")
		words := ann.saveWords()
		bo := w.add("bo").join(ann.ticket(1))
		w.within(time.Minute, "bo is welcomed", bo.g.MayRead)
		ann.makeChannel("plans", bo)
		w.check(ann.g.Handover(w.Context(), bo.ID(), words))
		w.converge(time.Minute, ann, bo)
		same(w, "handovers", bo.records("group.handover"), `handed the group over to "bo", with the recovery words`)
		private, err := bo.g.Conversation("plans")
		w.check(err)
		public, err := bo.g.Conversation("general")
		if w.check(err); private.Maker == nil || private.Maker.ID != ann.ID() || public.Maker != nil {
			t.Errorf("the makers are %v and %v", private.Maker, public.Maker)
		}
	})
}
