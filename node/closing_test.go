package node_test

import (
	"testing"
	"time"

	"idrelay/node"
)

func TestClosedTellsOfClose(t *testing.T) {
	simulate(t, func(w *world) {
		ann := w.found("ann")
		closed := ann.Closed()
		select {
		case <-closed:
			t.Fatal("closed while it runs")
		default:
		}
		ann.stop()
		<-closed
	})
}

func TestAnOwnLiveMessageIsFoundAtOnce(t *testing.T) {
	for name, found := range founders {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(w *world) {
				ann := found(w, "ann")
				ann.goesLive(time.Hour)
				var texts []string
				for _, step := range []struct {
					text string
					then func()
				}{{"running", func() {}}, {"crashed", ann.crashes}, {"closed", func() { ann.stop(); ann.start() }}} {
					id := ann.say(step.text)
					step.then()
					texts = append(texts, step.text)
					if e, err := ann.g.Find(id.String()); err != nil || string(e.Payload) != step.text {
						t.Fatalf("%s: found %q, %v", step.text, e.Payload, err)
					}
					same(w, step.text, ann.texts(), texts...)
					same(w, step.text, textsOf(ann.read(node.Query{Channel: node.DefaultChannel, Order: node.CommonOrder, Last: 1})), step.text)
				}
				_, err := ann.g.Submit(w.Context(), node.Message{Payload: []byte("sealed by Close")})
				w.check(err)
				ann.stop()
				ann.start()
				same(w, "not waited for", ann.texts(), append(texts, "sealed by Close")...)
			})
		})
	}
}
