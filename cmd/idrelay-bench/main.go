// Idrelay-bench runs idrelay and the systems that people would pick instead, in
// turn, on the same work, on loopback. docs/performance.md has the method.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"runtime/pprof"
	"slices"
	"syscall"
)

type options struct {
	quick, json    bool
	runs           int
	only           *regexp.Regexp
	profile, chart string
}

func main() {
	if role := os.Getenv(childVariable); role != "" {
		runChild(role)
		return
	}
	o := options{only: regexp.MustCompile("")}
	flag.BoolVar(&o.quick, "quick", false, "make fewer and shorter runs, with a shorter history")
	flag.BoolVar(&o.json, "json", false, "print one JSON object for each row")
	flag.IntVar(&o.runs, "runs", 0, "runs of each side (default 5, or 3 with --quick)")
	flag.Func("only", "run only the rows whose names match this `pattern`", func(text string) (err error) {
		o.only, err = regexp.Compile(text)
		return err
	})
	flag.StringVar(&o.profile, "profile", "", "write a CPU profile to `file`; idrelay's samples have the tag side=ours")
	flag.StringVar(&o.chart, "chart", "", "draw the rows that have a target in an SVG `file`")
	if flag.Parse(); flag.NArg() > 0 || o.runs < 0 {
		flag.Usage()
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := perform(ctx, func(s *stage) { o.run(s, os.Stdout) })
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "idrelay-bench:", err)
		os.Exit(1)
	}
}

func (o options) run(s *stage, out *os.File) {
	if o.runs == 0 {
		if o.runs = 5; o.quick {
			o.runs = 3
		}
	}
	if o.profile != "" {
		file := must(os.Create(o.profile))
		s.close(file)
		check(pprof.StartCPUProfile(file))
		s.atEnd(pprof.StopCPUProfile)
	}
	var results []result
	for _, c := range contests(o.quick) {
		if !slices.ContainsFunc(c.rows, func(r row) bool { return o.only.MatchString(r.Name) }) {
			continue
		}
		fmt.Fprintln(os.Stderr, "measuring", c.rows[0].Name)
		for _, r := range c.hold(s, o.runs) {
			if results = append(results, r); o.json {
				check(json.NewEncoder(out).Encode(r))
			}
		}
	}
	if len(results) == 0 {
		check(fmt.Errorf("no row's name matches %s", o.only))
	}
	if !o.json {
		check(printTable(out, results))
	}
	if o.chart != "" {
		check(os.WriteFile(o.chart, drawChart(results), 0o644))
	}
}
