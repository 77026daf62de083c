package main

import (
	"cmp"
	"maps"

	"idrelay/node"
)

// labelsOf returns the labels of the members whose names are not their own alone, in any group.
func labelsOf(n *node.Node) map[node.MemberID]string {
	labels := map[node.MemberID]string{}
	for _, g := range n.Groups() {
		maps.Copy(labels, g.Labels())
	}
	return labels
}

func (s status) label(id node.MemberID, name string) string { return cmp.Or(s.Labels[id], name) }
