package edge

import (
	"idrelay/node/edge/internal/topics"
	"idrelay/node/internal/accounts"
)

// What tests need that apps must not have.

const (
	MaxStrangers     = maxStrangers
	StrangersPerHost = strangersPerHost
)

// HoldAnswers keeps publishes in flight until release is called.
func (h *Hub) HoldAnswers() (release func()) {
	s, _ := h.attach()
	held, released := make(chan struct{}), make(chan struct{})
	go func() {
		_ = s.feed.Subscribe(&topics.Subscription{}, topics.Replayed, func(int64) { close(held); <-released })
	}()
	<-held
	return func() { close(released) }
}

// Attested returns what an approver signs for a device with a sealing key.
func Attested(id string, identity, sealing []byte, signedAtMs int64) []byte {
	return attestedV2(accounts.NewDevice{ID: id, PublicKey: identity, Sealing: &accounts.Sealing{Key: sealing}}, signedAtMs)
}
