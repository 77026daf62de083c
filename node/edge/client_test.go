package edge_test

import (
	"crypto/ed25519"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"testing/synctest"
	"time"

	"github.com/gobwas/ws"
	"github.com/gobwas/ws/wsutil"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	qr "idrelay/node/edge/internal/quickring"
)

const usualAddress = "192.0.2.1"

// A client speaks Quickring, and fails the test on an answer that it did not ask for.
type client struct {
	*world
	conn    net.Conn
	inbox   chan *qr.Envelope
	lastTag uint32
	pushes  []*qr.Envelope
	welcome *qr.RHello
}

func upgrade(conn net.Conn, path, protocol string, header http.Header) error {
	_, _, err := ws.Dialer{Protocols: []string{protocol}, Header: ws.HandshakeHeaderHTTP(header)}.Upgrade(conn, &url.URL{Host: "edge.example", Path: path})
	return err
}

// dial returns a client that has sent nothing, and reads only when it expects something.
func (s *site) dial(from string, header http.Header) *client {
	c := &client{world: s.w, conn: s.pipe(from)}
	s.w.check(upgrade(c.conn, "/v1", "quickring.v1", header))
	return c
}

// listen makes a client read all the time.
func (c *client) listen() *client {
	c.inbox = make(chan *qr.Envelope, 1<<13)
	go func() {
		defer close(c.inbox)
		for e := c.read(); e != nil; e = c.read() {
			c.inbox <- e
		}
	}()
	return c
}

func (c *client) agree() *client {
	c.ok(&qr.TVersion{Version: "quickring.v1"})
	return c
}

func (s *site) stranger() *client { return s.dial(usualAddress, nil).listen().agree() }

func hello(d device, resume []byte) *qr.THello {
	return &qr.THello{
		Auth: &qr.THello_BearerToken{BearerToken: d.Token}, DeviceId: d.Device, ResumeToken: resume, ClientInfo: &qr.ClientInfo{Platform: "test"},
	}
}

func (c *client) greet(d device, resume []byte) *client {
	c.Helper()
	c.welcome = c.ok(hello(d, resume)).GetRHello()
	return c
}

func (s *site) login(d device) *client {
	s.w.Helper()
	return s.stranger().greet(d, nil)
}

// wrap puts a body in the envelope's field for its type.
func wrap(tag uint32, body proto.Message) []byte {
	e := &qr.Envelope{Tag: tag}
	for fields, i := e.ProtoReflect().Descriptor().Fields(), 0; body != nil && i < fields.Len(); i++ {
		if fields.Get(i).Message() == body.ProtoReflect().Descriptor() {
			e.ProtoReflect().Set(fields.Get(i), protoreflect.ValueOfMessage(body.ProtoReflect()))
		}
	}
	return must(proto.Marshal(e))
}

func frame(op ws.OpCode, final bool, payload []byte) []byte {
	return ws.MustCompileFrame(ws.MaskFrame(ws.NewFrame(op, final, payload)))
}

// write ignores errors, since a closed connection shows in what is read.
func (c *client) write(raw []byte) { _, _ = c.conn.Write(raw) }

func (c *client) send(body proto.Message) uint32 {
	c.lastTag++
	c.write(frame(ws.OpBinary, true, wrap(c.lastTag, body)))
	return c.lastTag
}

// read returns nil once the connection has ended.
func (c *client) read() *qr.Envelope {
	for e := new(qr.Envelope); ; {
		messages, err := wsutil.ReadServerMessage(c.conn, nil)
		if err != nil || messages[0].OpCode == ws.OpClose {
			return nil
		}
		if messages[0].OpCode == ws.OpBinary && proto.Unmarshal(messages[0].Payload, e) == nil {
			return e
		}
	}
}

// answer returns the next envelope that is not a push, or nil at the end.
func (c *client) answer() (e *qr.Envelope) {
	c.Helper()
	for {
		if c.inbox == nil {
			e = c.read()
		} else {
			select {
			case e = <-c.inbox:
			case <-time.After(8 * time.Second):
				c.Fatal("neither an answer nor a close")
			}
		}
		if e == nil || e.Tag != 0 || e.GetRError() != nil {
			return e
		}
		c.pushes = append(c.pushes, e)
	}
}

func (c *client) ask(body proto.Message) *qr.Envelope {
	c.Helper()
	tag, e := c.send(body), c.answer()
	if e.GetTag() != tag {
		c.Fatalf("%T on tag %d got %v", body, tag, e)
	}
	return e
}

func (c *client) ok(body proto.Message) *qr.Envelope {
	c.Helper()
	e := c.ask(body)
	if e.GetRError() != nil {
		c.Fatalf("%T got %v", body, e)
	}
	return e
}

func (c *client) refused(body proto.Message, code qr.ErrorCode) {
	c.Helper()
	c.equal(fmt.Sprintf("the error for %T", body), c.ask(body).GetRError().GetCode(), code)
}

func (c *client) expelled(body proto.Message, code qr.ErrorCode) {
	c.Helper()
	c.refused(body, code)
	c.equal("closed after "+code.String(), c.closed(), true)
}

// closed reports whether the connection has ended by now.
func (c *client) closed() bool {
	c.Helper()
	for synctest.Wait(); ; {
		select {
		case e, open := <-c.inbox:
			if !open {
				return true
			} else if e.Tag != 0 {
				c.Fatalf("an answer that nobody asked for: %v", e)
			}
			c.pushes = append(c.pushes, e)
		default:
			return false
		}
	}
}

// pushed takes all that has been pushed by now, and returns that of one type.
func pushed[T any](c *client, get func(*qr.Envelope) *T) (bodies []*T) {
	c.closed()
	for _, e := range c.pushes {
		if body := get(e); body != nil {
			bodies = append(bodies, body)
		}
	}
	c.pushes = nil
	return bodies
}

func (c *client) deliveries() []*qr.DDeliver { return pushed(c, (*qr.Envelope).GetDDeliver) }

func (c *client) presence() (states []qr.PresenceState) {
	for _, p := range pushed(c, (*qr.Envelope).GetDPresence) {
		states = append(states, p.State)
	}
	return states
}

func texts(deliveries []*qr.DDeliver) (all []string) {
	for _, d := range deliveries {
		all = append(all, string(d.Payload))
	}
	return all
}

func (c *client) hears(want ...string) {
	c.Helper()
	c.equal("deliveries", texts(c.deliveries()), want)
}

func (c *client) subscribe(topic string) *qr.RSubscribe {
	c.Helper()
	return c.ok(&qr.TSubscribe{Topic: topic}).GetRSubscribe()
}

func post(topic, text string) *qr.TPublish { return &qr.TPublish{Topic: topic, Payload: []byte(text)} }

func postAs(id, topic, text string) *qr.TPublish {
	return &qr.TPublish{Topic: topic, Payload: []byte(text), ClientMessageId: &id}
}

func (c *client) publish(topic, text string) *qr.RPublish {
	c.Helper()
	return c.ok(post(topic, text)).GetRPublish()
}

// burst publishes numbered messages, all in flight together.
func (c *client) burst(topic, prefix string, n int) (sent []string) {
	c.Helper()
	for i := range n {
		sent = append(sent, fmt.Sprint(prefix, i))
		c.send(post(topic, sent[i]))
	}
	for range n {
		if e := c.answer(); e.GetRPublish() == nil {
			c.Fatalf("a publish got %v", e)
		}
	}
	return sent
}

// catchUp follows the specification's recipe, and returns the next since_ms too.
func (c *client) catchUp(subscription string, since int64, limit uint32) (all []*qr.DDeliver, next int64) {
	c.Helper()
	for {
		page := c.ok(&qr.TCatchUp{SubscriptionId: subscription, SinceMs: since, Limit: limit}).GetRCatchup()
		if all, since = append(all, page.Deliveries...), page.ServerTimeMs; !page.HasMore {
			return all, since
		}
		c.equal("the time of a page with more", since, all[len(all)-1].ServerTimeMs)
	}
}

// missed subscribes anew, and returns what came after a time.
func (c *client) missed(topic string, since int64) []string {
	c.Helper()
	all, _ := c.catchUp(c.subscribe(topic).SubscriptionId, since, 0)
	return texts(all)
}

var initiate = &qr.TPair{Step: qr.PairStep_PAIR_STEP_INITIATE, StepBody: &qr.TPair_Initiate{Initiate: &qr.TPairInitiate{}}}

func (c *client) beginPairing() string { return c.ok(initiate).GetRPair().GetInitiated().PairSessionId }

func claim(session string, key []byte) *qr.TPair {
	return &qr.TPair{Step: qr.PairStep_PAIR_STEP_CLAIM, StepBody: &qr.TPair_Claim{Claim: &qr.TPairClaim{
		PairSessionId: session, NewDevicePubkey: key, ProposedDeviceName: "tablet", ClientInfo: &qr.ClientInfo{Platform: "paired"},
	}}}
}

func approve(session string, signature []byte) *qr.TPair {
	return &qr.TPair{Step: qr.PairStep_PAIR_STEP_APPROVE, StepBody: &qr.TPair_Approve{Approve: &qr.TPairApprove{PairSessionId: session, Signature: signature}}}
}

func (c *client) pairResult() *qr.DPairResult {
	c.Helper()
	results := pushed(c, (*qr.Envelope).GetDPairResult)
	c.equal("pair results", len(results), 1)
	return results[0]
}

// pair adds a device to another's account, and leaves neither connected.
func (s *site) pair(old device) (d device) {
	public, private, _ := ed25519.GenerateKey(nil)
	approver, claimant := s.login(old), s.stranger()
	session := approver.beginPairing()
	claimant.ok(claim(session, public))
	approver.ok(approve(session, ed25519.Sign(old.key, public)))
	made := claimant.pairResult().Credentials
	d.Account, d.Device, d.Token, d.key = made.AccountId, made.DeviceId, made.BearerToken, private
	approver.hangUp()
	claimant.hangUp()
	return d
}

func (c *client) hangUp() {
	_ = c.conn.Close()
	synctest.Wait()
}
