package openapi

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"idrelay/node"
	"idrelay/node/control"
	"idrelay/node/control/api"
	"idrelay/node/internal/ops"
)

// A tour calls real nodes, and holds each answer to the document.
type tour struct {
	*testing.T
	doc    *openapi3.T
	called map[string]bool
}

func newTour(t *testing.T) *tour {
	doc := load()
	// The document leaves room for later fields. Today's node may send none that it lacks.
	for _, schema := range doc.Components.Schemas {
		if len(schema.Value.Properties) > 0 {
			schema.Value.AdditionalProperties.Has = new(false)
		}
	}
	return &tour{t, doc, map[string]bool{}}
}

type client struct {
	*tour
	http http.Client
}

func (t *tour) start(name string) *client {
	n := must(node.Open(node.Config{Home: t.TempDir(), Name: name, Listen: []string{"127.0.0.1:0"}}))
	ready, ended := make(chan struct{}), make(chan error, 1)
	go func() { ended <- control.NewServer(n).Serve(t.Context(), func() { close(ready) }) }()
	select {
	case <-ready:
	case err := <-ended:
		t.Fatal(err)
	}
	t.Cleanup(func() { must(0, errors.Join(<-ended, n.Close())) })
	socket := must(filepath.EvalSymlinks(filepath.Join(n.Home(), "run", "control.sock")))
	return &client{t, http.Client{Transport: &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", socket)
	}}}}
}

type reply struct {
	*tour
	*http.Response
	route  string
	lines  *bufio.Reader
	schema *openapi3.SchemaRef
}

// post returns once the answer has begun. The route may have a query.
func (c *client) post(route, body string) *reply {
	c.Helper()
	response := must(c.http.Post("http://idrelay"+ops.PublicPrefix+route, "", strings.NewReader(body))) //nolint:bodyclose // the cleanup does
	c.Cleanup(func() { _ = response.Body.Close() })
	name, _, _ := strings.Cut(route, "?")
	c.called[name] = true
	described := c.doc.Components.Responses["Failure"]
	if response.StatusCode == http.StatusOK {
		described = c.doc.Paths.Value(ops.PublicPrefix + name).Post.Responses.Status(http.StatusOK)
	}
	content := described.Value.Content[response.Header.Get("Content-Type")]
	if content == nil {
		c.Fatalf("%s answers %s with the type %q", route, response.Status, response.Header.Get("Content-Type"))
	}
	return &reply{c.tour, response, route, bufio.NewReader(response.Body), content.Schema}
}

func (r *reply) check(schema *openapi3.SchemaRef, text []byte) (value object) {
	r.Helper()
	must(0, json.Unmarshal(text, &value))
	if err := schema.Value.VisitJSON(value); err != nil {
		r.Fatalf("%s: %s\n%v", r.route, text, err)
	}
	return value
}

// next returns nil at the end.
func (r *reply) next() object {
	r.Helper()
	line, err := r.lines.ReadBytes('\n')
	if len(line) == 0 && errors.Is(err, io.EOF) {
		return nil
	}
	return r.check(r.schema, must(line, err))
}

// last expects success, and at least one line.
func (r *reply) last() (last object) {
	r.Helper()
	for line := r.next(); line != nil; line = r.next() {
		last = line
	}
	if last == nil || last["error"] != nil {
		r.Fatalf("%s answers %s, %v", r.route, r.Status, last)
	}
	return last
}

func (c *client) do(format string, args ...any) object {
	c.Helper()
	return c.post(routeOf(format, args...), "").last()
}

func routeOf(format string, args ...any) string {
	for i, arg := range args {
		args[i] = url.QueryEscape(fmt.Sprint(arg))
	}
	return fmt.Sprintf(format, args...)
}

func (c *client) download(format string, args ...any) string {
	c.Helper()
	r := c.post(routeOf(format, args...), "")
	content := must(io.ReadAll(r.lines))
	if r.StatusCode != http.StatusOK {
		c.Fatalf("%s: %s", r.route, content)
	}
	trailer := c.doc.Paths.Value(r.Request.URL.Path).Post.Responses.Status(http.StatusOK).Value.Headers[ops.Trailer]
	r.check(trailer.Value.Content[ops.JSONType].Schema, []byte(r.Trailer.Get(ops.Trailer)))
	return string(content)
}

func (t *tour) want(got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestRealAnswersFitTheDocument(t *testing.T) {
	tour := newTour(t)
	for _, encrypted := range []bool{false, true} {
		a, b := tour.start("a"), tour.start("b")
		a.post("group/create", fmt.Sprintf(`{"name":"team","encrypted":%t}`, encrypted)).last()
		b.do("join?ticket=%s", a.do("invite")["ticket"])
		talk(a, b)
		play(a, b)
		amend(a, b)
		if encrypted {
			confide(a, b)
			addDevices(a)
		} else {
			serveAccounts(a)
		}
		administer(a, b)
	}
	// What the tour does not know yet still answers by the document, if only with a refusal.
	rest := tour.start("rest")
	rest.do("group/create?name=team")
	for _, op := range api.All() {
		if !tour.called[op.Name] && op.Stay != ops.Follower {
			if r := rest.post(op.Name, ""); r.schema != nil {
				r.next()
			}
		}
	}
}

func talk(a, b *client) {
	sent := a.post("send?channel=ops&lifetime_ms=3600000", `{"a body": "that is only input"}`).last()
	a.want(b.post("log?follow&channel=ops", "").next()["text"], `{"a body": "that is only input"}`)
	a.want(b.do("trace?id=%s", sent["id"])["channel"], "ops")
	a.post("send/lines", "one\r\n\xff\x00").last()
	a.want(a.post("log?last=2", "").next()["text"], "one")
	a.want(a.do("log?all")["data"], "/wA=")

	file := a.post("send/file?name=a.txt&channel=files", "content").last()
	b.post("log?follow&channel=files", "").next()
	b.do("fetch?blob=%s", file["blob"])
	a.want(b.download("file?blob=%s", file["blob"]), "content")

	opened := a.do("attest/open?subject=chess&with=b")["id"]
	a.do("attest/claim?id=%s&outcome=1-0&evidence=%s&evidence=%s", opened, sent["id"], file["id"])
	a.do("attest/show?id=%s", opened)
	a.do("attest/list")
	a.download("attest/export?id=%s", opened)
}

func amend(a, b *client) {
	asked := a.post("send?channel=lunch", "at one?").last()["id"]
	a.want(a.do("send/delivery?wait")["delivered"], true)
	following := b.post("log?follow&channel=lunch", "")
	following.next()
	b.want(b.do("log?unread&channel=lunch")["id"], asked)
	b.do("channel/read?name=lunch")
	b.post(routeOf("send?reply_to=%s", asked), "yes").last()
	b.want(following.next()["reply_to"], asked)
	edit := a.post(routeOf("edit?id=%s", asked), "at two?").last()
	b.want(following.next()["edits"], asked)
	b.want(b.do("trace?id=%s", asked)["latest_edit"], edit["id"])
	a.want(a.do("delete?id=%s", asked)["deleted"], true)
	b.want(following.next()["deleted"], true)
	a.do("send/delivery")
	for _, route := range []string{"send?to=", "send?reply_to="} {
		a.want(a.post(route, "for whom?").next()["code"], "failed")
	}
}

func confide(a, b *client) {
	a.want(a.do("channel/create?name=plans&with=b")["private"], true)
	a.post("send?channel=plans~private", "hush").last()
	a.do("channel/remove?name=plans&who=b")
	a.do("channel/add?name=plans&who=b")
	a.post("send?to=b", "just you").last()
	b.want(b.post("log?follow&with=a", "").next()["to_name"], "b")
	b.do("channel/list?all")
	b.do("channel/read?with=a")
	a.do("channel/leave?name=plans")
	a.do("group/set?key=person-quota&value=1")
	a.want(a.post("send", "too much").next()["code"], "over_quota")
	a.do("group/set?key=person-quota&value=0")
}

func play(a, b *client) {
	watching := b.post("live/watch?once", "")
	session := a.post("live/write?audit", `{"text":"x"}`+"\n"+`{"type":"state","data":"/wA="}`).last()["session"]
	a.want(watching.last()["clean"], true)
	a.want(b.do("live/state?session=%s", session)["data"], "/wA=")
	b.do("live/replay?session=%s", session)
	a.want(a.post("live/send", "one\ntwo\n").last()["frames"], 2)
	a.do("live/list")

	a.post("call/join", `{"name":"standup","in":"127.0.0.1:0"}`).next()
	a.do("call/status?name=standup")
	a.do("call/list")
}

func addDevices(a *client) {
	linking := a.post("device/link", "")
	a.start("phone").do("join?ticket=%s", linking.next()["ticket"])
	linking.last()
	words := a.do("recovery/show")["words"]
	a.do("recovery/confirm?words=%s", words)
	a.do("device/list")
	a.do("device/revoke?device=phone&words=%s", words)
	a.do("device/history")
	a.start("spare").do("recover?address=%s&words=%s", a.do("status")["addrs"].([]any)[0], words)
}

func serveAccounts(a *client) {
	shop := a.do("edge/account/create?name=shop")
	a.do("edge/account/create?name=depot")
	for _, route := range []string{
		"edge/account/list", "edge/device/list?account=shop", "edge/contact/accept?account=shop&other=depot",
		"edge/host/add?account=shop&other=b", "edge/host/remove?account=shop&other=b",
	} {
		a.post(route, "").last()
	}
	a.do("edge/token/issue?account=shop&device=%s", shop["device_id"])
	a.do("edge/device/revoke?account=shop&device=%s", shop["device_id"])
}

func administer(a, b *client) {
	invite := a.do("invite?uses=3")
	for _, route := range []string{
		"status", "status?group=team", "doctor", "ping?who=b", "group/list", "group/use?name=team", "group/settings", "group/set?key=max-hops&value=3",
		"channel/set?name=typing&mode=live", "channel/list", "invite/list", "member/list", "member/promote?who=b", "member/demote?who=b",
		"rename?name=ana", "group/rename?name=crew", "verify", "compact", "compact?erased",
	} {
		a.post(route, "").last()
	}
	a.do("invite/close?id=%s", invite["id"])
	b.do("connect?address=%s", a.do("status")["addrs"].([]any)[0])
	b.post("import", a.download("export")).last()
	a.download("backup")
	a.do("member/remove?who=b")
	a.do("member/remove?who=b&erase")
	a.do("group/leave")
	a.do("group/forget?name=team")
}
