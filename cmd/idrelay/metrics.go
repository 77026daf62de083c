package main

import (
	"log/slog"
	"maps"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"idrelay/node"
	"idrelay/node/edge"
)

// serveMetrics serves /metrics on a face, if there is one. The hub may be nil.
func serveMetrics(f *face, n *node.Node, hub *edge.Hub, logger *slog.Logger) (stop func()) {
	if f == nil {
		return func() {}
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), nodeCollector{n, hub})
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4}))
	return f.serve(mux, nil, logger)
}

// A nodeCollector reads the node at each scrape, so the node itself keeps nothing for it.
type nodeCollector struct {
	node *node.Node
	hub  *edge.Hub
}

// Describe says nothing, since groups and reasons come and go.
func (nodeCollector) Describe(chan<- *prometheus.Desc) {}

func (c nodeCollector) Collect(out chan<- prometheus.Metric) {
	emit := func(kind prometheus.ValueType, name, help string, value float64, labels prometheus.Labels) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc("idrelay_"+name, help, nil, labels), kind, value)
	}
	gauge := func(name, help string, value uint64, labels prometheus.Labels) {
		emit(prometheus.GaugeValue, name, help, float64(value), labels)
	}
	s, drops := c.node.Status(), c.node.Drops()
	for _, g := range s.Groups {
		// By the start of its ID: the whole ID is for members, and this port asks for no secret.
		group := prometheus.Labels{"group": g.ID.Short()}
		gauge("events", "Events that count.", g.Events, group)
		gauge("members", "Current members.", uint64(g.Members), group)
		gauge("waiting_events", "Events in the waiting pool.", uint64(g.Waiting), group)
		gauge("behind_events", "Events that a sync under way has yet to bring.", g.Behind, group)
		gauge("forks", "Members whose history has forked.", uint64(g.Forks), group)
	}
	paths := map[node.Path]uint64{node.Direct: 0, node.Bridged: 0, node.Offline: 0}
	for _, p := range s.Peers {
		paths[p.Path]++
	}
	for path, n := range paths {
		gauge("peers", "Other members, by how they are reached.", n, prometheus.Labels{"path": string(path)})
	}
	for part, bytes := range map[string]uint64{"events": s.Storage.Events, "expiring": s.Storage.Expiring, "blobs": s.Storage.Blobs} {
		gauge("store_bytes", "What the store takes on disk.", bytes, prometheus.Labels{"part": part})
	}
	gauge("disk_free_bytes", "What is left on the store's disk.", s.Storage.Free, nil)
	gauge("warnings", "Warnings that status shows.", uint64(len(s.Warnings)), nil)
	if c.hub != nil {
		connections, refused := c.hub.Stats()
		maps.Copy(drops, refused)
		gauge("edge_connections", "Open Quickring connections.", uint64(connections), nil)
	}
	for reason, n := range drops {
		emit(prometheus.CounterValue, "drops_total", "Messages, events, packets and streams that were let go of.", float64(n), prometheus.Labels{"reason": reason})
	}
}
