package main

import (
	"bytes"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const subject = "bench"

func startNATS(s *stage, options *server.Options) *server.Server {
	options.Host, options.Port, options.NoLog, options.NoSigs = "127.0.0.1", server.RANDOM_PORT, true, true
	srv := must(server.NewServer(options))
	srv.Start()
	s.atEnd(func() {
		srv.Shutdown()
		srv.WaitForShutdown()
	})
	s.until("the server", func() bool { return srv.Addr() != nil })
	return srv
}

func connectNATS(s *stage, srv *server.Server, options ...nats.Option) *nats.Conn {
	conn := must(nats.Connect(srv.ClientURL(), options...))
	s.atEnd(conn.Close)
	return conn
}

func natsCore(s *stage, newReceiver func() func([]byte)) func([]byte) {
	lender := httptest.NewTLSServer(nil) // of a certificate for 127.0.0.1
	lender.Close()
	srv := startNATS(s, &server.Options{TLSConfig: &tls.Config{Certificates: lender.TLS.Certificates}})
	secure := nats.Secure(lender.Client().Transport.(*http.Transport).TLSClientConfig)
	got, sender := newReceiver(), connectNATS(s, srv, secure)
	subscription := must(connectNATS(s, srv, secure).Subscribe(subject, func(m *nats.Msg) { got(m.Data) }))
	check(subscription.SetPendingLimits(-1, -1))
	return func(payload []byte) { check(sender.Publish(subject, payload)) }
}

// startCluster returns JetStream servers that sync each write, as idrelay does.
func startCluster(s *stage, size int) (servers []*server.Server) {
	var ports []int
	var routes []string
	for range size {
		free := must(net.Listen("tcp", anyPort))
		ports, routes = append(ports, free.Addr().(*net.TCPAddr).Port), append(routes, "nats://"+free.Addr().String())
		check(free.Close())
	}
	for i, port := range ports {
		options := &server.Options{ServerName: fmt.Sprint("server", i), JetStream: true, StoreDir: s.dir(), SyncAlways: true}
		if size > 1 {
			options.Cluster, options.Routes = server.ClusterOpts{Name: "bench", Host: "127.0.0.1", Port: port}, server.RoutesFromStr(strings.Join(routes, ","))
		}
		servers = append(servers, startNATS(s, options))
	}
	s.until("a leader", func() bool {
		for _, srv := range servers {
			if size == 1 || len(srv.JetStreamClusterPeers()) == size {
				return true
			}
		}
		return false
	})
	return servers
}

func jetStream(replicas, unanswered int) system {
	return func(s *stage, newReceiver func() func([]byte)) func([]byte) {
		return jetStreamOn(startCluster(s, replicas), unanswered)(s, newReceiver)
	}
}

func jetStreamOn(servers []*server.Server, unanswered int) system {
	return func(s *stage, newReceiver func() func([]byte)) func([]byte) {
		config := jetstream.StreamConfig{Name: subject, Storage: jetstream.FileStorage, Replicas: len(servers)}
		stream, leader := must(must(jetstream.New(connectNATS(s, servers[0]))).CreateStream(s.ctx, config)), servers[0]
		for _, srv := range servers {
			if cluster := stream.CachedInfo().Cluster; cluster != nil && cluster.Leader == srv.Name() {
				leader = srv // clients there are spared a hop
			}
		}
		got := newReceiver()
		consumer := must(must(jetstream.New(connectNATS(s, leader))).OrderedConsumer(s.ctx, subject, jetstream.OrderedConsumerConfig{}))
		s.atEnd(must(consumer.Consume(func(m jetstream.Msg) { got(m.Data()) })).Stop)
		sender := must(jetstream.New(connectNATS(s, leader), jetstream.WithPublishAsyncMaxPending(unanswered),
			jetstream.WithPublishAsyncErrHandler(func(_ jetstream.JetStream, _ *nats.Msg, err error) { s.fail(err) })))
		return func(payload []byte) {
			must(sender.PublishAsync(subject, bytes.Clone(payload), jetstream.WithStallWait(patience)))
		}
	}
}
