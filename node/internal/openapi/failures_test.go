package openapi

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"idrelay/node"
)

func TestARefusalHasAStatusAndACode(t *testing.T) {
	tour := newTour(t)
	a, b := tour.start("a"), tour.start("b")
	a.do("group/create?name=team")
	b.do("join?ticket=%s", a.do("invite")["ticket"])
	for _, c := range []struct {
		route, body string
		status      int
		code, words string
	}{
		{"nothing", "", 404, "no_operation", `"nothing"`},
		{"status?verbose", "", 400, "bad_arguments", `takes no "verbose", only group`},
		{"send?lifetime=5", "secret", 400, "bad_arguments", "lifetime_ms"},
		{"log", `{"chanel":"ops"}`, 400, "bad_arguments", `takes no "chanel"`},
		{"log?last=many", "", 400, "bad_arguments", `"last" cannot be "many"`},
		{"log?after=-1", "", 400, "bad_arguments", `"after" cannot be -1`},
		{"log?all=maybe", "", 400, "bad_arguments", `"all" cannot be`},
		{"log?last=1&last=2", "", 400, "bad_arguments", "twice"},
		{"log?last=1", `{"last":2}`, 400, "bad_arguments", "both"},
		{"log?grep=%ff", "", 400, "bad_arguments", "UTF-8"},
		{"log?grep=%", "", 400, "bad_arguments", "escape"},
		{"log", "last=1", 400, "bad_arguments", "JSON object"},
		{"log", `{"grep":"` + strings.Repeat("x", 1<<20) + `"}`, 400, "bad_arguments", "at most"},
		{"log?group=other", "null", 404, "not_found", "other"},
		{"member/remove?who=a", "", 403, "not_allowed", ""},
		{"send", strings.Repeat("x", node.MaxPayload+1), 413, "too_large", ""},
		{"send?kind=session.header", "", 400, "failed", "reserved"},
	} {
		r := b.post(c.route, c.body)
		if failure := r.next(); r.StatusCode != c.status || failure["code"] != c.code || !strings.Contains(fmt.Sprint(failure["error"]), c.words) {
			t.Errorf("%s answers %s, %v", c.route, r.Status, failure)
		}
	}
	response := must(a.http.Get("http://idrelay/v2/group/leave")) //nolint:bodyclose // the next line does
	defer func() { _ = response.Body.Close() }()
	tour.want(response.StatusCode, http.StatusMethodNotAllowed)
}

func TestALateFailureIsTheLastLine(t *testing.T) {
	a := newTour(t).start("a")
	a.do("group/create?name=team")
	r := a.post("send/lines", "fine\n"+strings.Repeat("x", node.MaxPayload+1)+"\nunsent\n")
	if receipt, failure := r.next(), r.next(); receipt["id"] == nil || failure["code"] != "too_large" || r.next() != nil {
		t.Errorf("got %v and then %v", receipt, failure)
	}
	a.want(a.do("log")["text"], "fine")
}

func TestAClientThatSendsAllBeforeItReadsHearsWhy(t *testing.T) {
	a := newTour(t).start("a")
	a.do("group/create?name=team")
	conn := must(a.http.Transport.(*http.Transport).DialContext(t.Context(), "", ""))
	defer func() { _ = conn.Close() }()
	must(0, must(http.NewRequest(http.MethodPost, "http://idrelay/v2/send", strings.NewReader(strings.Repeat("x", 8<<20)))).Write(conn))
	response := must(http.ReadResponse(bufio.NewReader(conn), nil)) //nolint:bodyclose // the next line does
	defer func() { _ = response.Body.Close() }()
	if body := string(must(io.ReadAll(response.Body))); !strings.Contains(body, `"too_large"`) {
		t.Errorf("got %s", body)
	}
}
