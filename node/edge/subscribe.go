package edge

import (
	"cmp"
	"strconv"
	"sync"

	"github.com/gobwas/ws"

	qr "idrelay/node/edge/internal/quickring"
	"idrelay/node/edge/internal/topics"
)

const (
	usualPage = 100
	maxPage   = 1000
	// pageOverhead is the most that an RCatchUp's envelope adds to its deliveries.
	pageOverhead = 32
)

var errNoSubscription = refuse(qr.ErrorCode_SUBSCRIPTION_NOT_FOUND, "this connection has no such subscription")

func (c *client) parseTopic(name string) (topics.Topic, error) {
	if name != c.lastTopic.Name || name == "" {
		topic, ok := topics.Parse(name)
		if !ok {
			return topic, refuse(qr.ErrorCode_TOPIC_INVALID, "a topic is account/A/feed, account/A/broadcast, account/A/device/D, or dm/A/B with A before B")
		}
		c.lastTopic = topic
	}
	return c.lastTopic, nil
}

func (c *client) checkHorizon(since int64) error {
	if since < c.nowMs()-topics.Horizon.Milliseconds() {
		return refuse(qr.ErrorCode_CATCHUP_HORIZON_EXCEEDED, "messages are kept for 7 days")
	}
	return nil
}

func (s *service) roomLocked(c *client) error {
	full := len(c.subscriptions) >= connectionSubscriptions || c.account.subscriptions >= accountSubscriptions
	if c.superseded || len(c.subscriptions) >= mostSubscriptions || full && !s.hub.options.Unlimited {
		return refuse(qr.ErrorCode_SUBSCRIBE_RATE_LIMITED, "at most %d subscriptions for a connection and %d for an account",
			connectionSubscriptions, accountSubscriptions)
	}
	return nil
}

func (c *client) addLocked(id, topic string) *topics.Subscription {
	c.subscriptions[id] = &topics.Subscription{ID: id, Topic: topic, Socket: c.socket, Issuers: c.issuers}
	c.account.subscriptions++
	return c.subscriptions[id]
}

func (c *client) add(topic string) (*topics.Subscription, error) {
	c.service.mu.Lock()
	defer c.service.mu.Unlock()
	if err := c.service.roomLocked(c); err != nil {
		return nil, err
	}
	c.lastSubscription++
	return c.addLocked("s"+strconv.Itoa(c.lastSubscription), topic), nil
}

func (c *client) remove(id string) bool {
	c.service.mu.Lock()
	sub := c.subscriptions[id]
	if delete(c.subscriptions, id); sub != nil && !c.superseded {
		c.account.subscriptions--
	}
	c.service.mu.Unlock()
	if sub != nil {
		c.service.feed.Unsubscribe(sub)
	}
	return sub != nil
}

// reachBack moves since back the first time that a device, having come from another host, catches up on a topic.
func (c *client) reachBack(topic string, since int64) int64 {
	c.service.mu.Lock()
	defer c.service.mu.Unlock()
	return max(since-c.device.takeLookBack(topic).Milliseconds(), c.nowMs()-topics.Horizon.Milliseconds())
}

func (c *client) subscribe(tag uint32, t *qr.TSubscribe) error {
	topic, err := c.parseTopic(t.GetTopic())
	if err == nil && !topic.Readable(c.account.id) {
		err = refuse(qr.ErrorCode_TOPIC_UNAUTHORIZED, "the topic is another account's")
	}
	if err == nil && t.SinceMs != nil {
		err = c.checkHorizon(*t.SinceMs)
	}
	if err != nil {
		return err
	}
	sub, err := c.add(topic.Name)
	if err != nil {
		return err
	}
	if admitted, _ := c.service.feed.Admits(topic, c.issuers); !admitted {
		c.sync(c.service)
	}
	confirmed, start := int64(0), topics.Retained
	if t.SinceMs != nil {
		start = topics.Replayed
	}
	err = c.service.feed.Subscribe(sub, start, func(now int64) {
		c.send(&qr.Envelope{Tag: tag, Body: &qr.Envelope_RSubscribe{RSubscribe: &qr.RSubscribe{SubscriptionId: sub.ID, Topic: sub.Topic, ServerTimeMs: now}}})
		confirmed = now
	})
	switch {
	case err != nil:
		c.remove(sub.ID)
	case t.SinceMs != nil:
		c.replay(sub, min(c.reachBack(sub.Topic, *t.SinceMs), confirmed))
	case c.service.feed.SendRetained(c.ctx, sub) != nil:
		c.socket.Close(ws.StatusInternalServerError) // going on would hide a gap
	}
	return err
}

// replays take turns, a page at a time, so that together they keep to the client's pace.
type replays struct {
	mu    sync.Mutex
	queue []replay
	done  sync.WaitGroup
}

type replay struct {
	sub   *topics.Subscription
	since int64
}

func (c *client) replay(sub *topics.Subscription, since int64) {
	r := &c.replays
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.queue = append(r.queue, replay{sub, since}); len(r.queue) > 2*mostSubscriptions {
		c.socket.Close(ws.StatusPolicyViolation)
	} else if len(r.queue) == 1 {
		r.done.Go(c.runReplays)
	}
}

func (c *client) runReplays() {
	r := &c.replays
	r.mu.Lock()
	defer r.mu.Unlock()
	for len(r.queue) > 0 {
		first := r.queue[0]
		r.mu.Unlock()
		next, done, err := c.service.feed.Replay(c.ctx, first.sub, first.since)
		if err != nil {
			c.socket.Close(ws.StatusInternalServerError) // going on would hide a gap
		}
		r.mu.Lock()
		if r.queue = r.queue[1:]; !done {
			r.queue = append(r.queue, replay{first.sub, next})
		}
	}
}

func (c *client) unsubscribe(tag uint32, t *qr.TUnsubscribe) error {
	if !c.remove(t.GetSubscriptionId()) {
		return errNoSubscription
	}
	c.send(&qr.Envelope{Tag: tag, Body: &qr.Envelope_RUnsubscribe{RUnsubscribe: &qr.RUnsubscribe{}}})
	return nil
}

func (c *client) catchUp(tag uint32, t *qr.TCatchUp) error {
	c.service.mu.Lock()
	sub := c.subscriptions[t.GetSubscriptionId()]
	c.service.mu.Unlock()
	if sub == nil {
		return errNoSubscription
	}
	if err := c.checkHorizon(t.GetSinceMs()); err != nil || !c.socket.Await(c.ctx) {
		return err
	}
	limit := int(min(cmp.Or(t.GetLimit(), usualPage), maxPage))
	page, err := c.service.feed.CatchUp(sub, c.reachBack(sub.Topic, t.GetSinceMs()), limit, c.pageSize-pageOverhead)
	if err == nil {
		c.send(&qr.Envelope{Tag: tag, Body: &qr.Envelope_RCatchup{RCatchup: page}})
	}
	return err
}
