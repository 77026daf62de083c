package main

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/shirou/gopsutil/v4/net"
)

// patience is how long a delivery may take before it counts as lost.
const patience = 60 * time.Second

// A system starts a sender and its receivers, each of which gets its own
// function from newReceiver. send must not keep the payload.
type system func(s *stage, newReceiver func() (got func(payload []byte))) (send func(payload []byte))

// A load is numbered messages that every receiver must get exactly once.
type load struct {
	size, count int
	// window is how many messages the sender may be ahead of its receivers.
	window      int
	perDelivery bool
}

// probe is the number of the messages that show a system to be ready.
const probe = math.MaxUint32

// A flow is a load under way.
type flow struct {
	*stage
	send              func([]byte)
	payload           []byte
	receivers         int64
	ready, got, until atomic.Int64
	reached           chan struct{}
}

// start returns once each receiver has heard the sender.
func (l load) start(s *stage, open system) *flow {
	f := &flow{stage: s, payload: make([]byte, l.size), reached: make(chan struct{}, 1)}
	_, _ = rand.NewChaCha8([32]byte{}).Read(f.payload)
	var receivers atomic.Int64
	f.send = open(s, func() func([]byte) {
		receivers.Add(1)
		return f.newReceiver(l)
	})
	f.receivers = receivers.Load()
	s.until("every receiver to hear", func() bool {
		f.emit(probe)
		return f.ready.Load() == f.receivers
	})
	return f
}

func (f *flow) newReceiver(l load) func([]byte) {
	seen, ready := make([]bool, l.count), false
	return func(payload []byte) {
		if len(payload) != l.size || payload[l.size-1] != f.payload[l.size-1] {
			f.fail(fmt.Errorf("a message was altered: %x", payload))
			return
		}
		switch n := binary.BigEndian.Uint32(payload); {
		case n == probe:
			if !ready {
				ready = true
				f.ready.Add(1)
			}
		case int(n) >= l.count || seen[n]:
			f.fail(fmt.Errorf("message %d came twice, or was never sent", n))
		default:
			if seen[n] = true; f.got.Add(1) == f.until.Load() {
				select {
				case f.reached <- struct{}{}:
				default:
				}
			}
		}
	}
}

func (f *flow) emit(n uint32) {
	binary.BigEndian.PutUint32(f.payload, n)
	f.send(f.payload)
}

// awaitDelivered waits until the receivers have had so many messages, on average.
func (f *flow) awaitDelivered(messages int) {
	want := int64(messages) * f.receivers
	for f.until.Store(want); f.got.Load() < want; {
		lost := time.AfterFunc(patience, func() { f.fail(fmt.Errorf("%d deliveries were lost", want-f.got.Load())) })
		await(f.stage, f.reached)
		lost.Stop()
	}
}

func (f *flow) pour(l load) {
	for n, step := 0, l.window/4; n < l.count; n++ {
		if n%step == 0 {
			f.awaitDelivered(n + step - l.window)
		}
		f.emit(uint32(n))
	}
	f.awaitDelivered(l.count)
	f.finish()
}

// drip sends one message at a time, and returns the ms until the last receiver had each.
func (f *flow) drip(count int, pause time.Duration) (ms []float64) {
	for n := range count {
		time.Sleep(pause)
		began := time.Now()
		f.emit(uint32(n))
		f.awaitDelivered(n + 1)
		ms = append(ms, time.Since(began).Seconds()*1000)
	}
	return ms
}

func (l load) throughput(open system) side {
	return func(s *stage) []float64 {
		f := l.start(s, open)
		rate := perSecond(l.count, func() { f.pour(l) })
		if l.perDelivery {
			rate *= float64(f.receivers)
		}
		return []float64{rate}
	}
}

func (l load) latency(open system) side {
	return func(s *stage) []float64 {
		ms := l.start(s, open).drip(l.count, 2*time.Millisecond)
		return []float64{percentile(ms, 50), percentile(ms, 99)}
	}
}

func (l load) traffic(open system) side {
	return func(s *stage) []float64 {
		f := l.start(s, open)
		return []float64{loopbackBytes(func() { f.pour(l) }) / float64(l.count)}
	}
}

func perSecond(count int, work func()) float64 {
	began := time.Now()
	work()
	return float64(count) / time.Since(began).Seconds()
}

// loopbackBytes counts the whole machine's, headers included.
func loopbackBytes(during func()) float64 {
	total := func() (bytes uint64) {
		for _, c := range must(net.IOCounters(true)) {
			if c.Name == "lo" || c.Name == "lo0" {
				bytes += c.BytesSent
			}
		}
		return bytes
	}
	before := total()
	during()
	return float64(total() - before)
}

// until polls, for setting up only.
func (s *stage) until(what string, holds func() bool) {
	for began := time.Now(); !holds(); await(s, time.After(20*time.Millisecond)) {
		if time.Since(began) > patience {
			check(fmt.Errorf("waited in vain for %s", what))
		}
	}
}
