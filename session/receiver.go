package session

import (
	"crypto/ecdh"
	"encoding/binary"
	"fmt"
	"sync"

	"idrelay/chain"
	"idrelay/eventstore/bell"
)

// A Receiver authenticates one session's messages, over one stream after another.
type Receiver struct {
	session chain.ID
	header  Header
	parties Parties
	newKey  func() (*ecdh.PrivateKey, error)
	large   bool

	at       Position
	placed   bool
	incoming incoming

	consumed bell.Bell
	mu       sync.Mutex
	// held is the cost of the messages not consumed yet, and freed of those not given back yet.
	held, freed int
	draining    bool
}

// NewReceiver returns a receiver that begins at frame 0 or, if late, at the latest checkpoint.
func NewReceiver(session chain.ID, header Header, p Parties, late bool) *Receiver {
	return &Receiver{
		session: session, header: header, parties: p, placed: !late, consumed: bell.New(),
		newKey: func() (*ecdh.PrivateKey, error) { return ecdh.X25519().GenerateKey(nil) },
	}
}

// Consumed makes room for more, once a message has been dealt with.
func (r *Receiver) Consumed(m Message) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.held, r.freed = r.held-m.cost(), r.freed+m.cost()
	if r.freed >= credit/4 || r.held == 0 && r.draining {
		r.consumed.Ring()
	}
}

// Drain waits until all messages have been consumed, as they must be before
// the next stream. It reports false if done is closed first.
func (r *Receiver) Drain(done <-chan struct{}) bool {
	for {
		r.mu.Lock()
		draining := r.held > 0
		r.draining, r.freed = draining, 0
		r.mu.Unlock()
		if !draining {
			return true
		}
		select {
		case <-r.consumed:
		case <-done:
			return false
		}
	}
}

// hold charges a message against the credit, if there is any left.
func (r *Receiver) hold(m Message) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.held >= credit {
		return false
	}
	r.held += m.cost()
	return true
}

// Receive goes on from the last good record, and calls pass for each message
// and heard for heartbeats too. Neither may block. It returns nil at the session's end.
func (r *Receiver) Receive(stream Stream, heard func(), pass func(Message)) error {
	key, err := r.newKey()
	if err != nil {
		return err
	}
	g := Greeting{Session: r.session, Key: [32]byte(key.PublicKey().Bytes())}
	if r.large {
		g.Key[len(g.Key)-1] |= takesLarge
	}
	if r.placed {
		g.From = []Position{r.at}
	}
	mac, err := newAuthenticator(key, r.header.Key, r.header, g, r.parties)
	if err != nil {
		return fmt.Errorf("%w: its key is invalid", ErrGone)
	}
	if err := stream.WriteMessage(chain.Encode(g)); err != nil {
		return err
	}
	stop, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		r.giveCredit(stream, stop)
	}()
	err = r.read(stream, mac, heard, pass)
	close(stop)
	stream.Abort()
	<-stopped
	return err
}

func (r *Receiver) giveCredit(stream Stream, stop <-chan struct{}) {
	for buf := make([]byte, 4); ; {
		select {
		case <-r.consumed:
		case <-stop:
			return
		}
		r.mu.Lock()
		binary.BigEndian.PutUint32(buf, uint32(r.freed))
		r.freed = 0
		r.mu.Unlock()
		if stream.WriteMessage(buf) != nil {
			return
		}
	}
}

func (r *Receiver) read(stream Stream, mac *authenticator, heard func(), pass func(Message)) error {
	for {
		raw, err := stream.ReadMessage(nil, maxMessage)
		if err != nil {
			return err
		}
		if len(raw) == 0 && mac.count == 0 {
			return ErrGone
		}
		m, err := mac.open(raw)
		if err == nil {
			err = r.advance(m, mac.count == 1)
		}
		if err != nil {
			return err
		}
		heard()
		if m.cost() == 0 {
			continue
		}
		if !r.hold(m) {
			return fmt.Errorf("%w: it sent more than was asked for", ErrGone)
		}
		if pass(m); m.kind == typeEnd {
			return nil
		}
	}
}

// advance checks that a message goes on from where the last one ended.
func (r *Receiver) advance(m Message, first bool) error {
	at := m.at
	switch m.kind {
	case typeStart, typeState:
		if len(m.body) < len(Salt{}) || at.Index < r.at.Index || at.Segment < r.at.Segment || at.Index > maxIndex || at.Segment > maxIndex {
			return errTampered
		}
		// The checkpoint of an earlier segment may be settled, and would never check the state.
		if m.kind == typeState && at.Segment == r.at.Segment {
			return errTampered
		}
		r.incoming = incoming{}
	case typeRecords, typeEnd:
		if first || at != r.at || at.skip(m.body) != nil || r.incoming.got > 0 && m.cost() > 0 {
			return errTampered
		}
	case typePart:
		whole, err := r.incoming.add(m.body)
		if err != nil || !r.large || first || at != r.at {
			return errTampered
		}
		if whole {
			at.Index++
		}
	default:
		return errTampered
	}
	r.at, r.placed = at, true
	return nil
}
