package people

import (
	"cmp"
	"slices"

	"idrelay/chain"
)

// A tree is one person's devices, as far as the acts within some cuts show them.
type tree struct {
	lineage Lineage
	person  *Person
	// frozen holds the cuts that end the role which the tree is for. Nothing outside any of them is looked at.
	frozen []cut
	// root is the recovery key.
	root  *node
	nodes map[chain.ID]*node

	replaced map[chain.ID]bool
	// used holds the acts that had a say in the tree.
	used   []*Act
	leaves []*Act
}

type node struct {
	device *Device
	// namedParent and namedChildren are as the joins have it. parent and children differ from them where a device was kept.
	namedParent, parent     *node
	namedChildren, children []*node
	kept                    bool
	// enrolledBy is the act that made it a device: an enrolment if there is one, since a proof with no cut in it
	// is easier to believe, or else a revocation that keeps it. The first device's is its own join.
	enrolledBy *Act
	// revocations are those in force of the device, or of one above it.
	revocations []*Act
}

// growTree goes from the root down. What a device did is judged only by those above it, so there is no circle to resolve.
func growTree(p *Person, lineage Lineage, frozen ...cut) *tree {
	t := &tree{lineage: lineage, person: p, frozen: frozen, root: new(node), nodes: make(map[chain.ID]*node, len(p.devices))}
	for _, d := range p.devices {
		t.nodes[d.ID] = &node{device: d}
	}
	for _, d := range p.devices {
		n, parent := t.nodes[d.ID], t.root
		if !d.namedParent.IsZero() {
			parent = t.nodes[d.namedParent]
		}
		if parent != nil {
			n.moveUnder(parent)
			n.namedParent, parent.namedChildren = parent, append(parent.namedChildren, n)
		}
	}
	t.nodes[p.ID].enrolledBy = p.first
	t.hear(t.root, p.statements)
	for queue := slices.Clone(t.root.namedChildren); len(queue) > 0; queue = queue[1:] {
		if n := queue[0]; n.enrolledBy != nil {
			t.hear(n, n.device.treeActs)
		}
		queue = append(queue, queue[0].namedChildren...)
	}
	return t
}

func (n *node) moveUnder(parent *node) {
	if n.parent != nil {
		n.parent.children = slices.DeleteFunc(n.parent.children, func(child *node) bool { return child == n })
	}
	n.parent, parent.children = parent, append(parent.children, n)
}

func (n *node) under(above *node) bool {
	for n != nil && n.parent != above {
		n = n.parent
	}
	return n != nil
}

// namedUnder is under, before any device was kept.
func (n *node) namedUnder(above *node) bool {
	for n != nil && n.namedParent != above {
		n = n.namedParent
	}
	return n != nil
}

// end applies some revocations to a node and all below it.
func (n *node) end(revocations ...*Act) {
	for queue := []*node{n}; len(queue) > 0; queue = queue[1:] {
		queue[0].revocations = append(queue[0].revocations, revocations...)
		queue = append(queue, queue[0].children...)
	}
}

// hear applies what one node has said, once its own fate is known.
func (t *tree) hear(n *node, acts []*Act) {
	var revocations []*Act
	for _, act := range acts {
		if !t.unrevoked(n, act.ref) {
			continue
		}
		switch b := act.body.(type) {
		case *enrolment:
			if child := t.nodes[b.Device]; b.Person == t.person.ID && child != nil && child.namedParent == n {
				if t.used = append(t.used, act); child.enrolledBy == nil || child.enrolledBy.Event.Kind == KindRevoke {
					child.enrolledBy = act
				}
			}
		case *revocation:
			// Keeping a device undoes what was done to it from above, but must not bring back those below it.
			if target := t.nodes[b.Device]; b.Person == t.person.ID && target.namedUnder(n) && !target.kept {
				revocations = append(revocations, act)
			}
		case *leave:
			t.used, t.leaves = append(t.used, act), append(t.leaves, act)
		}
	}
	if len(revocations) > 0 {
		t.used = append(t.used, revocations...)
		t.revoke(n, t.inForce(revocations))
	}
}

// inForce leaves out the revocations that their author, or anything above it, has replaced.
func (t *tree) inForce(revocations []*Act) []*Act {
	if t.replaced == nil {
		t.replaced = map[chain.ID]bool{}
	}
	for _, act := range revocations {
		b := act.body.(*revocation)
		for _, old := range t.nodes[b.Device].device.revocations {
			if slices.Contains(b.Replaces, old.ref) {
				t.replaced[old.ref.ID] = true
			}
		}
	}
	return slices.DeleteFunc(revocations, func(act *Act) bool { return t.replaced[act.ref.ID] })
}

// revoke judges all of one author's revocations by the same tree, so their order does not matter.
func (t *tree) revoke(by *node, revocations []*Act) {
	var kept []*node
	for _, act := range revocations {
		b := act.body.(*revocation)
		for _, id := range b.Kept {
			if n := t.nodes[id]; n.under(t.nodes[b.Device]) {
				kept, n.enrolledBy = append(kept, n), cmp.Or(n.enrolledBy, act)
			}
		}
	}
	for _, n := range kept {
		if !n.under(by) { // it is from below a device that was kept when the author was revoked
			n.end(by.revocations...)
		}
		n.kept = true
		n.moveUnder(by)
	}
	for _, act := range revocations {
		t.nodes[act.body.(*revocation).Device].end(act)
	}
}

func (t *tree) within(ref chain.Ref, c cut) bool {
	return slices.ContainsFunc(c, func(tip chain.Ref) bool { return tip.Tenure == ref.Tenure && t.lineage(ref, tip) })
}

// unrevoked reports whether an act of a node is within all cuts but those of leaves. Were
// a leave to bind the tree too, a thief's leave could void the revocation that undoes it.
func (t *tree) unrevoked(n *node, ref chain.Ref) bool {
	return !slices.ContainsFunc(t.frozen, func(c cut) bool { return !t.within(ref, c) }) &&
		!slices.ContainsFunc(n.revocations, func(r *Act) bool { return !t.within(ref, r.Cut()) })
}

// stands reports whether an act is by a device of the person, and within every cut.
func (t *tree) stands(ref chain.Ref) bool {
	n := t.nodes[ref.Tenure]
	return n != nil && n.enrolledBy != nil && t.unrevoked(n, ref) &&
		!slices.ContainsFunc(t.leaves, func(l *Act) bool { return !t.within(ref, cutOfLeave(l)) })
}

func cutOfLeave(l *Act) cut { return append(slices.Clip(l.Cut()), l.ref) }

// limits returns, for each cut that binds a device, its tips in that device's tenure.
func (t *tree) limits(n *node) (limits [][]chain.Ref) {
	cuts := slices.Clone(t.frozen)
	for _, r := range n.revocations {
		cuts = append(cuts, r.Cut())
	}
	for _, l := range t.leaves {
		cuts = append(cuts, cutOfLeave(l))
	}
	for _, c := range cuts {
		tips := slices.DeleteFunc(slices.Clone(c), func(tip chain.Ref) bool { return tip.Tenure != n.device.ID })
		limits = append(limits, append(tips, opening(n.device.ID)))
	}
	return limits
}
