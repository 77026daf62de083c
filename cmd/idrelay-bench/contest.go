package main

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"runtime/pprof"
	"slices"
)

// A row is one figure that both sides of a contest give.
type row struct {
	Name    string `json:"name"`
	Unit    string `json:"unit"`
	Against string `json:"against"`
	// Lower says that less is better. Target is the ratio aimed at, if there is one.
	Lower  bool    `json:"lower_is_better"`
	Target float64 `json:"target,omitempty"`
}

// A side makes one run, and returns a figure for each of its contest's rows.
type side func(*stage) []float64

// A contest is the same work for idrelay and for a peer.
type contest struct {
	rows []row
	// sides makes what all the runs share.
	sides    func(*stage) (ours, peer side)
	mostRuns int
	// limit is the most that idrelay's figure should be, where the aim is no ratio.
	limit float64
}

// inAtMost is for a contest whose runs take long.
func (c contest) inAtMost(runs int) contest {
	c.mostRuns = runs
	return c
}

func between(ours, peer side, rows ...row) contest {
	return contest{rows: rows, sides: func(*stage) (side, side) { return ours, peer }}
}

// A result holds the medians of a row, and the least and most of each side.
type result struct {
	row
	Limit      float64    `json:"limit,omitempty"`
	Ours       float64    `json:"ours"`
	Peer       float64    `json:"peer"`
	Ratio      *float64   `json:"ratio"` // nil if the peer's figure is 0
	OursSpread [2]float64 `json:"ours_spread"`
	PeerSpread [2]float64 `json:"peer_spread"`
}

func (r result) met() bool {
	return r.Lower && r.Ours <= r.Target*r.Peer || !r.Lower && r.Ours >= r.Target*r.Peer
}

// hold alternates the sides, so that a machine whose speed drifts favours neither.
func (c contest) hold(parent *stage, runs int) (results []result) {
	figures := map[string][][]float64{}
	err := perform(parent.ctx, func(shared *stage) {
		ours, peer := c.sides(shared)
		for range min(runs, cmp.Or(c.mostRuns, runs)) {
			figures["ours"] = append(figures["ours"], runSide(shared, "ours", ours))
			figures["peer"] = append(figures["peer"], runSide(shared, "peer", peer))
		}
	})
	if err != nil {
		check(fmt.Errorf("%s: %w", c.rows[0].Name, err))
	}
	for i, row := range c.rows {
		r := result{row: row, Limit: c.limit}
		r.Ours, r.OursSpread = summarise(figures["ours"], i)
		r.Peer, r.PeerSpread = summarise(figures["peer"], i)
		if r.Peer != 0 {
			r.Ratio = new(r.Ours / r.Peer)
		}
		results = append(results, r)
	}
	return results
}

func runSide(shared *stage, name string, run side) (figures []float64) {
	runtime.GC()
	pprof.Do(shared.ctx, pprof.Labels("side", name), func(ctx context.Context) {
		if err := perform(ctx, func(s *stage) { figures = run(s) }); err != nil {
			check(fmt.Errorf("%s: %w", name, err))
		}
	})
	return figures
}

func summarise(runs [][]float64, column int) (median float64, spread [2]float64) {
	var values []float64
	for _, run := range runs {
		values = append(values, run[column])
	}
	return percentile(values, 50), [2]float64{slices.Min(values), slices.Max(values)}
}

func percentile(values []float64, p int) float64 {
	return slices.Sorted(slices.Values(values))[len(values)*p/100]
}
