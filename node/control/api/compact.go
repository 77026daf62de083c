package api

import (
	"idrelay/node"
	"idrelay/node/internal/ops"
)

// CompactArgs are the arguments of Compact.
type CompactArgs struct {
	// Erased also deletes what others have erased, which would be kept for 7 days.
	Erased bool `json:"erased,omitempty"`
}

// Compact is the operation compact.
var Compact = declare(ops.One(ops.Spec{
	Name: "compact", NodeWide: true, Console: true,
	Doc: "Delete expired messages and files now",
}, func(c *ops.Call, a CompactArgs) (node.Compaction, error) {
	if a.Erased {
		return c.Node.CompactErased(c)
	}
	return c.Node.Compact(c)
}))
