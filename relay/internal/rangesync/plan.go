package rangesync

import (
	"context"
	"fmt"
	"slices"

	"idrelay/chain"
	"idrelay/eventstore"
)

// Lacking estimates how many events lie between a view and some tips.
func Lacking(view *eventstore.View, tips []chain.Ref) (n uint64) {
	for _, tip := range tips {
		if length := view.Length(tip.Tenure); tip.Seq >= length {
			n += min(tip.Seq-length+1, 1<<40)
		} else if !view.Has(tip) {
			n++
		}
	}
	return n
}

// doubtful reports whether a tenure's new events would probably not be linked.
// Those are fetched last, so that they cannot crowd out the rest.
func doubtful(view *eventstore.View, tenure chain.ID) bool {
	t := view.State().Tenure(tenure)
	return t != nil && (!t.Admitted || len(t.Cuts) > 0 || view.Branches(tenure) >= eventstore.MaxBranches)
}

// plan returns the ranges that lead up to the targets that are not linked.
func (p *Puller) plan(ctx context.Context, targets []chain.Ref) (ranges []eventstore.Range, err error) {
	view := p.Log.View()
	targets = slices.DeleteFunc(slices.Clone(targets), view.Has)
	targets = targets[:min(len(targets), maxRanges)]
	forked := map[chain.ID]bool{}
	for _, target := range targets {
		forked[target.Tenure] = forked[target.Tenure] || view.Branches(target.Tenure) > 1 || target.Seq < view.Length(target.Tenure)
	}
	var unplaced []chain.Ref
	for _, target := range targets {
		if !forked[target.Tenure] {
			// If this guess is wrong the first event's prev goes missing, and the next round sees the fork.
			ranges = append(ranges, eventstore.Range{Tip: target, From: view.Length(target.Tenure)})
		} else if len(unplaced) < maxLandmarks {
			unplaced = append(unplaced, target)
		}
	}
	if len(unplaced) == 0 {
		return ranges, nil
	}
	rep, err := p.ask(ctx, request{Landmarks: unplaced})
	if err != nil {
		return nil, err
	}
	if len(rep.Landmarks) != len(unplaced) {
		return nil, fmt.Errorf("%w: landmarks", chain.ErrMalformed)
	}
	for i, target := range unplaced {
		r := eventstore.Range{Tip: target}
		if shared := slices.IndexFunc(rep.Landmarks[i], view.Has); shared >= 0 {
			r.From = rep.Landmarks[i][shared].Seq + 1
		}
		ranges = append(ranges, r)
	}
	return ranges, nil
}
