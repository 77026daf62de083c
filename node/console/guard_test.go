package console

import (
	"io/fs"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"idrelay/node/internal/page"
)

func TestGuards(t *testing.T) {
	s, g := founded(t)
	own, other := s.handler.URL(), New(s.Node, Options{Address: s.handler.address}).URL()
	for name, c := range map[string]struct {
		url     string
		headers []string
		allowed bool
	}{
		"its own URL":             {own, nil, true},
		"its own page":            {own, []string{"Origin", s.root, "Sec-Fetch-Site", "same-origin"}, true},
		"a tunnel":                {own, []string{"Host", "localhost:9", "Origin", "http://localhost:9"}, true},
		"no secret":               {s.root + "/", nil, false},
		"part of the secret":      {own[:len(own)-2] + "/", nil, false},
		"another run's secret":    {other, nil, false},
		"the download folder":     {s.root + "/file/", nil, false},
		"a rebound name":          {own, []string{"Host", "rebound.example", "Origin", "http://rebound.example"}, false},
		"a name like localhost":   {own, []string{"Host", "localhost.example"}, false},
		"another machine's IP":    {own, []string{"Host", "192.0.2.1"}, false},
		"another site":            {own, []string{"Origin", "https://site.example"}, false},
		"another port":            {own, []string{"Origin", "http://127.0.0.1:9"}, false},
		"an opaque origin":        {own, []string{"Origin", "null"}, false},
		"another site's resource": {own, []string{"Sec-Fetch-Site", "same-site", "Sec-Fetch-Dest", "script"}, false},
	} {
		want, before := http.StatusForbidden, g.Cursor()
		if c.allowed {
			want = http.StatusOK
		}
		for _, r := range []reply{
			s.request("GET", c.url, "", c.headers...),
			s.request("GET", c.url+"js/main.js", "", c.headers...),
			s.request("POST", c.url+"v1/post", `{"key":"`+name+`","channel":"general"}hello`, c.headers...),
		} {
			policy := r.header.Get("Content-Security-Policy")
			if r.status != want || strings.Contains(r.body, *s.handler.door.secret.Load()) {
				t.Errorf("%s: got %d %q", name, r.status, r.body)
			}
			if !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") || r.header.Get("Referrer-Policy") != "no-referrer" ||
				r.header.Get("Set-Cookie")+r.header.Get("Access-Control-Allow-Origin") != "" {
				t.Errorf("%s: got headers %v", name, r.header)
			}
		}
		if sent := g.Cursor() > before; sent != c.allowed {
			t.Errorf("%s: message sent: %t", name, sent)
		}
	}
}

func TestALinkFromElsewhereOpensThePage(t *testing.T) {
	s, _ := founded(t)
	r := s.request("GET", strings.TrimSuffix(s.handler.URL(), "/"), "", "Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "document")
	if r.status != http.StatusOK || !strings.Contains(r.body, "js/main.js") {
		t.Errorf("got %d %q", r.status, r.body)
	}
}

func TestOnlyThePagesOperationsAreOffered(t *testing.T) {
	s, _ := founded(t)
	for _, call := range [][2]string{{"POST", "v1/export"}, {"POST", "v1/call/join"}, {"GET", "v1/group/leave"}, {"GET", "js/"}, {"GET", "%2e%2e/console.go"}} {
		if r := s.request(call[0], s.handler.URL()+call[1], "{}"); r.status != http.StatusNotFound {
			t.Errorf("%v: got %d", call, r.status)
		}
	}
}

func TestThePageNamesNoOtherServerAndWritesNoMarkup(t *testing.T) {
	banned := regexp.MustCompile(`https?://|innerHTML|outerHTML|insertAdjacentHTML|document\.write`)
	err := fs.WalkDir(page.Files(), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			if found := banned.FindString(strings.ReplaceAll(string(must(fs.ReadFile(page.Files(), path))), "http://www.w3.org/2000/svg", "")); found != "" {
				t.Errorf("%s has %q", path, found)
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}
