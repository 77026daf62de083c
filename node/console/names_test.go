package console

import (
	"strings"
	"testing"

	"idrelay/node"
)

func TestThePageGetsLabelsAndOneChannelForAllSpellings(t *testing.T) {
	founder := openNode(t, "ana", true)
	g := must(founder.Create(t.Context(), "home"))
	must(g.Publish(t.Context(), node.Message{Channel: "cafe\u0301", Payload: []byte("hello")}))
	s := serve(t, openNode(t, "\u0430na", false))
	ticket := must(g.Invite(t.Context(), node.InviteOptions{})).Ticket
	s.request("POST", s.handler.URL()+"v1/join", `{"ticket":"Hi Sidr, 1 more thing: `+ticket+` see you"}`)

	joined := must(s.Group("home"))
	x := s.handler.indexOf(joined)
	x.advance(t.Context(), joined)
	if list := x.list(joined); len(list) != 2 || list[0].Name != "caf\u00e9" || list[0].Messages != 1 {
		t.Errorf("channels: %+v", list)
	}
	id := founder.ID().String()
	page := s.request("POST", s.handler.URL()+"v1/page", `{"channel":"caf\u00e9"}`).body
	if !strings.Contains(page, `"author_label":"ana …`+id[len(id)-6:]+`"`) {
		t.Errorf("page: %s", page)
	}
}
