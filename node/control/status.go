package control

import (
	"idrelay/node"
	"idrelay/node/internal/ops"
)

// Status returns a node's status as a client who names a group, or none, is to see it.
func Status(n *node.Node, group string) node.Status { return ops.Status(n, group) }
