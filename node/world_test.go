package node_test

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"idrelay/node"
	"idrelay/node/internal/simnet"
)

var nodeLogs = flag.Bool("logs", false, "print the nodes' logs")

// A world is whole nodes on a simulated network and clock. Waiting in it takes
// no real time, and a goroutine that outlives its node fails the test.
type world struct {
	*testing.T
	net     *simnet.Network
	dir     string
	members []*member
}

type member struct {
	*node.Node
	g      *node.Group
	w      *world
	name   string
	ip     netip.Addr
	config node.Config
}

func simulate(t *testing.T, story func(*world)) {
	t.Helper()
	t.Parallel()
	simulateSeed(t, 1, story)
}

func simulateSeed(t *testing.T, seed uint64, story func(*world)) {
	t.Helper()
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		w := &world{T: t, net: simnet.New(seed), dir: dir}
		defer func() {
			w.net.Route(nil)
			for _, m := range w.members {
				m.stop()
			}
			w.pass(time.Minute) // for the libraries' own timers
		}()
		story(w)
	})
}

// pass lets simulated time go by.
func (w *world) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// within lets simulated time go by until a condition holds.
func (w *world) within(limit time.Duration, what string, holds func() bool) {
	w.Helper()
	began := time.Now()
	for synctest.Wait(); !holds(); w.pass(5*time.Millisecond + time.Since(began)/20) {
		if time.Since(began) > limit {
			w.Fatalf("not within %v: %s\n%s", limit, what, w.describe())
		}
	}
}

func (w *world) describe() (text string) {
	for _, m := range w.members {
		if m.Node != nil && m.g != nil {
			s := m.g.Status()
			text += fmt.Sprintf("%s: role %q, %d members, %d events, %d waiting, %d unopened, %d links, digest %s, drops %v\n",
				m.name, s.Role, s.Members, s.Events, s.Waiting, s.Unopened, m.links(), s.Digest.Short(), m.Drops())
			if s.Unopened > 0 {
				text += fmt.Sprintln("\t", m.Status().Warnings)
			}
		}
	}
	return text
}

func (w *world) check(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// refused expects an error that mentions each of some words.
func (w *world) refused(err error, words ...string) {
	w.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			w.Fatalf("got error %v, want one that mentions %q", err, word)
		}
	}
}

func same[T comparable](t testing.TB, what string, got []T, want ...T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("%s: got %.500s, want %.500s", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

func noListen(c *node.Config) { c.NoListen = true }

func skewed(by time.Duration) func(*node.Config) {
	return func(c *node.Config) { c.Now = func() time.Time { return time.Now().Add(by) } }
}

func (w *world) add(name string, options ...func(*node.Config)) *member {
	w.Helper()
	m := &member{w: w, name: name, config: node.Config{Home: filepath.Join(w.dir, name), Name: name}}
	if *nodeLogs {
		m.config.Logger = slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelDebug})).With("node", name)
	}
	w.members = append(w.members, m)
	m.moveTo(netip.AddrFrom4([4]byte{10, 0, byte(len(w.members) >> 8), byte(len(w.members))}))
	for _, option := range options {
		option(&m.config)
	}
	m.start()
	return m
}

func (m *member) moveTo(ip netip.Addr) {
	m.ip, m.config.Listen = ip, []string{netip.AddrPortFrom(ip, 7420).String()}
	m.config.SetListenUDP(m.w.net.Host(ip))
}

func (m *member) start() {
	m.w.Helper()
	var err error
	m.Node, err = node.Open(m.config)
	m.w.check(err)
	m.g, _ = m.Group("team")
}

func (m *member) stop() {
	if m.Node != nil {
		if err := m.Close(); err != nil {
			m.w.Error(err)
		}
		m.Node, m.g = nil, nil
	}
}

// found starts a node and its group.
func (w *world) found(name string, options ...func(*node.Config)) *member {
	w.Helper()
	if w.encrypts() {
		return w.foundEncrypted(name, options...).hushed()
	}
	m := w.add(name, options...)
	var err error
	m.g, err = m.Create(w.Context(), "team")
	w.check(err)
	return m
}

func (m *member) ticket(uses int) string {
	m.w.Helper()
	invite, err := m.g.Invite(m.w.Context(), node.InviteOptions{Uses: uses})
	m.w.check(err)
	return invite.Ticket
}

func (m *member) join(ticket string) *member {
	m.w.Helper()
	var err error
	m.g, err = m.Join(m.w.Context(), ticket, nil)
	m.w.check(err)
	return m.hushed()
}

// team returns a founder and members who all reach each other.
func (w *world) team(names ...string) []*member {
	w.Helper()
	team := []*member{w.found(names[0])}
	ticket := team[0].ticket(len(names))
	for _, name := range names[1:] {
		team = append(team, w.add(name).join(ticket))
	}
	w.shape(nil, team...)
	return team
}

// line returns members of whom each reaches only the one before and the one after.
func (w *world) line(names ...string) []*member {
	w.Helper()
	line := w.team(names...)
	var links [][2]*member
	for i := range len(line) - 1 {
		links = append(links, [2]*member{line[i], line[i+1]})
	}
	w.shape(links, line...)
	return line
}

// route lets packets pass only between some pairs, or between all if links is nil.
func (w *world) route(links [][2]*member) {
	if links == nil {
		w.net.Route(nil)
		return
	}
	open := map[[2]netip.Addr]bool{}
	for _, link := range links {
		open[[2]netip.Addr{link[0].ip, link[1].ip}], open[[2]netip.Addr{link[1].ip, link[0].ip}] = true, true
	}
	w.net.Route(func(from, to netip.Addr) bool { return open[[2]netip.Addr{from, to}] })
}

// shape routes the network, and waits until some members have just those links and agree.
func (w *world) shape(links [][2]*member, members ...*member) {
	w.Helper()
	w.route(links)
	w.within(3*time.Minute, "links follow the network", func() bool {
		return !slices.ContainsFunc(members, func(m *member) bool {
			want := len(members) - 1
			if links != nil {
				want = len(slices.DeleteFunc(slices.Clone(links), func(l [2]*member) bool { return l[0] != m && l[1] != m }))
			}
			return m.links() != want
		})
	})
	w.pass(time.Second) // for the reach notes
}

// isolate cuts everyone off from everyone.
func (w *world) isolate(members ...*member) {
	w.Helper()
	w.shape([][2]*member{}, members...)
}

func (m *member) links() int {
	return len(slices.DeleteFunc(m.g.Peers(), func(p node.Peer) bool { return p.Path != node.Direct }))
}

func (m *member) pathTo(other *member) node.Peer {
	peers := m.g.Peers()
	if i := slices.IndexFunc(peers, func(p node.Peer) bool { return p.Name == other.name }); i >= 0 {
		return peers[i]
	}
	return node.Peer{}
}

func (w *world) converge(limit time.Duration, members ...*member) {
	w.Helper()
	w.within(limit, "equal digests", func() bool {
		digest := members[0].g.Status().Digest
		return !slices.ContainsFunc(members, func(m *member) bool { return m.g.Status().Digest != digest })
	})
}

func (m *member) say(text string) node.ID {
	m.w.Helper()
	receipt, err := m.g.Publish(m.w.Context(), node.Message{Payload: []byte(text)})
	m.w.check(err)
	return receipt.ID
}

// burst publishes numbered messages as fast as the node takes them.
func (m *member) burst(prefix string, n int) (texts []string) {
	m.w.Helper()
	var pending node.Pending
	for i := range n {
		var err error
		texts = append(texts, fmt.Sprint(prefix, i))
		pending, err = m.g.Submit(m.w.Context(), node.Message{Payload: []byte(texts[i])})
		m.w.check(err)
	}
	_, err := pending.Wait(m.w.Context())
	m.w.check(err)
	return texts
}

func (m *member) read(q node.Query) (entries []node.Entry) {
	m.w.Helper()
	for entry, err := range m.g.Read(m.w.Context(), q) {
		m.w.check(err)
		entries = append(entries, entry)
	}
	return entries
}

func textsOf(entries []node.Entry) (texts []string) {
	for _, e := range entries {
		if e.Retracted {
			texts = append(texts, "-"+string(e.Payload))
		} else {
			texts = append(texts, string(e.Payload))
		}
	}
	return texts
}

func (m *member) texts() []string {
	m.w.Helper()
	return textsOf(m.read(node.Query{}))
}

func (m *member) has(id node.ID) bool {
	_, err := m.g.Find(id.String())
	return err == nil
}

// gets waits for an event.
func (m *member) gets(limit time.Duration, id node.ID) node.Entry {
	m.w.Helper()
	m.w.within(limit, m.name+" gets the event", func() bool { return m.has(id) })
	entry, _ := m.g.Find(id.String())
	return entry
}

// follow returns a function that gives what a follower has been told so far.
func (m *member) follow(q node.Query) func() []node.Entry {
	var entries tally[node.Entry]
	q.Follow = true
	go func(g *node.Group) {
		for entry, err := range g.Read(context.Background(), q) {
			if err == nil {
				entries.add(entry)
			}
		}
	}(m.g)
	synctest.Wait()
	return func() []node.Entry {
		synctest.Wait()
		return entries.all()
	}
}

func (m *member) warns(words string) bool {
	return strings.Contains(strings.Join(m.Status().Warnings, "\n"), words)
}

func (m *member) verifies() {
	m.w.Helper()
	report, err := m.g.Verify(m.w.Context(), node.VerifyOptions{})
	if err != nil || !report.OK {
		m.w.Fatalf("%s does not verify: %v, %v", m.name, report.Faults, err)
	}
}

// copyHome copies a stopped node's home, as a backup would.
func (m *member) copyHome(name string) string {
	m.w.Helper()
	dir := filepath.Join(m.w.dir, name)
	m.w.check(os.CopyFS(dir, os.DirFS(m.config.Home)))
	return dir
}

// crashes starts a node again on what its disk holds now.
func (m *member) crashes() {
	m.w.Helper()
	synctest.Wait()
	image := m.copyHome(m.name + "-" + filepath.Base(m.config.Home))
	m.stop()
	m.config.Home = image
	m.start()
}

// vanish cuts a node off, with no word to anyone.
func (m *member) vanish() {
	ip := m.ip
	m.w.net.Route(func(from, to netip.Addr) bool { return from != ip && to != ip })
}
