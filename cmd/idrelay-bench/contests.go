package main

import "time"

const (
	eventSize  = 256
	frameSize  = 64
	packetSize = 1100
	// eventWindow is how many events a sender may be ahead of its receivers.
	eventWindow = 8192
	// inFlight is how many publishes a client of a hub leaves unanswered.
	inFlight = 256
)

func contests(quick bool) []contest {
	// The longer rest takes in the digest that neighbours exchange every 30 s.
	scale, history, rest := 3, 1_000_000, 33*time.Second
	if quick {
		scale, history, rest = 1, 100_000, 3500*time.Millisecond
	}
	events := func(n int) load { return load{size: eventSize, count: scale * n, window: eventWindow} }
	frames := load{size: frameSize, count: scale * 1_000_000, window: 200_000}
	packets := load{size: packetSize, count: scale * 10_000, window: 64}
	delays := func(name, against string, size int, target float64, ours, peer system) contest {
		l := load{size: size, count: scale * 200}
		return between(l.latency(ours), l.latency(peer),
			row{name + "-p50", "ms", against, true, target}, row{name + "-p99", "ms", against, true, 0})
	}
	race := func(name, unit, against string, target float64, l load, ours, peer system) contest {
		return between(l.throughput(ours), l.throughput(peer), row{name, unit, against, false, target})
	}
	all := []contest{
		race("chained-2", "events/s", "stock gossipsub", 3.5, events(20_000), chained(2), gossipsub(2)),
		race("chained-5", "events/s", "stock gossipsub", 3.5, events(10_000), chained(5), gossipsub(5)),
		catchUp(200_000),
		race("encrypted", "events/s", openGroup, 0.85, events(20_000), encryptedPair, chained(2)),
		encryptedCatchUp(scale * 60_000),
		keyChange(10), keyChange(100), keyChange(1000),
		race("live", "frames/s", "NATS core with TLS", 1, frames, live(direct), natsCore),
		race("live-bridged", "frames/s", "idrelay, direct", 0.6, frames, live(bridged), live(direct)),
		race("edge-publish", "messages/s", "JetStream, 1 server", 6, events(10_000), edgeHub(1), jetStream(1, inFlight)),
		race("edge-fanout", "deliveries/s", "Centrifuge with history", 1.5,
			load{size: eventSize, count: scale * 1000, window: 1000, perDelivery: true}, edgeHub(1000), centrifugeHub(1000)),
		blobTransfer(1 << 30),
		race("chained-3", "events/s", "JetStream, 3 replicas", 0, events(20_000), chained(3), jetStream(3, eventWindow)),
		delays("chained", "JetStream, 3 replicas", eventSize, 1, chained(3), jetStream(3, inFlight)),
		delays("live", "a bare QUIC stream", frameSize, 1.5, live(direct), bareStream),
		delays("forwarder", "idrelay, direct", packetSize, 0, call(bridged), call(direct)),
		race("forwarder", "packets/s", "idrelay, direct", 0, packets, call(bridged), call(direct)),
		idleConnections(5000),
		idleNode(rest).inAtMost(scale),
		between(events(10_000).traffic(chained(2)), events(10_000).traffic(gossipsub(2)),
			row{"wire-bytes", "B/event", "stock gossipsub", true, 1}),
		diskUse(scale * 20_000),
		longHistory(10_000, history),
		lookups(10_000, history),
		encryptedGrep(history),
	}
	all = append(all, spread(5, 0, 0), spread(50, 2.5, 0.35).inAtMost(scale))
	if !quick {
		all = append(all, spread(200, 0, 0.25).inAtMost(3))
	}
	return all
}
