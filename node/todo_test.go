package node_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"idrelay/node"
	"idrelay/node/internal/todo"
)

func (m *member) todoList() *todo.List {
	list := todo.New()
	go func(g *node.Group) { _ = list.Follow(m.w.Context(), g) }(m.g) // it ends with the node
	return list
}

func (m *member) changes(c todo.Change) {
	m.w.Helper()
	m.w.check(todo.Publish(m.w.Context(), m.g, c))
	m.w.pass(time.Second)
}

func (w *world) listsShow(want string, lists ...*todo.List) {
	w.Helper()
	w.within(time.Minute, "each list is "+want, func() bool {
		return !slices.ContainsFunc(lists, func(l *todo.List) bool { return fmt.Sprint(l.Items()) != "map["+want+"]" })
	})
}

func TestToDoListsAgreeAfterAPartition(t *testing.T) {
	simulate(t, func(w *world) {
		team := w.team("ann", "bob")
		ann, bob := team[0], team[1]
		anns, bobs := ann.todoList(), bob.todoList()
		ann.changes(todo.Change{Title: "milk"})
		ann.changes(todo.Change{Title: "eggs"})
		_, err := bob.g.Publish(w.Context(), node.Message{Channel: "todo", Kind: "todo.change", Payload: []byte("no JSON")})
		w.check(err)
		w.listsShow("eggs:false milk:false", anns, bobs)

		w.isolate(team...)
		ann.changes(todo.Change{Title: "milk", Removed: true})
		bob.changes(todo.Change{Title: "milk", Done: true})
		bob.changes(todo.Change{Title: "eggs", Done: true})
		ann.changes(todo.Change{Title: "eggs", Removed: true})
		w.listsShow("", anns)
		w.listsShow("eggs:true milk:true", bobs)
		w.shape(nil, team...)
		w.listsShow("milk:true", anns, bobs)
		if slices.Equal(ann.texts(), bob.texts()) {
			w.Fatal("the changes came in one order, which proves nothing")
		}

		// A slow clock does not put a change before one that its author had seen.
		bob.stop()
		skewed(-time.Hour)(&bob.config)
		bob.start()
		bobs = bob.todoList()
		bob.changes(todo.Change{Title: "milk"})
		w.listsShow("milk:false", anns, bobs)

		w.check(bob.g.Delete(w.Context(), bob.read(node.Query{Last: 1})[0].ID))
		w.listsShow("milk:true", anns, bobs, ann.todoList())
	})
}

func TestToDoListsFollowARetractionAndARestoration(t *testing.T) {
	simulate(t, func(w *world) {
		team := w.team("founder", "admin", "ann", "bob")
		founder, admin, ann, bob := team[0], team[1], team[2], team[3]
		w.check(founder.g.Promote(w.Context(), admin.ID()))
		ann.changes(todo.Change{Title: "milk"})
		w.converge(time.Minute, team...)
		founders, admins, anns := founder.todoList(), admin.todoList(), ann.todoList()

		w.shape([][2]*member{{ann, bob}}, team...)
		bob.changes(todo.Change{Title: "milk", Done: true})
		w.listsShow("milk:true", anns)

		// The admin removes Bob without having seen that.
		w.check(admin.g.Remove(w.Context(), bob.ID()))
		w.route([][2]*member{{ann, admin}})
		w.converge(5*time.Minute, ann, admin)
		w.listsShow("milk:false", anns, admins)

		// The founder removes the admin without having seen that, which voids it.
		w.check(founder.g.Remove(w.Context(), admin.ID()))
		w.route([][2]*member{{ann, founder}})
		w.converge(5*time.Minute, ann, founder)
		w.listsShow("milk:true", anns, founders, ann.todoList())
	})
}
