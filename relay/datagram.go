package relay

import (
	"encoding/binary"
	"sync"

	"idrelay/relay/internal/p2p"
)

// A datagram begins with a lane: 4 bytes, chosen by its receiver, that say which stream it goes beside.
const laneSize = 4

type laneKey struct {
	conn p2p.Datagrams
	lane uint32
}

// lanes sorts out the datagrams of all a host's connections.
type lanes struct {
	mu      sync.RWMutex
	last    uint32
	takers  map[laneKey]func([]byte)
	reading map[p2p.Datagrams]bool
}

// ReceiveDatagrams hands take the datagrams that the stream's peer sends to the
// lane returned, until the stream is closed. take must not block. The lane is 0
// if the stream crosses a bridge or TCP, which carry none.
func (g *Group) ReceiveDatagrams(s *Stream, take func(packet []byte)) (lane uint32) {
	conn, l := p2p.DatagramsOf(s.conn), &g.host.lanes
	if conn == nil || len(s.Via) > 0 {
		return 0
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.last = max(l.last+1, 1)
	key := laneKey{conn, l.last}
	if l.takers[key] = take; !l.reading[conn] {
		l.reading[conn] = g.host.spawn(func() { g.host.readDatagrams(conn) })
	}
	s.cleanup = append(s.cleanup, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.takers, key)
	})
	return key.lane
}

func (h *Host) readDatagrams(conn p2p.Datagrams) {
	l := &h.lanes
	for {
		datagram, err := conn.ReceiveDatagram(h.ctx)
		if err != nil {
			break
		}
		if len(datagram) < laneSize {
			continue
		}
		l.mu.RLock()
		take := l.takers[laneKey{conn, binary.BigEndian.Uint32(datagram)}]
		l.mu.RUnlock()
		if take != nil {
			take(datagram[laneSize:])
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.reading, conn)
}

// DatagramSender returns a function, for one goroutine, that sends a packet to a
// lane of the stream's peer. It reports false for one that must take the stream instead.
func (s *Stream) DatagramSender(lane uint32) func(packet []byte) (sent bool) {
	conn := p2p.DatagramsOf(s.conn)
	if conn == nil || lane == 0 || len(s.Via) > 0 {
		return func([]byte) bool { return false }
	}
	buf := binary.BigEndian.AppendUint32(nil, lane)
	return func(packet []byte) bool {
		buf = append(buf[:laneSize], packet...)
		return s.permitted() && conn.SendDatagram(buf) == nil
	}
}
