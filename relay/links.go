package relay

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	ma "github.com/multiformats/go-multiaddr"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/relay/internal/dial"
	"idrelay/relay/internal/p2p"
)

// links holds a group's links, at most one to each member.
type links struct {
	g *Group
	// current is replaced and never changed, so reading takes no lock.
	current atomic.Pointer[map[chain.Key]*link]
	mu      sync.Mutex
}

func newLinks(g *Group) *links {
	ls := &links{g: g}
	ls.current.Store(&map[chain.Key]*link{})
	return ls
}

// all returns the links by peer. The caller must not change the result.
func (ls *links) all() map[chain.Key]*link { return *ls.current.Load() }

// to returns nil if there is no link.
func (ls *links) to(peer chain.Key) *link { return ls.all()[peer] }

// neighbours leaves out the peers that are only being told of their removal.
func (ls *links) neighbours() []chain.Key {
	return slices.DeleteFunc(slices.Collect(maps.Keys(ls.all())), func(peer chain.Key) bool { return !ls.g.may(group.Carry, peer) })
}

func (ls *links) install(l *link) {
	g := ls.g
	var dialled ma.Multiaddr
	if p2p.Dialled(l.conn) {
		dialled = l.conn.RemoteMultiaddr()
	}
	l.punched = g.punches.conclude(l.peer)

	ls.mu.Lock()
	defer ls.mu.Unlock()
	next := maps.Clone(ls.all())
	if old := next[l.peer]; old != nil {
		old.end()
	}
	next[l.peer] = l
	ls.current.Store(&next)
	if !g.may(group.Carry, l.peer) {
		l.dismiss()
		return
	}
	g.dialler.tellOf(l.peer, func(p *dial.Planner) { p.Linked(l.peer, dialled, time.Now()) })
	for _, author := range g.topology.authors() {
		l.oweNote(author, true)
	}
	l.sendNotes(nil)
	ls.changed()
	g.logger.Info("linked", "peer", l.peer, "features", uint64(l.features))
}

func (ls *links) uninstall(l *link) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if ls.to(l.peer) != l {
		return
	}
	// The backoff comes first, or the dialler could find the link gone and try again at once.
	ls.g.dialler.tell(func(p *dial.Planner) { p.Unlinked(l.peer, time.Since(l.since), time.Now()) })
	next := maps.Clone(ls.all())
	delete(next, l.peer)
	ls.current.Store(&next)
	ls.changed()
	ls.g.logger.Info("unlinked", "peer", l.peer)
}

func (ls *links) changed() {
	ls.g.topology.linksChanged()
	ls.g.notes.renew()
}

// enforce ends the links to those who may no longer carry, once they have been shown why.
func (ls *links) enforce(now *group.State) {
	for peer, l := range ls.all() {
		if !now.May(peer, group.Carry) {
			l.dismiss()
		}
	}
}

// sendDigests has every link send the digest, and with echo ask for one in return. It reports whether there is a link.
func (ls *links) sendDigests(echo bool) (linked bool) {
	all := ls.all()
	for _, l := range all {
		l.queue(func() { l.digestDue, l.echoWanted = true, l.echoWanted || echo })
	}
	return len(all) > 0
}

// tie makes a stream end with the link that it crosses, and keeps that link from being dropped as spare meanwhile.
func (ls *links) tie(s *Stream) {
	if l := ls.to(s.Peer); l != nil && l.conn == s.conn {
		l.streams.Add(1)
		s.until(l.ctx)
		s.cleanup = append(s.cleanup, func() { l.streams.Add(-1) })
	}
}
