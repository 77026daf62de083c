package edge

import (
	"cmp"
	"container/list"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/gobwas/ws"
	"google.golang.org/protobuf/proto"

	"idrelay/node"
	qr "idrelay/node/edge/internal/quickring"
	"idrelay/node/edge/internal/socket"
	"idrelay/node/edge/internal/topics"
)

const (
	maxEnvelope = 1 << 20
	// maxStrangerEnvelope is all that a connection can make the edge buffer before it has said hello.
	maxStrangerEnvelope = 128 << 10
	helloTime           = 10 * time.Second
	idleTime            = 90 * time.Second
)

// A client is one connection. Its own goroutine reads it and handles each request in turn.
type client struct {
	hub      *Hub
	address  netip.Prefix
	socket   *socket.Socket
	stranger *list.Element // guarded by the hub's lock

	ctx       context.Context
	cancel    context.CancelFunc
	helloBy   time.Time
	pageSize  int // 0 until the version is agreed
	challenge [32]byte

	// Set by hello.
	service *service
	account *accountState
	device  *deviceState
	resume  string
	issuers []node.MemberID
	// Guarded by the service's lock.
	subscriptions    map[string]*topics.Subscription
	lastSubscription int
	superseded       bool // another connection has resumed this one

	publishes, refused tally
	lastTopic          topics.Topic
	replays            replays

	mu       sync.Mutex
	inFlight map[uint32]struct{}
	answered chan struct{}
}

// A refusal is an RError. A fatal one also closes the connection.
type refusal struct {
	code    qr.ErrorCode
	message string
	fatal   bool
	details []byte
}

func (r *refusal) Error() string { return r.message }

func refuse(code qr.ErrorCode, format string, args ...any) error {
	return &refusal{code: code, message: fmt.Sprintf(format, args...)}
}

func expel(code qr.ErrorCode, format string, args ...any) error {
	return &refusal{code: code, message: fmt.Sprintf(format, args...), fatal: true}
}

func (c *client) serve() {
	c.helloBy = time.Now().Add(helloTime)
	unwatch := context.AfterFunc(c.ctx, func() { c.socket.Close(ws.StatusGoingAway) })
	for c.next() {
	}
	unwatch()
	c.socket.Close(ws.StatusPolicyViolation)
	c.cancel()
	c.replays.done.Wait()
	if c.service != nil {
		c.service.leave(c)
	}
	if errors.Is(c.socket.Finish(), socket.ErrSlow) {
		c.hub.dropped("edge_slow_client")
	}
}

func (c *client) deadline() time.Time {
	if c.service == nil {
		return c.helloBy
	}
	return time.Now().Add(idleTime)
}

// keepsUp holds a stranger back until it has read its answers, which are larger than its requests.
func (c *client) keepsUp() bool {
	ctx, cancel := context.WithDeadline(c.ctx, c.helloBy)
	defer cancel()
	return c.socket.Await(ctx)
}

// next handles one message, and reports whether there may be more.
func (c *client) next() bool {
	limit := maxEnvelope
	if c.service == nil {
		if limit = maxStrangerEnvelope; !c.keepsUp() {
			return false
		}
	}
	message, err := c.socket.Read(limit, c.deadline)
	switch {
	case errors.Is(err, socket.ErrTooLarge):
		c.hub.dropped("edge_envelope_too_large")
		c.socket.Close(ws.StatusMessageTooBig)
	case errors.Is(err, socket.ErrText):
		c.fail(0, expel(qr.ErrorCode_MALFORMED_ENVELOPE, "envelopes travel in binary frames"))
	case err == nil:
		var e qr.Envelope
		if (proto.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(message, &e) != nil {
			err = &refusal{code: qr.ErrorCode_MALFORMED_ENVELOPE, message: "the envelope does not parse", fatal: e.Tag == 0 || c.pageSize == 0}
		} else {
			err = c.handle(&e)
		}
		if err != nil {
			c.fail(e.Tag, err)
		}
		return true
	}
	return false
}

func (c *client) send(e *qr.Envelope) {
	message, err := proto.Marshal(e)
	if err != nil {
		c.fail(e.Tag, err)
		return
	}
	c.socket.Send(message)
}

func (c *client) fail(tag uint32, err error) {
	r, ok := errors.AsType[*refusal](err)
	switch {
	case ok:
	case errors.Is(err, node.ErrDiskFull):
		r = &refusal{code: qr.ErrorCode_TEMPORARILY_UNAVAILABLE, message: "the edge's disk is full"}
	case errors.Is(err, topics.ErrNoSlot):
		r = &refusal{code: qr.ErrorCode_RETENTION_KEY_LIMIT_EXCEEDED, message: err.Error()}
	case errors.Is(err, topics.ErrRefused), errors.Is(err, topics.ErrBound):
		r = &refusal{code: qr.ErrorCode_TOPIC_UNAUTHORIZED, message: err.Error()}
	case errors.Is(err, node.ErrClosed), errors.Is(err, node.ErrNotMember), errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		r = &refusal{code: qr.ErrorCode_TEMPORARILY_UNAVAILABLE, message: "the edge cannot serve now; try again, or try another host"}
	default:
		c.hub.options.Logger.Error("the edge failed a request", "error", err)
		r = &refusal{code: qr.ErrorCode_INTERNAL, message: "the edge failed; see its log"}
	}
	c.hub.dropped("edge_" + strings.ToLower(r.code.String()))
	c.send(&qr.Envelope{Tag: tag, Body: &qr.Envelope_RError{RError: &qr.RError{Code: r.code, Message: strings.ToValidUTF8(r.message, "?"), Details: r.details}}})
	if r.fatal {
		c.socket.Close(ws.StatusPolicyViolation)
	}
}

func (c *client) handle(e *qr.Envelope) error {
	if c.pageSize == 0 {
		return c.version(e)
	}
	if c.isInFlight(e.Tag) {
		return refuse(qr.ErrorCode_TAG_IN_USE, "tag %d has not been answered yet", e.Tag)
	}
	serve, open := c.route(e)
	switch {
	case serve == nil:
		return refuse(qr.ErrorCode_UNKNOWN_MESSAGE_TYPE, "that is no request of %s", subprotocol)
	case e.Tag == 0:
		return errNoTag
	case !open && c.service == nil:
		return refuse(qr.ErrorCode_HELLO_REQUIRED, "say hello first")
	}
	return serve()
}

var (
	errNoTag    = refuse(qr.ErrorCode_MALFORMED_ENVELOPE, "a request needs a tag other than 0")
	errUnserved = expel(qr.ErrorCode_AUTH_INVALID, "this edge no longer serves the account")
)

// route returns a request's handler, and whether it is open to a client that has not said hello.
func (c *client) route(e *qr.Envelope) (serve func() error, open bool) {
	switch body := e.Body.(type) {
	case *qr.Envelope_TVersion:
		return func() error { return refuse(qr.ErrorCode_MALFORMED_ENVELOPE, "the version is already agreed") }, true
	case *qr.Envelope_TPing:
		return func() error { return c.ping(e.Tag, body.TPing) }, true
	case *qr.Envelope_THello:
		return func() error { return c.hello(e.Tag, body.THello) }, true
	case *qr.Envelope_TPair:
		return func() error { return c.pair(e.Tag, body.TPair) }, body.TPair.GetStep() == qr.PairStep_PAIR_STEP_CLAIM
	case *qr.Envelope_TSubscribe:
		return func() error { return c.subscribe(e.Tag, body.TSubscribe) }, false
	case *qr.Envelope_TUnsubscribe:
		return func() error { return c.unsubscribe(e.Tag, body.TUnsubscribe) }, false
	case *qr.Envelope_TCatchup:
		return func() error { return c.catchUp(e.Tag, body.TCatchup) }, false
	case *qr.Envelope_TRoster:
		return func() error { return c.roster(e.Tag, body.TRoster) }, false
	case *qr.Envelope_TPublish:
		return func() error { return c.publish(e.Tag, body.TPublish) }, false
	}
	return nil, false
}

var versions = regexp.MustCompile(`^quickring\.v0*[1-9][0-9]*(\.[0-9]+)*$`)

func (c *client) version(e *qr.Envelope) error {
	offer := e.GetTVersion()
	if !versions.MatchString(offer.GetVersion()) {
		return expel(qr.ErrorCode_VERSION_INCOMPATIBLE, "begin with a TVersion for %s", subprotocol)
	}
	if e.Tag == 0 {
		return errNoTag
	}
	size := min(cmp.Or(offer.MaxEnvelopeSize, maxEnvelope), maxEnvelope)
	c.pageSize = int(size)
	rand.Read(c.challenge[:])
	c.send(&qr.Envelope{Tag: e.Tag, Body: &qr.Envelope_RVersion{RVersion: &qr.RVersion{
		Version: subprotocol, MaxEnvelopeSize: size, HelloChallenge: c.challenge[:], ServerVersion: c.hub.options.Version,
	}}})
	return nil
}

func (c *client) nowMs() int64 { return c.hub.options.Now().UnixMilli() }

func (c *client) ping(tag uint32, t *qr.TPing) error {
	if c.service != nil && !c.service.stillServes(c) {
		return nil
	}
	c.send(&qr.Envelope{Tag: tag, Body: &qr.Envelope_RPing{RPing: &qr.RPing{ServerTimeMs: c.nowMs(), ClientTimeMs: t.GetClientTimeMs()}}})
	return nil
}

// guessedWrong returns the refusal for a wrong secret, or a harder one if the address keeps guessing.
func (c *client) guessedWrong(usual error) error {
	if !c.hub.options.Unlimited && c.hub.abuse.guessedWrong(c.address) {
		return expel(qr.ErrorCode_ABUSE_DETECTED, "too many wrong credentials from this address")
	}
	return usual
}
