package node_test

import (
	"bytes"
	"testing"
	"time"

	"idrelay/node"
	"idrelay/relay"
)

func TestANewcomerHasALiveChannelsHistoryOnceItHasJoined(t *testing.T) {
	simulate(t, func(w *world) {
		writer := w.found("writer")
		w.check(writer.g.SetChannel(w.Context(), node.Channel{Mode: node.Live}))
		want := writer.burst("m", 1000)
		same(w, "history", w.add("newcomer").join(writer.ticket(1)).texts(), want...)
	})
}

func TestALiveChannelKeepsItsOrderWhenASourceIsItselfCatchingUp(t *testing.T) {
	simulate(t, func(w *world) {
		team := w.team("writer", "reader")
		writer, reader := team[0], team[1]
		w.check(writer.g.SetChannel(w.Context(), node.Channel{Mode: node.Live}))
		reader.stop()
		want := writer.burst("m", 1000)
		lacking := 2
		// It has nothing the first two times that it is asked.
		writer.g.Mesh().Handle("blob", func(s *relay.Stream) error {
			for {
				var request struct {
					Hash node.ID `cbor:"1,keyasint"`
				}
				if err := s.Receive(&request, 1<<10); err != nil {
					return err
				}
				var content bytes.Buffer
				_, _ = writer.g.Mesh().Log().Blobs.Copy(&content, request.Hash)
				answer := content.Bytes()
				if lacking > 0 {
					answer, lacking = nil, lacking-1
				}
				if err := s.WriteMessage(answer); err != nil {
					return err
				}
			}
		})
		reader.start()
		w.within(time.Minute, "it has them all", func() bool { return len(reader.texts()) == len(want) })
		same(w, "history", reader.texts(), want...)
	})
}
