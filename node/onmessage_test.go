package node_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"idrelay/node"
)

// listen returns what an app has been offered so far.
func (m *member) listen(app string) (heard func() []string, stop func()) {
	var mu sync.Mutex
	var texts []string
	var running sync.WaitGroup
	ctx, cancel := context.WithCancel(m.w.Context())
	n := m.Node
	running.Go(func() {
		_ = n.OnMessage(ctx, app, func(_ *node.Group, e node.Entry) {
			mu.Lock()
			defer mu.Unlock()
			texts = append(texts, string(e.Payload))
		})
	})
	return func() []string {
		m.w.pass(10 * time.Second)
		mu.Lock()
		defer mu.Unlock()
		return texts
	}, func() { cancel(); running.Wait() }
}

func TestOnlyOthersNewMessagesAreOffered(t *testing.T) {
	simulate(t, func(w *world) {
		ana := w.foundEncrypted("ana")
		ana.say("history")
		ben := w.add("ben", skewed(time.Hour))
		heard, stop := ben.listen("bot")
		ben.join(ana.ticket(1))
		phone := ben.linkDevice("phone")
		ben.say("own")
		phone.say("from my other device")
		ana.say("new")
		same(t, "offered", heard(), "new")
		stop()

		ana.say("while nobody listens")
		ben.stop()
		ben.start()
		heard, stop = ben.listen("bot")
		defer stop()
		same(t, "offered after a restart", heard(), "while nobody listens")
	})
}
