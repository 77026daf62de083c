package node

import (
	"context"
	"fmt"
	"io"

	"idrelay/node/internal/archive"
)

// A Report is what verifying found.
type Report struct {
	OK bool `json:"ok"`
	// Events is how many were checked.
	Events uint64 `json:"events"`
	// Faults name each thing that is wrong.
	Faults []string `json:"faults"`
}

// Verify checks every signature, link and payload that this node holds of the
// group. The error is for not being able to check; faults are in the report.
func (g *Group) Verify(ctx context.Context, progress Progress) (Report, error) {
	view := g.log.View()
	_, total := view.Everything()
	checked, faults, err := view.Verify(ctx, func(done uint64) { progress.report(done, total) })
	report := Report{Events: checked, Faults: []string{}}
	for _, fault := range faults {
		report.Faults = append(report.Faults, fmt.Sprintf("event %s: %s", fault.Ref.ID, fault.Problem))
	}
	report.OK = err == nil && len(report.Faults) == 0
	return report, err
}

// Verify checks every group in the store, those that the node has left too.
func (n *Node) Verify(ctx context.Context, progress Progress) (Report, error) {
	all := Report{OK: true, Faults: []string{}}
	for _, g := range n.allGroups() {
		report, err := g.Verify(ctx, progress)
		if err != nil {
			return Report{}, err
		}
		all.OK, all.Events, all.Faults = all.OK && report.OK, all.Events+report.Events, append(all.Faults, report.Faults...)
	}
	return all, nil
}

// VerifyFile checks an exported file. It needs no node and no membership.
func VerifyFile(file io.Reader) Report {
	report := Report{Faults: []string{}}
	reader, err := archive.NewReader(file)
	if err == nil {
		_, report.Events, err = reader.VerifyHistory()
	}
	if report.OK = err == nil; err != nil {
		report.Faults = append(report.Faults, err.Error())
	}
	return report
}
