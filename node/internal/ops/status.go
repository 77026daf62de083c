package ops

import (
	"cmp"
	"maps"
	"slices"

	"idrelay/node"
)

// A Status is a node's, with where it is served and how busy its socket is.
type Status struct {
	node.Status
	EdgeURL    string `json:"edge_url"`
	ConsoleURL string `json:"console_url"`
	WebURL     string `json:"web_url,omitempty"`
	MetricsURL string `json:"metrics_url,omitempty"`
	Control    Load   `json:"control"`
	// Encrypts tells a client that the node has encrypted groups. One that has none ignores the arguments that ask for them.
	Encrypts bool `json:"encrypts"`
	// Labels has one for each member whose name is not its own alone, in any group.
	Labels map[node.MemberID]string `json:"labels,omitempty"`
}

// A Load is how busy the socket is.
type Load struct {
	// Commands is how many are being served, and Followers how many of those go on until they are ended.
	Commands     int `json:"commands"`
	MaxCommands  int `json:"max_commands"`
	Followers    int `json:"followers"`
	MaxFollowers int `json:"max_followers"`
	// Refused counts the commands turned away since the node started.
	Refused uint64 `json:"refused"`
}

// Status returns the node's. If a group is named, the peers are that group's, with their paths there.
func (e Env) Status(groupName string) Status {
	s := Status{Status: e.Node.Status(), WebURL: e.Node.WebURL(), Encrypts: true, Labels: map[node.MemberID]string{}}
	if groupName != "" {
		if g, err := e.Node.Group(groupName); err != nil {
			s.Warnings = append(s.Warnings, err.Error())
		} else {
			s.Peers = append([]node.Peer{}, g.Peers()...)
			slices.SortStableFunc(s.Peers, func(a, b node.Peer) int { return cmp.Compare(a.Name, b.Name) })
		}
	}
	for _, g := range e.Node.Groups() {
		maps.Copy(s.Labels, g.Labels())
	}
	if e.Amend != nil {
		e.Amend(&s)
	}
	e.RewordAll(s.Warnings)
	e.RewordPeers(s.Peers)
	return s
}

// RewordAll rewords each text in place.
func (e Env) RewordAll(texts []string) {
	for i, text := range texts {
		texts[i] = e.Reword(text)
	}
}

// RewordPeers rewords in place what is said of those who are offline.
func (e Env) RewordPeers(peers []node.Peer) {
	for i := range peers {
		peers[i].Tried = e.Reword(peers[i].Tried)
	}
}

// People returns a group's, with what they wait for reworded.
func (e Env) People(g *node.Group) []node.Person {
	people := g.People()
	for i := range people {
		people[i].Waits = e.Reword(people[i].Waits)
	}
	return people
}
