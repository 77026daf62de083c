package node

import (
	"cmp"
	"maps"
	"slices"

	"idrelay/eventstore"
)

// A Path says how a member is reached.
type Path string

// The paths, best first.
const (
	Direct  Path = "direct"
	Bridged Path = "bridged"
	Offline Path = "offline"
)

// Status is a snapshot of a node.
type Status struct {
	ID   MemberID `json:"id"`
	Name string   `json:"name"`
	// Addrs are multiaddrs, each ending in /p2p/ID.
	Addrs []string `json:"addrs"`
	// PrivacyRelay is the relay's address, in privacy mode.
	PrivacyRelay string        `json:"privacy_relay,omitempty"`
	Groups       []GroupStatus `json:"groups"`
	// Peers holds the other members of all groups, each with its best path.
	Peers   []Peer  `json:"peers"`
	Storage Storage `json:"storage"`
	// KeptFiles is nil unless the node keeps others' files.
	KeptFiles *KeptFiles `json:"kept_files,omitempty"`
	// Warnings say what is wrong and what to do about it.
	Warnings []string `json:"warnings"`
}

// Storage is how many bytes the store takes on disk, and how many are left.
//
//	Events   uint64  the history and its index
//	Expiring uint64  the bodies that can be deleted
//	Blobs    uint64  files and audit blobs
//	Total    uint64  the sum of those
//	Free     uint64  what the disk has left
type Storage = eventstore.Usage

// GroupStatus is a snapshot of one group.
type GroupStatus struct {
	ID   ID     `json:"id"`
	Name string `json:"name"`
	// Role is empty if this node is not a member.
	Role Role `json:"role"`
	// Members counts people, however many devices they have.
	Members   int  `json:"members"`
	Encrypted bool `json:"encrypted"`
	// Unopened is how many messages wait for a key. Read gives them once it has come.
	Unopened uint64 `json:"unopened"`
	// Events is how many count, and Digest is equal on two nodes exactly when those are the same.
	Events uint64 `json:"events"`
	Digest ID     `json:"digest"`
	// Waiting is how many events lack one that they depend on, or a known author.
	Waiting int `json:"waiting"`
	// Forks is how many members have signed two events for one position.
	Forks int `json:"forks"`
	// Behind is how many events a sync under way has yet to bring, and how many messages of live channels are on their way.
	Behind uint64 `json:"behind"`
	// Damaged is how many stored events cannot be read. Read leaves them out until a member has supplied them again.
	Damaged uint64 `json:"damaged"`
}

// A Peer is another member, and how this node reaches it.
type Peer struct {
	ID   MemberID `json:"id"`
	Name string   `json:"name"`
	Path Path     `json:"path"`
	// Via holds the bridges, nearest first.
	Via []MemberID `json:"via"`
	// Private says that the member is in privacy mode.
	Private bool `json:"private,omitempty"`
	// Browser says that the member runs in a browser, and so connects only to those that serve the page.
	Browser bool `json:"browser,omitempty"`
	// WebURL is where the member says that it serves that page.
	WebURL string `json:"web_url,omitempty"`
	// For a member that is offline, LastSeenMs is when this node last had a path
	// to it, if it ever had, and Tried says for people what it has done about that.
	LastSeenMs int64  `json:"last_seen_ms,omitempty"`
	Tried      string `json:"tried,omitempty"`
	// Device is the device's own name, in an encrypted group, unless it is its person's first and only one.
	Device string `json:"device,omitempty"`
}

func pathOf(via []MemberID, routed bool) Path {
	switch {
	case !routed:
		return Offline
	case len(via) > 0:
		return Bridged
	}
	return Direct
}

func (p Peer) distance() int { return slices.Index([]Path{Direct, Bridged, Offline}, p.Path) }

// Status returns a snapshot of the node.
func (n *Node) Status() Status {
	s := Status{ID: n.ID(), Name: n.Name(), Addrs: n.host.Addrs(), Groups: []GroupStatus{}, Warnings: []string{}, Storage: n.store.Usage()}
	s.PrivacyRelay, s.KeptFiles = n.home.Settings().PrivacyRelay, n.keptFiles()
	for _, err := range []error{n.store.Writable(), n.host.PrivacyFault()} {
		if err != nil {
			s.Warnings = append(s.Warnings, err.Error())
		}
	}
	for _, g := range n.allGroups() {
		s.Warnings = append(s.Warnings, g.damageWarnings()...)
	}
	peers := map[MemberID]Peer{}
	for _, g := range n.Groups() {
		s.Groups, s.Warnings = append(s.Groups, g.Status()), append(s.Warnings, g.warnings()...)
		for _, p := range g.Peers() {
			if known, ok := peers[p.ID]; !ok || cmp.Or(p.distance()-known.distance(), cmp.Compare(known.LastSeenMs, p.LastSeenMs)) < 0 {
				peers[p.ID] = p
			}
		}
	}
	for _, stranded := range n.stranded() {
		s.Warnings = append(s.Warnings, stranded+"; "+strandedRemedy)
	}
	s.Warnings = append(append(s.Warnings, n.overshared()...), n.recoveryWarnings()...)
	s.Peers = append([]Peer{}, slices.SortedFunc(maps.Values(peers), func(a, b Peer) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), a.ID.Compare(b.ID))
	})...)
	return s
}

// Status returns a snapshot of the group.
func (g *Group) Status() GroupStatus {
	view := g.log.View()
	state := view.State()
	done, total := g.mesh.Progress()
	coming, _ := g.audits.Backlog(view)
	s := GroupStatus{
		ID: g.ID(), Name: state.LatestName(), Members: countPeople(state), Encrypted: g.Encrypted(),
		Events: view.Counted(), Digest: view.Digest(), Waiting: g.log.Waiting(), Behind: total - done + coming,
	}
	s.Unopened, _ = view.Unopened() // a store that cannot be read has a warning of its own
	damage := g.log.Damage()
	s.Damaged = damage.Events + damage.Bodies
	if own := state.Member(g.node.ID()); own != nil && g.IsMember() {
		s.Role = own.Role
	}
	for _, t := range state.Tenures() {
		if t.Forked || view.Branches(t.ID) > 1 {
			s.Forks++
		}
	}
	return s
}

// Peers returns the group's other members, and how each is reached.
func (g *Group) Peers() (peers []Peer) {
	routes, relays, browsers, pages := g.mesh.Routes(), g.mesh.PrivateMembers(), g.mesh.Browsers(), g.mesh.WebURLs()
	for _, m := range g.Members() {
		if via, routed := routes[m.ID]; m.ID != g.node.ID() {
			_, private := relays[m.ID]
			p := Peer{ID: m.ID, Name: m.Name, Path: pathOf(via, routed), Via: append([]MemberID{}, via...), Private: private, Browser: browsers[m.ID], WebURL: pages[m.ID]}
			if d := g.state().Device(m.ID); d != nil && len(d.Person.Devices()) > 1 {
				p.Device = d.Name
			}
			if !routed {
				absence := g.mesh.Absence(m.ID)
				p.LastSeenMs, p.Tried = max(absence.Seen.UnixMilli(), 0), absence.Tried
			}
			peers = append(peers, p)
		}
	}
	return peers
}

// Links returns each pair of members that is known to be directly connected.
func (g *Group) Links() [][2]MemberID { return g.mesh.Links() }

// Changed returns a channel that is closed at the next change to Peers or Links.
func (g *Group) Changed() <-chan struct{} { return g.mesh.Changed() }
