package node

import (
	"context"
	"fmt"
	"io"

	"idrelay/node/internal/archive"
	"idrelay/node/internal/marks"
)

// VerifyOptions adjust a verification. The zero value is valid.
type VerifyOptions struct {
	// Repair waits while what is damaged is replaced with good copies from the members
	// that are online. Without it, the node does the same in the background.
	Repair bool
	// Progress is counted in events.
	Progress Progress
}

// A Report is what verifying found.
type Report struct {
	OK bool `json:"ok"`
	// Events and Blobs are how many were checked.
	Events uint64 `json:"events"`
	Blobs  uint64 `json:"blobs"`
	// Faults name each thing that is wrong, and Repaired counts those that no longer are.
	Faults   []string `json:"faults"`
	Repaired int      `json:"repaired"`
	// Attestation is what an attestation's file proves.
	Attestation *Attestation `json:"attestation,omitempty"`
}

// Verify checks every signature, link, payload and file that this node holds of
// the group. The error is for not being able to check; faults are in the report.
func (g *Group) Verify(ctx context.Context, options VerifyOptions) (Report, error) {
	ctx, cancel := g.bound(ctx)
	defer cancel()
	found, err := g.examine(ctx, options.Progress)
	if err == nil && !found.OK && options.Repair {
		before := len(found.Faults) + found.Repaired
		if err = g.repair(ctx); err == nil {
			found, err = g.examine(ctx, options.Progress)
			found.Repaired = max(before-len(found.Faults), 0)
		}
	}
	return found, err
}

func (g *Group) examine(ctx context.Context, progress Progress) (f Report, err error) {
	view := g.log.View()
	_, total := view.Everything()
	checked, faults, err := view.Verify(ctx, func(done uint64) { progress.report(done, total) })
	f = Report{Events: checked, Faults: []string{}}
	for _, fault := range faults {
		name := fault.Ref.ID.String()
		if t := view.State().Tenure(fault.Ref.Tenure); fault.Ref.ID.IsZero() && t != nil {
			name = fmt.Sprintf("number %d of %q", fault.Ref.Seq, t.Name)
		}
		f.Faults = append(f.Faults, fmt.Sprintf("event %s: %s", name, fault.Problem))
	}
	if g.log.Damage().Unplaced {
		f.Faults = append(f.Faults, "a stretch of the journal is lost, and a member has yet to supply its events")
	}
	if err != nil {
		return f, err
	}
	err = marks.EachBlob(ctx, g.log.View, nil, func(hash ID) error {
		here, remade, err := g.keeper.Inspect(ctx, hash)
		if here {
			f.Blobs++
		}
		if remade {
			f.Repaired++
		}
		if lost, damaged := g.keeper.Lost(hash); damaged {
			f.Faults = append(f.Faults, fmt.Sprintf("blob %s: its bytes are damaged", hash))
		} else if lost {
			f.Faults = append(f.Faults, fmt.Sprintf("blob %s: it was on this node, and is gone", hash))
		}
		return err
	})
	f.OK = err == nil && len(f.Faults) == 0
	return f, err
}

func (g *Group) repair(ctx context.Context) error {
	if err := g.mesh.Repair(ctx); err != nil {
		return err
	}
	return g.keeper.MendSoon(ctx)
}

// Verify checks every group in the store, those that the node has left too.
func (n *Node) Verify(ctx context.Context, options VerifyOptions) (Report, error) {
	all := Report{OK: true, Faults: []string{}}
	for _, g := range n.allGroups() {
		r, err := g.Verify(ctx, options)
		if g.forgotten() {
			continue
		} else if err != nil {
			return Report{}, err
		}
		all.OK, all.Faults = all.OK && r.OK, append(all.Faults, r.Faults...)
		all.Events, all.Blobs, all.Repaired = all.Events+r.Events, all.Blobs+r.Blobs, all.Repaired+r.Repaired
	}
	return all, nil
}

// VerifyFile checks an exported history or attestation. It needs no node and no membership.
func VerifyFile(file io.Reader) Report {
	report := Report{Faults: []string{}}
	reader, err := archive.NewReader(file)
	if err == nil && reader.Kind.IsHistory() {
		_, report.Events, err = reader.VerifyHistory()
	} else if err == nil {
		var a Attestation
		if a, report.Events, err = reader.VerifyAttestation(); err == nil {
			report.Attestation = &a
		}
	}
	if report.OK = err == nil; err != nil {
		report.Faults = append(report.Faults, err.Error())
	}
	return report
}
