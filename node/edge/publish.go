package edge

import (
	"time"

	"google.golang.org/protobuf/proto"

	"idrelay/node"
	qr "idrelay/node/edge/internal/quickring"
	"idrelay/node/edge/internal/topics"
)

const (
	maxLabel        = topics.MaxLabel
	maxRetentionKey = 256
	// maxInFlight is how many of a connection's publishes may be unanswered before it is no longer read.
	maxInFlight = 1024
)

func (c *client) isInFlight(tag uint32) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, busy := c.inFlight[tag]
	return busy
}

// takeTag marks a tag as in flight, once fewer than so many are.
func (c *client) takeTag(tag uint32, most int) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.inFlight == nil {
		c.inFlight, c.answered = map[uint32]struct{}{}, make(chan struct{}, 1)
	}
	for len(c.inFlight) >= most && c.ctx.Err() == nil {
		c.mu.Unlock()
		select {
		case <-c.answered:
		case <-c.ctx.Done():
		}
		c.mu.Lock()
	}
	c.inFlight[tag] = struct{}{}
	return c.ctx.Err()
}

func (c *client) publish(tag uint32, t *qr.TPublish) error {
	if err := c.checkPublish(t); err != nil {
		if !c.hub.options.Unlimited && c.refused.exceeded(refusedPublishes) {
			return expel(qr.ErrorCode_ABUSE_DETECTED, "too many refused publishes")
		}
		return err
	}
	// What stays out of the history takes a shorter way, and must not overtake what went before.
	most, key := 1, (*string)(nil)
	switch t.RetentionClass {
	case qr.RetentionClass_RETENTION_CLASS_EPHEMERAL:
	case qr.RetentionClass_RETENTION_CLASS_LAST_VALUE:
		key = new(t.GetRetentionKey())
	default:
		most = maxInFlight
	}
	if err := c.takeTag(tag, most); err != nil {
		return err
	}
	m := &topics.Message{
		Account: c.account.id, Device: c.device.id, Topic: t.Topic, ClientID: t.GetClientMessageId(), Type: t.PayloadType, Payload: t.Payload,
	}
	done := func(id string, stamp int64, err error) {
		// Under the lock, so the tag is free exactly when its answer is on the way.
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.inFlight, tag)
		signal(c.answered)
		if err != nil {
			c.fail(tag, err)
			return
		}
		c.send(&qr.Envelope{Tag: tag, Body: &qr.Envelope_RPublish{RPublish: &qr.RPublish{MessageId: id, ServerTimeMs: stamp}}})
	}
	if most == maxInFlight {
		c.service.feed.Publish(c.ctx, m, done)
	} else {
		c.service.feed.Pass(m, key, done)
	}
	return nil
}

func (c *client) checkPublish(t *qr.TPublish) error {
	if len(t.GetPayload()) > node.MaxPayload {
		return refuse(qr.ErrorCode_ENVELOPE_TOO_LARGE, "a payload holds at most 64 KiB")
	}
	if len(t.GetPayloadType()) > maxLabel || len(t.GetClientMessageId()) > maxLabel {
		return refuse(qr.ErrorCode_MALFORMED_ENVELOPE, "payload_type and client_message_id hold at most %d bytes", maxLabel)
	}
	if t.GetRetentionClass() == qr.RetentionClass_RETENTION_CLASS_LAST_VALUE && len(t.GetRetentionKey()) > maxRetentionKey {
		return refuse(qr.ErrorCode_RETENTION_KEY_INVALID, "retention_key holds at most %d bytes", maxRetentionKey)
	}
	topic, err := c.parseTopic(t.GetTopic())
	if err != nil {
		return err
	}
	if err = c.mayPublish(topic, t); err != nil {
		c.sync(c.service)
		err = c.mayPublish(topic, t)
	}
	if err != nil || c.hub.options.Unlimited {
		return err
	}
	return c.spendAllowance()
}

func (c *client) mayPublish(topic topics.Topic, t *qr.TPublish) error {
	switch admitted, bound := c.service.feed.Admits(topic, c.issuers); {
	case !topic.Writable(c.account.id, c.service.feed.Directory):
		return refuse(qr.ErrorCode_TOPIC_UNAUTHORIZED, "the topic is another account's, or the other party has not accepted this one")
	case !admitted:
		return topics.ErrBound
	case bound && len(t.GetPayloadType()) > topics.MaxBoundType:
		return refuse(qr.ErrorCode_MALFORMED_ENVELOPE, "on a feed that is bound to a channel, payload_type holds at most %d bytes", topics.MaxBoundType)
	}
	return nil
}

func (c *client) spendAllowance() error {
	c.service.mu.Lock()
	defer c.service.mu.Unlock()
	now := time.Now()
	wait, scope := c.publishes.wait(connectionPublishes, now), qr.RateLimitScope_RATE_LIMIT_SCOPE_CONNECTION
	if longer := c.account.publishes.wait(accountPublishes, now); longer > wait {
		wait, scope = longer, qr.RateLimitScope_RATE_LIMIT_SCOPE_ACCOUNT
	}
	if wait > 0 {
		limit := &qr.RateLimitDetails{RetryAfterMs: uint32((wait + time.Millisecond - 1).Milliseconds()), Scope: scope}
		details, _ := proto.Marshal(&qr.ErrorDetails{Detail: &qr.ErrorDetails_RateLimit{RateLimit: limit}}) // it has no strings
		return &refusal{
			code: qr.ErrorCode_PUBLISH_RATE_LIMITED, details: details,
			message: "at most 10 a second and 600 an hour for a connection, and 50 and 6,000 for an account",
		}
	}
	c.publishes.add(connectionPublishes, now)
	c.account.publishes.add(accountPublishes, now)
	return nil
}
