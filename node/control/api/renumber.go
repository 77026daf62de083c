//go:build !js

package api

import (
	"encoding/binary"
	"slices"
	"time"

	"idrelay/node"
)

const (
	rtpHeader = 12
	// A sequence that jumps further than this has begun again (RFC 3550, A.1).
	maxDropout, maxMisorder = 3000, 100
	// stragglerTime is how late a packet can be that was only overtaken.
	stragglerTime = 500 * time.Millisecond
	// fastestClock is in ticks a second, and clockSlack is how far an encoder may run ahead.
	fastestClock = 192_000
	clockSlack   = 10 * time.Second
	maxRTPFlows  = 1024
)

// A renumberer makes each sender's RTP look like one stream, however often its encoder
// is restarted. A player would drop the new packets as late, or as a stranger's.
type renumberer map[rtpFlowID]*rtpFlow

type rtpFlowID struct {
	from        node.MemberID
	payloadType byte
}

type rtpNumbers struct {
	seq             uint16
	timestamp, ssrc uint32
}

type rtpFlow struct {
	// in and out are the furthest packet's numbers, as it came and as it left.
	in, out rtpNumbers
	heard   time.Time
	// former is the source before the latest restart.
	former    uint32
	restarted time.Time
	// The timestamps have advanced by ticks in took, which gives their clock's rate.
	ticks int64
	took  time.Duration
}

// renumber returns the packet to play, or nil for none. What is not RTP stays as it is.
func (r renumberer) renumber(from node.MemberID, packet []byte, now time.Time) []byte {
	if len(packet) < rtpHeader || packet[0]>>6 != 2 || 192 <= packet[1] && packet[1] <= 223 { // those are RTCP's types
		return packet
	}
	id := rtpFlowID{from, packet[1] & 0x7f}
	in := rtpNumbers{binary.BigEndian.Uint16(packet[2:]), binary.BigEndian.Uint32(packet[4:]), binary.BigEndian.Uint32(packet[8:])}
	if r[id] == nil {
		if len(r) < maxRTPFlows {
			r[id] = &rtpFlow{in: in, out: in, heard: now}
		}
		return packet
	}
	out, ok := r[id].next(in, now)
	if !ok {
		return nil
	}
	packet = slices.Clone(packet)
	binary.BigEndian.PutUint16(packet[2:], out.seq)
	binary.BigEndian.PutUint32(packet[4:], out.timestamp)
	binary.BigEndian.PutUint32(packet[8:], out.ssrc)
	return packet
}

func (f *rtpFlow) next(in rtpNumbers, now time.Time) (out rtpNumbers, ok bool) {
	pause := now.Sub(f.heard)
	steps, ticks := int16(in.seq-f.in.seq), int64(int32(in.timestamp-f.in.timestamp))
	switch {
	case in.ssrc != f.in.ssrc && in.ssrc == f.former && now.Sub(f.restarted) < stragglerTime:
		return out, false
	case in.ssrc != f.in.ssrc || !followsOn(steps, ticks, pause):
		steps, ticks = 1, f.ticksIn(pause)
		f.former, f.restarted = f.in.ssrc, now
	case steps > 0:
		f.ticks, f.took = f.ticks+ticks, f.took+pause
	}
	out = rtpNumbers{f.out.seq + uint16(steps), f.out.timestamp + uint32(ticks), f.out.ssrc}
	if steps > 0 {
		f.in, f.out, f.heard = in, out, now
	}
	return out, true
}

// followsOn reports whether loss or reordering can explain a packet's distance from the furthest one.
func followsOn(steps int16, ticks int64, pause time.Duration) bool {
	if steps <= 0 && (steps < -maxMisorder || pause > stragglerTime) || steps > maxDropout {
		return false
	}
	return float64(max(ticks, -ticks)) <= (pause+clockSlack).Seconds()*fastestClock
}

// ticksIn returns how far the stream's clock moves in a pause, so that a jitter buffer keeps its delay.
func (f *rtpFlow) ticksIn(pause time.Duration) int64 {
	rate := min(float64(f.ticks)/max(f.took, time.Millisecond).Seconds(), fastestClock)
	return int64(min(max(rate*pause.Seconds(), 1), 1<<30))
}
