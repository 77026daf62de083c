package edge

import "idrelay/node/edge/internal/topics"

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
		_ = s.feed.Subscribe(&topics.Subscription{}, false, func(int64) { close(held); <-released })
	}()
	<-held
	return func() { close(released) }
}
