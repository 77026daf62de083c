package relay

import (
	"errors"
	"time"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/relay/internal/fanout"
	"idrelay/relay/internal/feature"
	"idrelay/relay/internal/reach"
	"idrelay/relay/internal/wire"
)

const (
	heartbeat = 3 * time.Second
	// slowDigest is the longest that two neighbours go without comparing.
	slowDigest      = 30 * time.Second
	notesPerMessage = 16
	maxAsks         = 1024
)

// A control message goes over a link's first stream. An empty one is a heartbeat.
type control struct {
	Digest *chain.ID `cbor:"1,keyasint,omitempty"`
	// Echo asks for a digest in return.
	Echo  bool     `cbor:"2,keyasint,omitempty"`
	Notes [][]byte `cbor:"3,keyasint,omitempty"`
	// Asks names members whose reach notes the sender wants.
	Asks []chain.Key `cbor:"4,keyasint,omitempty"`
	// Verdict shows the receiver that it is no longer a member, and ends the link.
	Verdict []byte `cbor:"5,keyasint,omitempty"`
	// ClockMs goes with each digest.
	ClockMs int64 `cbor:"6,keyasint,omitempty"`
	// Extra goes with each digest too: how many copies of each envelope the sender wants, beyond one.
	Extra uint64 `cbor:"7,keyasint,omitempty"`
}

// queue marks something to be sent. Flags, not messages, wait for a slow peer, so the backlog is bounded.
func (l *link) queue(set func()) {
	l.mu.Lock()
	set()
	l.mu.Unlock()
	l.wakeWriter.Ring()
}

func (l *link) dismiss() { l.queue(func() { l.dismissed = true }) }

func (l *link) oweNote(author chain.Key, owed bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if owed {
		l.notesDue[author] = true
	} else {
		delete(l.notesDue, author)
	}
}

// sendNotes sends the notes that are owed, and asks for those of some members.
func (l *link) sendNotes(asks []chain.Key) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.asks = append(l.asks, asks...); len(l.notesDue)+len(l.asks) > 0 {
		l.wakeWriter.Ring()
	}
}

func (l *link) write() error {
	beat, lastDigest := time.NewTimer(0), time.Now()
	defer beat.Stop()
	for {
		beating := false
		select {
		case <-l.wakeWriter:
		case <-beat.C:
			beating = true
		case <-l.ctx.Done():
			return nil
		}
		message, dismissed := l.nextMessage(time.Since(lastDigest) >= slowDigest)
		if dismissed {
			return l.sendVerdict()
		}
		if message.Digest != nil {
			lastDigest = time.Now()
		} else if !beating && len(message.Notes)+len(message.Asks) == 0 {
			continue
		}
		if err := l.control.Send(message); err != nil {
			return err
		}
		beat.Reset(heartbeat)
	}
}

func (l *link) nextMessage(digestDue bool) (message control, dismissed bool) {
	view := l.g.log.View()
	l.mu.Lock()
	dismissed, digestDue = !view.State().May(l.peer, group.Carry) || l.dismissed, digestDue || l.digestDue
	message.Echo, message.Asks = l.echoWanted, l.asks[:min(len(l.asks), maxAsks)]
	var authors []chain.Key
	for author := range l.notesDue {
		delete(l.notesDue, author)
		if authors = append(authors, author); len(authors) == notesPerMessage {
			break
		}
	}
	l.digestDue, l.echoWanted, l.asks = false, false, l.asks[len(message.Asks):]
	if len(l.notesDue)+len(l.asks) > 0 {
		l.wakeWriter.Ring()
	}
	l.mu.Unlock()
	if digestDue {
		message.Digest, message.ClockMs = new(view.Digest()), l.g.host.config.Now().UnixMilli()
		if l.features.Has(feature.Trees) {
			message.Extra = uint64(l.g.topology.copiesWanted() - 1)
		}
	}
	message.Notes = l.g.topology.signedNotes(authors)
	return message, dismissed
}

func (l *link) sendVerdict() error {
	_, events := l.g.state().Verdict(l.peer)
	if err := l.control.Send(control{Verdict: chain.Append(nil, events...)}); err == nil {
		pause(l.ctx, time.Second) // ending the link would discard the message
	}
	return errNotServed
}

func (l *link) read() error {
	for {
		var message control
		if err := l.control.Receive(&message, wire.MaxFrame); err != nil {
			return err
		}
		if len(message.Verdict) > 0 {
			return errors.Join(errors.New("the peer no longer counts this node"), l.g.departure.takeVerdict(message.Verdict))
		}
		if !l.g.may(group.Carry, l.peer) {
			continue
		}
		if err := l.handle(message); err != nil {
			return err
		}
	}
}

func (l *link) handle(message control) error {
	g := l.g
	for _, signed := range message.Notes {
		note, err := reach.Parse(signed)
		if err == nil {
			err = g.notes.take(note, l)
		}
		if err != nil {
			return err
		}
	}
	if state := g.state(); len(message.Asks) > 0 || message.Echo {
		l.queue(func() {
			l.digestDue = l.digestDue || message.Echo
			for _, author := range message.Asks {
				if state.May(author, group.Carry) {
					l.notesDue[author] = true
				}
			}
		})
	}
	if message.Digest != nil {
		l.copies.Store(1 + uint32(min(message.Extra, fanout.MostCopies-1)))
		l.skew.Store(int64(time.UnixMilli(message.ClockMs).Sub(g.host.config.Now())))
		g.syncer.compare(l, *message.Digest)
	}
	return nil
}
