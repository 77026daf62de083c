package relay

import (
	"io"
	"sync"
	"time"

	"idrelay/chain"
)

// reminderSpacing is well within the time for which a sender waits for the next request.
const reminderSpacing = 5 * time.Second

// A supply is the fetcher's end of a blob stream. A sender that does not pace gets no grants, and resets
// the stream once it has waited long for a request, though its answers may still be queued at a bridge.
// So while bytes come, it is reminded with requests for no blob.
type supply struct {
	*Stream
	paced bool
	asked time.Time
	// owed says of each request that is unanswered whether it is a reminder.
	owed []bool
}

func newSupply(stream *Stream, paced bool) *supply {
	s := &supply{Stream: stream, paced: paced}
	if s.receiveBulk(silence, paced); !paced {
		s.pipe = reminding{s.pipe, s}
	}
	return s
}

func (s *supply) request(r blobRequest) error {
	s.asked, s.owed = time.Now(), append(s.owed, r.Hash == chain.ID{} && r.Size == 0 && r.Piece == nil)
	return s.Send(r)
}

// answer reads the answer to the oldest request.
func (s *supply) answer(buf []byte, limit int) ([]byte, error) {
	for {
		reminder := s.owed[0]
		s.owed = s.owed[1:]
		if message, err := s.ReadMessage(buf, limit); !reminder || err != nil {
			return message, err
		}
	}
}

type reminding struct {
	io.ReadWriter
	supply *supply
}

func (r reminding) Read(p []byte) (int, error) {
	n, err := r.ReadWriter.Read(p)
	if err == nil && time.Since(r.supply.asked) >= reminderSpacing {
		_ = r.supply.request(blobRequest{}) // what the sender has written may still arrive
	}
	return n, err
}

// A crowd counts the transfers under way from each source. The zero value is ready.
type crowd struct {
	mu      sync.Mutex
	sources map[chain.Key]*transfers
}

type transfers struct{ active, begun int }

// enter begins a transfer, unless most are under way. leave ends it, and reports whether it had company.
func (c *crowd) enter(source chain.Key, most int) (leave func() (company bool), ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.sources == nil {
		c.sources = map[chain.Key]*transfers{}
	}
	if c.sources[source] == nil {
		c.sources[source] = new(transfers)
	}
	t := c.sources[source]
	if t.active >= most {
		return nil, false
	}
	t.active++
	t.begun++
	return func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		if t.active--; t.active == 0 {
			delete(c.sources, source)
		}
		return t.begun > 1
	}, true
}
