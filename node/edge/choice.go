package edge

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"idrelay/chain/group"
	"idrelay/node"
	"idrelay/node/edge/internal/topics"
	"idrelay/node/internal/accounts"
)

// A group that a hub has served holds a note with its turn, which is greatest for the latest.
const choiceNotes = "edge-choice"

var (
	turnKey = []byte("turn")
	// standInKey marks a group that was founded only to hold the first account, until a hub is told to serve it.
	standInKey = []byte("stand-in")
)

// chooseGroup returns the named group or, with no name, the one that is the edge's.
func chooseGroup(n *node.Node, name string) (*node.Group, error) {
	g, ambiguous := n.Group(name)
	if ambiguous == nil || name != "" {
		return g, ambiguous
	}
	candidates := memberships(n)
	if g, _, err := lastServed(candidates); g != nil || err != nil {
		return g, err
	}
	// With no note, the edge's group is the one that shows the clearest signs of it.
	for _, shows := range []func(*node.Group) (bool, error){
		topics.Followed,
		withAccounts(func(d *accounts.Directory) bool { return d.WrittenBy(n.ID()) }),
		withAccounts(func(d *accounts.Directory) bool { return !d.Empty() }),
	} {
		var showing []*node.Group
		for _, g := range candidates {
			if ok, err := shows(g); err != nil {
				return nil, err
			} else if ok {
				showing = append(showing, g)
			}
		}
		if len(showing) == 1 {
			return showing[0], nil
		} else if len(showing) > 1 {
			candidates = showing
		}
	}
	return nil, ambiguous
}

func withAccounts(holds func(*accounts.Directory) bool) func(*node.Group) (bool, error) {
	return func(g *node.Group) (bool, error) {
		d, err := accounts.Open(g)
		return err == nil && holds(d), err
	}
}

// mayHost is true of a bridge too, since nothing of the edge's is encrypted. What someone who waits writes would not count.
func mayHost(g *node.Group) bool { return g.MayRead() || g.IsBridge() }

func memberships(n *node.Node) []*node.Group {
	return slices.DeleteFunc(n.Groups(), func(g *node.Group) bool { return !mayHost(g) })
}

func lastServed(groups []*node.Group) (last *node.Group, turn uint64, err error) {
	var greatest [8]byte
	for _, g := range groups {
		note, err := g.Notes(choiceNotes).Get(turnKey)
		if err != nil {
			return nil, 0, err
		}
		if bytes.Compare(note, greatest[:]) > 0 {
			last = g
			copy(greatest[:], note)
		}
	}
	return last, binary.BigEndian.Uint64(greatest[:]), nil
}

// checkChoice returns an error if g is a stand-in and the node's owner has since founded a group, which may be meant to replace it.
func checkChoice(n *node.Node, g *node.Group) error {
	standIn, err := g.Notes(choiceNotes).Get(standInKey)
	if err != nil || standIn == nil {
		return err
	}
	for _, other := range memberships(n) {
		if other != g && other.Status().Role == group.Founder {
			return fmt.Errorf("this node has founded %q beside %q, which the edge made for itself; pick one with [Options.Group], once", other.Name(), g.Name())
		}
	}
	return nil
}

// confirm records that a group was asked for by name.
func confirm(g *node.Group) error {
	if standIn, err := g.Notes(choiceNotes).Get(standInKey); err != nil || standIn == nil {
		return err
	}
	return g.Notes(choiceNotes).Put(node.Note{Key: standInKey})
}

// remember makes a group the edge's.
func remember(n *node.Node, g *node.Group) error {
	last, turn, err := lastServed(n.Groups())
	if err != nil || last == g {
		return err
	}
	return g.Notes(choiceNotes).Put(node.Note{Key: turnKey, Value: binary.BigEndian.AppendUint64(nil, turn+1)})
}

// firstEntered returns the group in which this node's first event is the oldest, or nil.
func firstEntered(ctx context.Context, n *node.Node) (first *node.Group) {
	var earliest time.Time
	for _, g := range memberships(n) {
		for entry, err := range g.Read(ctx, node.Query{All: true}) {
			if err == nil && entry.Author == n.ID() {
				if first == nil || entry.Time.Before(earliest) {
					first, earliest = g, entry.Time
				}
				break
			}
		}
	}
	return first
}
