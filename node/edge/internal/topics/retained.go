package topics

import (
	"context"

	"github.com/gobwas/ws"
)

// maxHeld is how much may come for a subscription while its retained values are still being sent.
const maxHeld = 4 << 20

// A backlog is the values that a new subscription has yet to get, and the live messages that wait behind them.
type backlog struct {
	values []*head
	held   [][]byte
	size   int
}

func (s *Subscription) hold(bodies [][]byte) {
	for _, body := range bodies {
		s.backlog.size += len(body)
	}
	if s.backlog.size > maxHeld {
		s.Socket.Close(ws.StatusPolicyViolation)
		return
	}
	s.backlog.held = append(s.backlog.held, bodies...)
}

// SendRetained sends the values that a subscription began with, at the client's pace, and then what has come meanwhile.
func (f *Feed) SendRetained(ctx context.Context, s *Subscription) (err error) {
	for more := s.backlog != nil; more && err == nil && s.Socket.Await(ctx); {
		more, err = f.sendRetainedPage(s)
	}
	return err
}

func (f *Feed) sendRetainedPage(s *Subscription) (more bool, _ error) {
	f.stamping.Lock()
	defer f.stamping.Unlock()
	b := s.backlog
	for size := 0; len(b.values) > 0 && size < replayBytes; b.values = b.values[1:] {
		h := b.values[0]
		if f.slots.get(h.Edition.Slot) != h || !f.counts(h) { // whatever has replaced it is held
			continue
		}
		p, err := f.valueLocked(h)
		if err != nil {
			return false, err
		} else if p != nil {
			d := p.Message.delivery(h.Stamp)
			d.Retained, size = true, size+p.size()
			s.send([][]byte{encode(d)})
		}
	}
	if len(b.values) == 0 {
		s.backlog = nil
		s.send(b.held)
	}
	return s.backlog != nil, nil
}
