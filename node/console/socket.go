package console

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"golang.org/x/sync/semaphore"

	"idrelay/node"
	"idrelay/node/internal/ops"
	"idrelay/node/internal/signedin"
)

const (
	maxPages = 64
	maxCalls = 256
	// maxRequest holds a message, even if JSON escapes every byte.
	maxRequest = 8 * node.MaxPayload
	// heartbeat lets a page tell a frozen node from a quiet one.
	heartbeat = time.Second
	// patientWrite is how long a page may leave an answer unread.
	patientWrite = time.Minute

	protocol                       = "idrelay-console"
	signedOut websocket.StatusCode = 4001
	crowded   websocket.StatusCode = 4002
)

// A request begins a call, or cancels the one with its ID.
type request struct {
	ID     uint64
	Op     string
	Args   json.RawMessage
	Input  string
	Cancel bool
}

// An answer is one line of a call's, or its end. With no ID it is a heartbeat.
type answer struct {
	ID    uint64          `json:"id,omitempty"`
	Line  json.RawMessage `json:"line,omitempty"`
	End   bool            `json:"end,omitempty"`
	Error string          `json:"error,omitempty"`
	// Browser tells the page which of those that are signed in it is.
	Browser string `json:"browser,omitempty"`
}

// sockets carry the pages' calls. A browser allows only six HTTP connections to a server, and does not count these.
type sockets struct {
	ops      *ops.Mux
	browsers signedin.Register
	room     *semaphore.Weighted
}

func newSockets(mux *ops.Mux, browsers signedin.Register) *sockets {
	return &sockets{mux, browsers, semaphore.NewWeighted(maxPages)}
}

// serve refuses by closing, since a page learns nothing from a failed handshake. The token is the second subprotocol, the only header that a page can set.
// The URL's secret does too, for as long as invited says, so a full disk that cannot remember a browser locks nobody out.
func (all *sockets) serve(w http.ResponseWriter, r *http.Request, invited func() bool) {
	conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: []string{protocol}})
	if err != nil {
		return // it has answered
	}
	defer func() { _ = conn.CloseNow() }()
	conn.SetReadLimit(maxRequest)
	_, token, _ := strings.Cut(r.Header.Get("Sec-WebSocket-Protocol"), ",")
	s := &socket{sockets: all, conn: conn, browser: signedin.IDOf(strings.TrimSpace(token)), invited: invited, calls: map[uint64]context.CancelFunc{}}
	switch {
	case !s.signedIn():
	case !all.room.TryAcquire(1):
		_ = conn.Close(crowded, fmt.Sprintf("The console is open in %d other tabs. Close one.", maxPages))
	default:
		defer all.room.Release(1)
		all.browsers.Touch(s.browser)
		s.run(r.Context())
	}
}

// A socket is one page's.
type socket struct {
	*sockets
	conn    *websocket.Conn
	browser string
	invited func() bool

	mu    sync.Mutex
	calls map[uint64]context.CancelFunc
}

// signedIn closes the socket if its browser is not.
func (s *socket) signedIn() bool {
	has := s.browsers.Has(s.browser) || s.invited()
	if !has {
		_ = s.conn.Close(signedOut, "")
	}
	return has
}

func (s *socket) run(ctx context.Context) {
	ctx, stop := context.WithCancel(ctx)
	var tasks sync.WaitGroup
	defer tasks.Wait()
	defer stop()
	tasks.Go(func() {
		defer stop()
		s.beat(ctx)
	})
	for {
		var r request
		if wsjson.Read(ctx, s.conn, &r) != nil || !s.signedIn() {
			return
		}
		if call, admitted := s.admit(ctx, r); admitted {
			tasks.Go(func() {
				s.end(ctx, r.ID, s.ops.Do(call, r.Op, r.Args, strings.NewReader(r.Input), lines{ctx, s, r.ID}))
			})
		} else if !r.Cancel {
			_ = s.send(ctx, answer{ID: r.ID, End: true, Error: "the page has asked for too much at once; try again"})
		}
	}
}

func (s *socket) beat(ctx context.Context) {
	for s.signedIn() && s.send(ctx, answer{Browser: s.browser}) == nil {
		select {
		case <-time.After(heartbeat):
		case <-s.ops.Node.Closed():
			return
		case <-ctx.Done():
			return
		}
	}
}

func (s *socket) admit(ctx context.Context, r request) (call context.Context, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	cancel, running := s.calls[r.ID]
	if running && r.Cancel {
		cancel()
	}
	if running || r.Cancel || len(s.calls) == maxCalls {
		return nil, false
	}
	call, s.calls[r.ID] = context.WithCancel(ctx)
	return call, true
}

// end does not report a stop of the node as a refusal: the page must not conclude that nothing was done.
func (s *socket) end(ctx context.Context, id uint64, err error) {
	s.mu.Lock()
	s.calls[id]()
	delete(s.calls, id)
	s.mu.Unlock()
	last := answer{ID: id, End: true}
	if errors.Is(err, node.ErrClosed) || ctx.Err() != nil {
		_ = s.conn.CloseNow()
		return
	} else if err != nil {
		last.Error = s.ops.Reword(err.Error())
	}
	_ = s.send(ctx, last) // a failure closes the socket
}

func (s *socket) send(ctx context.Context, a answer) error {
	ctx, cancel := context.WithTimeout(ctx, patientWrite)
	defer cancel()
	return wsjson.Write(ctx, s.conn, a)
}

// lines has the socket's context, not the call's: a write that is cancelled would close the socket.
type lines struct {
	ctx    context.Context
	socket *socket
	id     uint64
}

func (l lines) Write(line []byte) (int, error) {
	return len(line), l.socket.send(l.ctx, answer{ID: l.id, Line: line})
}
