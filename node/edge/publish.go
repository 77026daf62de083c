package edge

import (
	"time"

	"idrelay/node"
	qr "idrelay/node/edge/internal/quickring"
	"idrelay/node/edge/internal/topics"
)

const (
	maxLabel = 512
	// maxInFlight is how many of a connection's publishes may be unanswered before it is no longer read.
	maxInFlight = 1024
)

func (c *client) isInFlight(tag uint32) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, busy := c.inFlight[tag]
	return busy
}

// takeTag marks a tag as in flight, once there is room for another.
func (c *client) takeTag(tag uint32) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.inFlight == nil {
		c.inFlight, c.answered = map[uint32]struct{}{}, make(chan struct{}, 1)
	}
	for len(c.inFlight) >= maxInFlight && c.ctx.Err() == nil {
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
	if err := c.takeTag(tag); err != nil {
		return err
	}
	m := &topics.Message{
		Account: c.account.id, Device: c.device.id, Topic: t.Topic, ClientID: t.GetClientMessageId(), Type: t.PayloadType, Payload: t.Payload,
	}
	c.service.feed.Publish(c.ctx, m, func(id string, stamp int64, err error) {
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
	})
	return nil
}

func (c *client) checkPublish(t *qr.TPublish) error {
	if len(t.GetPayload()) > node.MaxPayload {
		return refuse(qr.ErrorCode_ENVELOPE_TOO_LARGE, "a payload holds at most 64 KiB")
	}
	if len(t.GetPayloadType()) > maxLabel || len(t.GetClientMessageId()) > maxLabel {
		return refuse(qr.ErrorCode_MALFORMED_ENVELOPE, "payload_type and client_message_id hold at most %d bytes", maxLabel)
	}
	topic, err := c.parseTopic(t.GetTopic())
	if err != nil {
		return err
	}
	if directory := c.service.feed.Directory; !topic.Writable(c.account.id, directory) {
		if c.sync(c.service); !topic.Writable(c.account.id, directory) {
			return refuse(qr.ErrorCode_TOPIC_UNAUTHORIZED, "the topic is another account's, or the other party has not accepted this one")
		}
	}
	if !c.hub.options.Unlimited && !c.spendAllowance() {
		return refuse(qr.ErrorCode_PUBLISH_RATE_LIMITED, "at most 10 a second and 600 an hour for a connection, and 50 and 6,000 for an account")
	}
	return nil
}

func (c *client) spendAllowance() bool {
	c.service.mu.Lock()
	defer c.service.mu.Unlock()
	now := time.Now()
	if !c.publishes.allows(connectionPublishes, now) || !c.account.publishes.allows(accountPublishes, now) {
		return false
	}
	c.publishes.add(connectionPublishes, now)
	c.account.publishes.add(accountPublishes, now)
	return true
}
