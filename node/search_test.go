package node_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"idrelay/node"
)

func placesOf(entries []node.Entry) (places []string) {
	for _, e := range entries {
		places = append(places, fmt.Sprint(e.Cursor, e.ID.Short(), e.Retracted))
	}
	return places
}

func TestEveryQueryAgreesWithAPlainRead(t *testing.T) {
	simulate(t, func(w *world) {
		var ahead atomic.Int64
		a := w.found("a", func(c *node.Config) { c.Now = func() time.Time { return time.Now().Add(time.Duration(ahead.Load())) } })
		b := w.add("b", skewed(-time.Hour)).join(a.ticket(1))
		team, random := []*member{a, b}, rand.New(rand.NewPCG(1, 3))
		w.check(a.g.SetChannel(w.Context(), node.Channel{Name: "live", Mode: node.Live}))
		w.converge(time.Minute, team...)
		channels, kinds := []string{"general", "live", composed}, []string{"chat.message", "app.reading"}
		post := func(n int) {
			for i := range n {
				_, err := team[random.IntN(2)].g.Submit(w.Context(), node.Message{
					Channel: channels[random.IntN(3)], Kind: kinds[random.IntN(2)], Payload: fmt.Append(nil, []string{"Tea ", "CAFÉ "}[random.IntN(2)], i),
				})
				w.check(err)
				w.pass(time.Duration(random.IntN(20)) * time.Millisecond)
			}
		}
		w.isolate(team...)
		post(200)
		ahead.Store(int64(72 * time.Hour)) // a sleeps with frames unsealed
		w.shape(nil, team...)
		post(200)
		w.pass(10 * time.Second)

		all := a.read(node.Query{All: true})
		orders := func(m *member) (orders []string) {
			for _, e := range m.read(node.Query{All: true, Order: node.CommonOrder}) {
				orders = append(orders, e.Order+" "+e.ID.String())
			}
			return orders
		}
		if same(w, "b's order", orders(b), orders(a)...); len(slices.Compact(orders(a))) != len(all) || !slices.IsSorted(orders(a)) {
			w.Fatal("the orders do not ascend")
		}
		some := func() bool { return random.IntN(3) == 0 }
		entry := func() node.Entry { return all[random.IntN(len(all))] }
		bound := func() string {
			order := entry().Order
			return []string{order, order, order + "\x00", order[:random.IntN(len(order))], order[:30] + "~", "not hex", "\x00"}[random.IntN(7)]
		}
		for range 800 {
			var q node.Query
			for _, set := range []func(){
				func() { q.After = entry().Cursor }, func() { q.UpTo = entry().Cursor }, func() { q.Last = 1 + random.IntN(30) },
				func() { q.Since = entry().Time }, func() { q.Until = entry().Time }, func() { q.From = entry().Author },
				func() { q.Channel = entry().Channel }, func() { q.Kind = entry().Kind[:4] }, func() { q.Grep = decomposed },
				func() { q.All = true }, func() { q.Order = node.CommonOrder },
				func() { q.FromOrder = bound() }, func() { q.BeforeOrder = bound() },
			} {
				if some() {
					set()
				}
			}
			want := slices.DeleteFunc(slices.Clone(all), func(e node.Entry) bool {
				return e.Cursor <= q.After || q.UpTo > 0 && e.Cursor > q.UpTo || e.Time.Before(q.Since) || !q.Until.IsZero() && !e.Time.Before(q.Until) ||
					q.From != node.MemberID{} && e.Author != q.From || q.Channel != "" && e.Channel != q.Channel || !strings.HasPrefix(e.Kind, q.Kind) ||
					e.Order < q.FromOrder || q.BeforeOrder != "" && e.Order >= q.BeforeOrder ||
					q.Grep != "" && !strings.HasPrefix(string(e.Payload), "CAFÉ") || !q.All && q.Kind == "" && !slices.Contains(kinds, e.Kind)
			})
			if q.Order == node.CommonOrder {
				slices.SortFunc(want, func(a, b node.Entry) int { return strings.Compare(a.Order, b.Order) })
			}
			if q.Last > 0 {
				want = want[max(len(want)-q.Last, 0):]
			}
			same(w, fmt.Sprintf("%+v", q), placesOf(a.read(q)), placesOf(want)...)
		}
	})
}

func TestALiveMessageIsFoundByItsOwnTime(t *testing.T) {
	simulate(t, func(w *world) {
		var ahead atomic.Int64
		m := w.found("a", func(c *node.Config) { c.Now = func() time.Time { return time.Now().Add(time.Duration(ahead.Load())) } })
		w.check(m.g.SetChannel(w.Context(), node.Channel{Name: "live", Mode: node.Live}))
		w.pass(time.Second)
		written := time.Now()
		_, err := m.g.Submit(w.Context(), node.Message{Channel: "live", Payload: []byte("before the lid closed")})
		w.check(err)
		w.pass(time.Millisecond)
		ahead.Store(int64(72 * time.Hour))
		m.burst("later ", 1100)
		w.pass(5 * time.Second)
		m.burst("later still ", 1100)
		same(w, "found", textsOf(m.read(node.Query{Since: written.Truncate(time.Second), Until: written.Add(time.Hour)})), "before the lid closed")
	})
}

func TestAFilteredFollowerMissesNothing(t *testing.T) {
	simulate(t, func(w *world) {
		team := w.team("founder", "other")
		founder, other := team[0], team[1]
		w.check(founder.g.SetChannel(w.Context(), node.Channel{Name: "live", Mode: node.Live, KeepMs: 60_000}))
		other.burst("old tea ", 3)
		w.converge(time.Minute, team...)
		w.isolate(team...)
		followers := map[string]func() []node.Entry{}
		for name, q := range map[string]node.Query{
			"from now": {Last: node.None}, "the last": {Last: 1}, "common": {Last: 2, Order: node.CommonOrder, From: other.ID()},
			"live tea": {Kind: "app.", Grep: "TEA", Channel: "live", Since: time.Now().Add(-time.Hour)},
		} {
			followers[name] = other.follow(q)
		}
		other.say("coffee")
		_, err := other.g.Publish(w.Context(), node.Message{Channel: "live", Kind: "app.order", Payload: []byte("tea")})
		w.check(err)
		seen := other.g.Cursor()
		w.pass(2 * time.Minute) // and the tea expires
		w.check(founder.g.Remove(w.Context(), other.ID()))
		var history strings.Builder
		_, err = founder.g.Export(w.Context(), &history)
		w.check(err)
		_, _, err = other.Import(w.Context(), strings.NewReader(history.String()))
		w.check(err)
		news := []string{"coffee", "tea", "-coffee", "-"}
		same(w, "from now", textsOf(followers["from now"]()), news...)
		same(w, "the last", textsOf(followers["the last"]()), slices.Concat([]string{"old tea 2"}, news)...)
		same(w, "common", textsOf(followers["common"]()), slices.Concat([]string{"old tea 1", "old tea 2"}, news)...)
		same(w, "live tea", textsOf(followers["live tea"]()), "tea", "-")
		for _, order := range []node.Order{node.LocalOrder, node.CommonOrder} {
			same(w, "resumed", textsOf(other.read(node.Query{After: seen, Order: order})), "-coffee", "-")
			same(w, "the last of that", textsOf(other.read(node.Query{After: seen, Last: 1, Order: order})), "-")
		}

		gone, err := founder.g.Author("OTHER")
		w.check(err)
		same(w, "of one who has left", textsOf(founder.read(node.Query{From: gone.ID, Last: 1})), "old tea 2")
		_, err = founder.g.Author("nobody")
		w.refused(err, "never was")
	})
}
