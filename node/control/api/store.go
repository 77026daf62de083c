//go:build !js

package api

import (
	"io"

	"idrelay/node"
	"idrelay/node/internal/ops"
)

// VerifyArgs are the arguments of Verify.
type VerifyArgs struct {
	Repair bool `json:"repair,omitempty"`
}

// Verify is the operation verify.
var Verify = declare(ops.One(ops.Spec{
	Name: "verify", NodeWide: true,
	Doc: "Check what is stored of the group that is named, or else of all",
}, func(c *ops.Call, a VerifyArgs) (node.Report, error) {
	check := c.Node.Verify
	if c.GroupName != "" {
		g, err := c.Node.Group(c.GroupName)
		if err != nil {
			return node.Report{}, err
		}
		check = g.Verify
	}
	report, err := check(c, node.VerifyOptions{Repair: a.Repair, Progress: c.Progress})
	c.RewordAll(report.Faults)
	return report, err
}))

// Resumed is the result of Resume.
type Resumed struct {
	// GivenUp is how many of the node's own events it cost.
	GivenUp uint64 `json:"given_up"`
	ops.GroupInfo
}

// Resume is the operation resume.
var Resume = declare(ops.One(ops.Spec{
	Name: "resume",
	Doc:  "Write again, although the node's own latest events may be lost",
}, func(c *ops.Call, _ None) (Resumed, error) {
	givenUp, err := c.Group.Resume(c)
	return Resumed{givenUp, infoOf(c.Group)}, err
}))

// Export is the operation export.
var Export = declare(ops.Raw(ops.Spec{
	Name: "export",
	Doc:  "Write the group's events as one file",
}, func(c *ops.Call, _ None, w io.Writer) (ops.Transfer, error) {
	events, err := c.Group.Export(c, w)
	return ops.Transfer{GroupInfo: infoOf(c.Group), Events: events}, err
}))

// Import is the operation import.
var Import = declare(ops.One(ops.Spec{
	Name: "import", NodeWide: true, Input: ops.RawInput,
	Doc: "Add the events of an exported file",
}, func(c *ops.Call, _ None) (ops.Transfer, error) {
	g, events, err := c.Node.Import(c, c.Input)
	if err != nil {
		return ops.Transfer{}, err
	}
	return ops.Transfer{GroupInfo: infoOf(g), Events: events}, nil
}))

// BackedUp is the result of Backup.
type BackedUp struct {
	Bytes uint64 `json:"bytes"`
}

// Backup is the operation backup.
var Backup = declare(ops.Raw(ops.Spec{
	Name: "backup", NodeWide: true,
	Doc: "Write the whole home, key included, as one file",
}, func(c *ops.Call, _ None, w io.Writer) (BackedUp, error) {
	size, err := c.Node.Backup(c, w)
	return BackedUp{size}, err
}))
