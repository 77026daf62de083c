package console

import (
	"bytes"
	"testing"

	"idrelay/node"
)

func TestAGroupThatComesBackIsIndexedAfresh(t *testing.T) {
	s := serve(t, openNode(t, "laptop", false))
	source := must(openNode(t, "desktop", false).Create(t.Context(), "home"))
	var exports [2]bytes.Buffer
	for i, channel := range []string{"early", "late"} {
		must(source.Publish(t.Context(), node.Message{Channel: channel}))
		must(source.Export(t.Context(), &exports[i]))
	}
	for _, channels := range []int{2, 1} {
		g, _, err := s.Import(t.Context(), &exports[channels-1])
		if err != nil {
			t.Fatal(err)
		}
		x := s.handler.indexOf(g)
		if x.advance(t.Context(), g); len(x.list(g)) != channels+1 { // and the default one
			t.Fatalf("the console lists %+v", x.list(g))
		}
		must(s.Forget(t.Context(), "home"))
	}
}
