package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/process"
)

// Memory is measured in a child: this program again, with a role in this variable.
const childVariable = "IDRELAY_BENCH_CHILD"

// runChild plays a role and prints its address. It then answers each byte of input with its live memory.
func runChild(role string) {
	err := perform(context.Background(), func(s *stage) {
		var address hub
		switch role, argument, _ := strings.Cut(role, ":"); role {
		case "edge":
			address = startEdge(s)
		case "centrifuge":
			_, address = startCentrifuge(s)
		case "home":
			openNode(s, argument, false)
		case "join":
			must(openNode(s, s.dir(), true).Join(s.ctx, argument, nil))
		case "gossipsub":
			load{size: eventSize}.start(s, gossipsub(2))
		}
		out := json.NewEncoder(os.Stdout)
		check(out.Encode(address))
		for _, err := os.Stdin.Read([]byte{0}); err == nil; _, err = os.Stdin.Read([]byte{0}) {
			var memory runtime.MemStats
			runtime.GC()
			runtime.GC() // which empties the pools
			runtime.ReadMemStats(&memory)
			check(out.Encode(memory.HeapInuse + memory.StackInuse))
		}
	})
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

type child struct {
	hub
	process *process.Process
	in      io.Writer
	out     *json.Decoder
}

func startChild(s *stage, role string) child {
	command := exec.Command(must(os.Executable()))
	command.Env, command.Stderr = append(os.Environ(), childVariable+"="+role), os.Stderr
	in := must(command.StdinPipe())
	c := child{in: in, out: json.NewDecoder(must(command.StdoutPipe()))}
	check(command.Start())
	s.atEnd(func() { _, _ = in.Close(), command.Wait() })
	check(c.out.Decode(&c.hub))
	c.process = must(process.NewProcess(int32(command.Process.Pid)))
	return c
}

func (c child) liveBytes() (bytes float64) {
	must(c.in.Write([]byte{0}))
	check(c.out.Decode(&bytes))
	return bytes
}

func (c child) residentMiB() float64 { return float64(must(c.process.MemoryInfo()).RSS) / (1 << 20) }

func (c child) cpuSeconds() float64 {
	times := must(c.process.Times())
	return times.User + times.System
}

func idleConnections(count int) contest {
	hold := func(role string, subscribe func(*stage, hub) *socket) side {
		return func(s *stage) []float64 {
			server := startChild(s, role)
			before := server.liveBytes()
			connectAll(s, count, func() { subscribe(s, server.hub) })
			return []float64{(server.liveBytes() - before) / float64(count) / 1024}
		}
	}
	return between(hold("edge", subscribeToEdge), hold("centrifuge", subscribeToCentrifuge), row{"edge-idle", "KiB/connection", "Centrifuge", true, 1})
}

// idleNode watches a node that has one neighbour. The peer's process holds both of its two.
func idleNode(watch time.Duration) contest {
	idle := func(s *stage, c child) []float64 {
		await(s, time.After(time.Second))
		cpu := c.cpuSeconds()
		bytes := loopbackBytes(func() { await(s, time.After(watch)) })
		return []float64{c.residentMiB(), 100 * (c.cpuSeconds() - cpu) / watch.Seconds(), bytes / watch.Seconds()}
	}
	const against = "stock gossipsub"
	return between(
		func(s *stage) []float64 { return idle(s, startChild(s, "join:"+found(s).ticket(s, 1))) },
		func(s *stage) []float64 { return idle(s, startChild(s, "gossipsub")) },
		row{"idle-memory", "MiB", against, true, 0}, row{"idle-cpu", "% of a core", against, true, 3}, row{"idle-traffic", "B/s", against, true, 0})
}
