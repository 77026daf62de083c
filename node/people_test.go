package node_test

import (
	"testing"
	"time"

	"idrelay/node"
)

func TestAPersonIsOneLineOneNameAndOneAuthor(t *testing.T) {
	simulate(t, func(w *world) {
		ann := w.foundEncrypted("ann")
		bob := w.add("bob").join(ann.ticket(1))
		desk := bob.linkDevice("desk")
		trap := w.add("trap", func(c *node.Config) { c.Name = "bob" }) // a device's name never stands before a person's
		trap.name = "bob"
		ann.linkTo(trap)
		bob.say("from the first")
		ann.reads("from the first")
		desk.reads("from the first")
		desk.say("from the desk")
		ann.say("from ann")
		w.shape(nil, ann, bob, desk, trap)
		w.converge(time.Minute, ann, bob, desk, trap)

		same(w, "the list", ann.listed(), "ann founder ann bob", "bob member bob desk")
		if s := ann.g.Status(); s.Members != 2 || len(ann.g.Members()) != 4 || len(ann.g.Labels()) != 0 {
			w.Fatalf("%d members, and the labels %v", s.Members, ann.g.Labels())
		}
		person := ann.g.People()[1].Person
		for who, want := range map[string]*member{"bob": bob, "BOB": bob, "desk": desk, desk.ID().String(): desk, person.String()[:8]: bob} {
			author, err := ann.g.Author(who)
			if found, _ := ann.g.Member(who); err != nil || found.ID != want.ID() || found.Name != "bob" || author != found {
				w.Fatalf("%s is %+v, and as an author %+v, %v", who, found, author, err)
			}
			same(w, "what "+who+" wrote", textsOf(ann.read(node.Query{From: author.ID})), "from the first", "from the desk")
		}
		if e := ann.read(node.Query{Grep: "desk"})[0]; e.Author != desk.ID() || e.Person != person || ann.g.Byline(e) != "bob" {
			w.Fatalf("the entry is by %q: %+v", ann.g.Byline(e), e)
		}

		// A new name for either device renames the person, and a restart under an old one does not undo that.
		desk.stop()
		desk.config.Name = "robert"
		desk.start()
		bob.stop()
		w.within(time.Minute, "ann hears of it", func() bool { return ann.g.People()[1].Name == "robert" })
		w.within(time.Minute, "bob is offline", func() bool { found, _ := ann.g.Member("robert"); return found.ID == desk.ID() })
		bob.start()
		w.converge(time.Minute, ann, bob, desk)
		w.pass(time.Minute)
		if same(w, "the list", ann.listed(), "ann founder ann bob", "robert member bob desk"); bob.warns("another copy") {
			w.Fatal("the other device is taken for a copy")
		}

		w.check(desk.g.Leave(w.Context()))
		w.within(time.Minute, "both devices have left", func() bool { return !bob.g.IsMember() && len(ann.g.People()) == 1 })
		_, err := bob.Forget(w.Context(), "team")
		w.check(err)
		ticket := ann.ticket(2)
		for _, m := range []*member{bob, desk} {
			if got := m.join(ticket).texts(); len(got) != 3 || m.g.Status().Role != "member" {
				w.Fatalf("back again, %s reads %q", m.name, got)
			}
		}
	})
}
