package main

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"slices"

	"github.com/oasisprotocol/curve25519-voi/primitives/ed25519"
	"golang.org/x/sync/errgroup"

	"idrelay/node"
)

func catchUp(count int) contest {
	return contest{rows: []row{{"catch-up", "events/s", "batch verification alone", false, 0.55}}, sides: func(shared *stage) (ours, peer side) {
		founder := found(shared)
		founder.fill(shared, count)
		return func(s *stage) []float64 {
			newcomer, ticket := member{Node: openNode(s, s.dir(), false)}, founder.ticket(s, 1)
			rate := perSecond(count, func() { newcomer.group = must(newcomer.Join(s.ctx, ticket, nil)) })
			if has := newcomer.group.Status().Events; has < uint64(count) {
				check(fmt.Errorf("only %d events arrived", has))
			}
			return []float64{rate}
		}, batchVerification(count)
	}}
}

func batchVerification(count int) side {
	const batchSize = 256
	public, private, err := ed25519.GenerateKey(nil)
	check(err)
	key := must(ed25519.NewExpandedPublicKey(public))
	var messages, signatures [batchSize][]byte
	for i := range batchSize {
		messages[i] = fmt.Appendf(nil, "%048d", i)
		signatures[i] = ed25519.Sign(private, messages[i])
	}
	cores := runtime.GOMAXPROCS(0)
	each := count / batchSize / cores
	verify := func() error {
		batch := ed25519.NewBatchVerifier()
		for range each {
			for i := range batchSize {
				batch.AddExpanded(key, messages[i], signatures[i])
			}
			if !batch.VerifyBatchOnly(nil) {
				return errors.New("a good signature was refused")
			}
			batch.Reset()
		}
		return nil
	}
	return func(*stage) []float64 {
		return []float64{perSecond(cores*each*batchSize, func() {
			var group errgroup.Group
			for range cores {
				group.Go(verify)
			}
			check(group.Wait())
		})}
	}
}

func blobTransfer(size int) contest {
	return contest{rows: []row{{"blob", "MB/s", "a bare libp2p QUIC stream", false, 0.75}}, sides: func(shared *stage) (ours, peer side) {
		sender := found(shared)
		_, file, err := sender.group.PublishFile(shared.ctx, node.Message{}, io.LimitReader(rand.NewChaCha8([32]byte{}), int64(size)))
		check(err)
		return func(s *stage) []float64 {
			receiver := sender.admit(s)
			return []float64{perSecond(size, func() {
				if must(receiver.group.Fetch(s.ctx, file.Blob.String(), nil)) != file {
					check(errors.New("another file arrived"))
				}
			}) / 1e6}
		}, bareTransfer(size)
	}}
}

// bareTransfer reads no file, hashes nothing and writes nothing.
func bareTransfer(size int) side {
	return func(s *stage) []float64 {
		done, piece := make(chan struct{}), make([]byte, min(size, 256<<10))
		stream := openStream(s, func(r io.Reader) {
			buffer := slices.Clone(piece)
			for range size / len(piece) {
				must(io.ReadFull(r, buffer))
			}
			close(done)
		})
		return []float64{perSecond(size, func() {
			for range size / len(piece) {
				must(stream.Write(piece))
			}
			await(s, done)
		}) / 1e6}
	}
}
