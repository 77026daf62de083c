package node_test

import (
	"errors"
	"testing"
	"time"

	"idrelay/node"
)

func (m *member) listed() (lines []string) {
	for _, p := range m.g.People() {
		line := p.Name + " " + string(p.Role)
		for _, d := range p.Devices {
			line += " " + d.Name
		}
		lines = append(lines, line)
	}
	return lines
}

func TestAJoinReadsAtOnceIfAnyReaderIsOnline(t *testing.T) {
	simulate(t, func(w *world) {
		ann := w.foundEncrypted("ann")
		bridge := ann.addBridge("bridge")
		ticket := ann.ticket(2)
		bob := w.add("bob", noListen).join(ticket)
		ann.say("hello")
		w.converge(time.Minute, ann, bridge, bob)
		ann.stop()
		cy := w.add("cy", noListen).join(ticket) // bob has neither invited nor admitted it
		w.check(cy.g.Unreadable())
		same(w, "what cy reads", cy.texts(), "hello")
		cy.say("and writes")
	})
}

func TestATicketThatExpiresBeforeItsWelcomeTakesAnApproval(t *testing.T) {
	simulate(t, func(w *world) {
		ann := w.foundEncrypted("ann")
		bridge := ann.addBridge("bridge")
		ann.say("hello")
		invite, err := ann.g.Invite(w.Context(), node.InviteOptions{Lifetime: time.Minute})
		w.check(err)
		w.converge(time.Minute, ann, bridge)
		ann.stop()
		bob := w.add("bob").join(invite.Ticket)
		w.refused(bob.g.Unreadable(), "waits for a reader")
		w.pass(time.Minute)
		ann.start()
		w.within(time.Minute, "ann is told", func() bool { return ann.warns(`"bob" waits for approval, because the invite expired`) })
		_, err = bob.g.Publish(w.Context(), node.Message{})
		if w.refused(err, "waits for approval", "Group.Approve for "+bob.ID().String()); !errors.Is(err, node.ErrNotAllowed) {
			w.Fatalf("%v is not ErrNotAllowed", err)
		}
		same(w, "the list", ann.listed(), "ann founder ann", "bob waiting bob", "bridge bridge bridge")
		w.refused(bob.g.Approve(w.Context(), bob.ID()), "only the founder and admins")
		w.check(ann.g.Approve(w.Context(), bob.ID()))
		bob.reads("hello")
		events := ann.g.Status().Events
		if w.check(ann.g.Approve(w.Context(), bob.ID())); ann.g.Status().Events != events || ann.warns("waits") || bob.warns("waits") {
			w.Fatal("something was left to approve")
		}
	})
}

func TestSomeoneWhoseRemovalIsVoidedWaitsOnlyForWhatTheyMissed(t *testing.T) {
	simulate(t, func(w *world) {
		ann := w.foundEncrypted("ann")
		ticket := ann.ticket(3)
		admin, bob, cy := w.add("admin").join(ticket), w.add("bob").join(ticket), w.add("cy").join(ticket)
		w.check(ann.g.Promote(w.Context(), admin.ID()))
		w.converge(time.Minute, ann, admin, bob, cy)
		w.shape([][2]*member{{admin, cy}}, ann, admin, bob, cy)
		w.check(admin.g.Remove(w.Context(), bob.ID()))
		w.converge(time.Minute, admin, cy)
		cy.say("without bob")
		w.check(ann.g.Demote(w.Context(), admin.ID()))
		w.shape([][2]*member{{ann, cy}, {ann, admin}}, ann, admin, bob, cy)
		w.converge(time.Minute, ann, admin, cy)
		ann.say("with bob again")
		w.route(nil)
		w.converge(3*time.Minute, ann, admin, bob, cy)
		bob.reads("with bob again")
		w.refused(bob.g.Unreadable(), "written while it was shut out")
		if person, _ := ann.g.Person("bob"); person.Role != "waiting" || bob.g.Status().Unopened != 1 || !ann.warns(`"bob" waits for approval`) {
			w.Fatalf("bob is listed as %+v", person)
		}
		w.check(ann.g.Approve(w.Context(), bob.ID()))
		bob.reads("with bob again", "without bob")
		w.check(bob.g.Unreadable())
	})
}
