package console

import (
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"testing"

	"idrelay/node"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
)

// A client speaks to the socket as the page does, one call at a time.
type client struct {
	t    *testing.T
	conn *websocket.Conn
	last uint64
}

func (s *site) signIn() (token string) {
	return s.request("POST", s.handler.URL()+"sign-in?name=test", "").body
}

func (s *site) dial(token string) *client {
	conn, _, err := websocket.Dial(s.t.Context(), s.root+"/app/socket", &websocket.DialOptions{Subprotocols: []string{protocol, token}}) //nolint:bodyclose // the library does
	check(err)
	conn.SetReadLimit(-1)
	s.t.Cleanup(func() { _ = conn.CloseNow() })
	return &client{t: s.t, conn: conn}
}

func (c *client) begin(op string, args map[string]any, input string) {
	c.last++
	check(wsjson.Write(c.t.Context(), c.conn, request{ID: c.last, Op: op, Args: must(json.Marshal(args)), Input: input}))
}

// next returns the latest call's next answer.
func (c *client) next() (a answer, err error) {
	for err == nil && (a.ID != c.last || c.last == 0 && a.Browser == "") {
		a = answer{}
		err = wsjson.Read(c.t.Context(), c.conn, &a)
	}
	return a, err
}

// ask returns a call's last result.
func ask[T any](c *client, op string, args map[string]any, input string) (last T, _ error) {
	c.begin(op, args, input)
	for {
		a, err := c.next()
		if a.Error != "" {
			err = errors.New(a.Error)
		}
		if err != nil || a.End {
			return last, err
		}
		check(json.Unmarshal(a.Line, &last))
	}
}

// first returns the first news on a topic.
func first[T any](c *client, op string, args map[string]any, topic string) (value T) {
	c.begin(op, args, "")
	for {
		var news map[string]json.RawMessage
		if check(json.Unmarshal(must(c.next()).Line, &news)); news[topic] != nil {
			check(json.Unmarshal(news[topic], &value))
			check(wsjson.Write(c.t.Context(), c.conn, request{ID: c.last, Cancel: true}))
			return value
		}
	}
}

func TestATokenOutlastsARestartAndEndsWithItsSignOut(t *testing.T) {
	s, _ := founded(t)
	lost, kept, address := s.signIn(), s.signIn(), s.handler.URL()
	s.stop()
	s.start()
	http.DefaultClient.CloseIdleConnections()
	if r := s.request("POST", address+"sign-in", ""); r.status != http.StatusForbidden {
		t.Errorf("the last run's address signs in: %d", r.status)
	}
	address = s.handler.URL()
	c := s.dial(lost)
	id := must(c.next()).Browser
	must(ask[any](s.dial(kept), "browser/remove", map[string]any{"id": id}, ""))

	for name, c := range map[string]*client{"open": c, "new": s.dial(lost), "made-up": s.dial("none")} {
		if _, err := ask[any](c, "group/leave", nil, ""); websocket.CloseStatus(err) != signedOut {
			t.Errorf("a socket that is %s got %v", name, err)
		}
	}
	for url, token := range map[string]string{s.root + "/app/v1/send/file": lost, address + "sign-in": "", s.root + "/app/sign-in": kept} {
		if r := s.request("POST", url, "{}x", "Authorization", "Bearer "+token); r.status == http.StatusOK {
			t.Errorf("%s is open", url)
		}
	}
}

func TestAnotherSiteGetsNoSocket(t *testing.T) {
	s, _ := founded(t)
	options := &websocket.DialOptions{Subprotocols: []string{protocol, s.signIn()}, HTTPHeader: http.Header{"Origin": {"http://127.0.0.1:9"}}}
	if _, response, err := websocket.Dial(t.Context(), s.root+"/app/socket", options); err == nil || response.StatusCode != http.StatusForbidden { //nolint:bodyclose // the library does
		t.Errorf("got %v", err)
	}
}

func TestPagesAndTheirCallsAreBounded(t *testing.T) {
	s, _ := founded(t)
	token := s.signIn()
	var c *client
	for range maxPages {
		c = s.dial(token)
		must(c.next())
	}
	if _, err := s.dial(token).next(); websocket.CloseStatus(err) != crowded {
		t.Errorf("one page too many got %v", err)
	}
	for range maxCalls {
		c.begin("timeline", nil, "")
	}
	if _, err := ask[any](c, "doctor", nil, ""); err == nil || !strings.Contains(err.Error(), "too much at once") {
		t.Errorf("one call too many got %v", err)
	}
}

func TestAPostGoesOnceForEachKey(t *testing.T) {
	s, g := founded(t)
	token, after := s.signIn(), g.Cursor()
	type posted struct {
		ID     node.ID
		Cursor uint64
	}
	post := func(key string, again bool) posted {
		return must(ask[posted](s.dial(token), "post", map[string]any{"key": key, "channel": "general", "again": again, "after": after}, "ok"))
	}
	one := post("one", false)
	if post("one", false) != one || post("two", true) == one {
		t.Error("a key is not one message")
	}
	s.stop()
	s.start()
	http.DefaultClient.CloseIdleConnections()
	if post("one", true) != one || post("two", true) == one || post("three", true) == one {
		t.Error("after a restart a key is not one message")
	}
	if got := texts(t, s.Groups()[0], ""); len(got) != 3 {
		t.Errorf("sent %q", got)
	}
}
