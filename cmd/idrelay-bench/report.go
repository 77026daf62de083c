package main

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
)

// figure rounds to three digits.
func figure(value float64) string {
	return humanize.Commaf(must(strconv.ParseFloat(strconv.FormatFloat(value, 'g', 3, 64), 64)))
}

func (r result) verdict() string {
	words := map[bool]string{false: "at least", true: "at most"}[r.Lower]
	switch {
	case r.Limit > 0 && r.Ours < r.Limit:
		return fmt.Sprintf("under %g %s: met", r.Limit, r.Unit)
	case r.Limit > 0:
		return fmt.Sprintf("under %g %s: missed", r.Limit, r.Unit)
	case r.Target == 0:
		return ""
	case r.met():
		return fmt.Sprintf("%s %g: met", words, r.Target)
	}
	return fmt.Sprintf("%s %g: missed", words, r.Target)
}

func printTable(out io.Writer, results []result) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	withSpread := func(median float64, spread [2]float64) string {
		return fmt.Sprintf("%s (%s to %s)", figure(median), figure(spread[0]), figure(spread[1]))
	}
	_, _ = fmt.Fprintln(table, "NAME\tUNIT\tOURS\tPEER\tAGAINST\tRATIO\tTARGET") // Flush reports any failure
	for _, r := range results {
		var ratio string
		if r.Ratio != nil {
			ratio = fmt.Sprintf("%.2f", *r.Ratio)
		}
		_, _ = fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\n",
			r.Name, r.Unit, withSpread(r.Ours, r.OursSpread), withSpread(r.Peer, r.PeerSpread), r.Against, ratio, r.verdict())
	}
	return table.Flush()
}

// drawChart gives each throughput that has a target a pair of bars, on a scale of its own.
func drawChart(results []result) []byte {
	const left, longest, step = 120, 330, 50
	results = slices.DeleteFunc(slices.Clone(results), func(r result) bool { return r.Target == 0 || r.Lower })
	svg := fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="760" height="%d" font-family="sans-serif" font-size="13">`+"\n"+
		`<rect width="100%%" height="100%%" fill="white"/>`+"\n", step*len(results)+10)
	for i, r := range results {
		top := 10 + i*step
		bar := func(y int, value float64, colour, label string) {
			width := math.Round(longest * value / max(r.Ours, r.Peer))
			svg = fmt.Appendf(svg, `<rect x="%d" y="%d" width="%g" height="17" fill="%s"/><text x="%g" y="%d">%s %s</text>`+"\n",
				left, y, width, colour, left+width+6, y+13, figure(value), label)
		}
		svg = fmt.Appendf(svg, `<text x="10" y="%d" font-weight="bold">%s</text><text x="10" y="%d" fill="#555">%s</text>`+"\n", top+13, r.Name, top+32, r.Unit)
		bar(top, r.Ours, "#1f6feb", "idrelay")
		bar(top+19, r.Peer, "#aab2bd", r.Against)
	}
	return append(svg, "</svg>\n"...)
}
