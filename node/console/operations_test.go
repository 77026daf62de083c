package console

import (
	"io/fs"
	"regexp"
	"strings"
	"testing"

	"idrelay/node/control/api"
	"idrelay/node/internal/ops"
	"idrelay/node/internal/page"
)

func TestTheConsoleOffersWhatItsPageCalls(t *testing.T) {
	var scripts string
	for _, name := range must(fs.Glob(page.Files(), "js/*.js")) {
		scripts += string(must(fs.ReadFile(page.Files(), name)))
	}
	s, _ := founded(t)
	calls := regexp.MustCompile(`(?:\b(?:call|stream|act|subscribe|confirming|change)|actIn\([\w.]+\))\("([a-z/]+)"`).FindAllStringSubmatch(scripts, -1)
	if len(calls) == 0 {
		t.Fatal("the page calls nothing")
	}
	for _, call := range calls {
		if _, offered := s.handler.ops.Find(ops.Prefix + call[1]); !offered {
			t.Errorf("the page calls %s, which is not marked Console", call[1])
		}
	}
	for _, op := range api.All() {
		if op.Console && !strings.Contains(scripts, op.Name+`"`) {
			t.Errorf("%s is marked Console, and the page never calls it", op.Name)
		}
	}
}

func TestTheConsoleShowsNoGoNames(t *testing.T) {
	s, _ := founded(t)
	refusal := func(want string) {
		if body := s.request("POST", s.handler.URL()+"v1/ping", `{"who":"[Group.Members]"}`).body; !strings.Contains(body, `\"[Group.Members]\" is not a member; see `+want) {
			t.Errorf("want the step as %s in %s", want, body)
		}
	}
	refusal("“members”")
	s.handler.SetWording(map[string]string{"Group.Members": "the list"})
	refusal("the list")
}
