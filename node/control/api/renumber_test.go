//go:build !js

package api

import (
	"bytes"
	"encoding/binary"
	"testing"
	"time"

	"idrelay/node"
)

func rtpPacket(payloadType byte, n rtpNumbers) []byte {
	packet := binary.BigEndian.AppendUint16([]byte{0x80, payloadType}, n.seq)
	return append(binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(packet, n.timestamp), n.ssrc), "sound"...)
}

// A player is given packets after pauses, and expects them with certain numbers.
type player struct {
	*testing.T
	flows renumberer
	now   time.Time
}

func (p *player) gets(pauseMs int, in, want rtpNumbers) {
	p.Helper()
	p.now = p.now.Add(time.Duration(pauseMs) * time.Millisecond)
	if got := p.flows.renumber(node.MemberID{1}, rtpPacket(111, in), p.now); !bytes.Equal(got, rtpPacket(111, want)) {
		p.Fatalf("%v became %x, want %v", in, got, want)
	}
}

func TestARestartedSenderGoesOnWhereItStopped(t *testing.T) {
	for name, again := range map[string]rtpNumbers{
		"another source":         {7, 123, 2},
		"a much lower sequence":  {60000, 1960, 1},
		"a little lower":         {65530, 1960, 1},
		"a much higher sequence": {9000, 1960, 1},
		"another clock":          {40, 1 << 30, 1},
	} {
		t.Run(name, func(t *testing.T) {
			p := &player{t, renumberer{}, time.Unix(1, 0)}
			p.gets(0, rtpNumbers{65534, 1000, 1}, rtpNumbers{65534, 1000, 1})
			p.gets(250, rtpNumbers{65535, 13000, 1}, rtpNumbers{65535, 13000, 1})
			p.gets(2000, again, rtpNumbers{0, 13000 + 2*48000, 1})
			p.gets(20, rtpNumbers{again.seq + 2, again.timestamp + 1920, again.ssrc}, rtpNumbers{2, 110920, 1})
			p.gets(1, rtpNumbers{again.seq + 1, again.timestamp + 960, again.ssrc}, rtpNumbers{1, 109960, 1})
		})
	}
}

func TestAStreamThatNeverRestartsIsUnchanged(t *testing.T) {
	p := &player{t, renumberer{}, time.Unix(1, 0)}
	for _, step := range []struct {
		pauseMs int
		rtpNumbers
	}{{0, rtpNumbers{65535, 1<<32 - 1, 1}}, {20, rtpNumbers{1, 1919, 1}}, {1, rtpNumbers{0, 959, 1}}, {1, rtpNumbers{1, 1919, 1}}, {30_000, rtpNumbers{1501, 1441919, 1}}} {
		p.gets(step.pauseMs, step.rtpNumbers, step.rtpNumbers)
	}
	other := rtpNumbers{5, 5, 5}
	for from, packets := range map[node.MemberID][][]byte{
		{1}: {rtpPacket(96, other), rtpPacket(200, other), rtpPacket(200, rtpNumbers{}), []byte("not RTP at all"), {0x80}, {}},
		{2}: {rtpPacket(111, other)},
	} {
		for _, packet := range packets {
			if got := p.flows.renumber(from, packet, p.now); !bytes.Equal(got, packet) {
				t.Errorf("%x became %x", packet, got)
			}
		}
	}
}

func TestAStragglerOfTheFormerSourceIsDropped(t *testing.T) {
	p := &player{t, renumberer{}, time.Unix(1, 0)}
	p.gets(0, rtpNumbers{10, 0, 1}, rtpNumbers{10, 0, 1})
	p.gets(20, rtpNumbers{500, 9, 2}, rtpNumbers{11, 1, 1})
	if got := p.flows.renumber(node.MemberID{1}, rtpPacket(111, rtpNumbers{11, 960, 1}), p.now); got != nil {
		t.Fatalf("played %x", got)
	}
	p.gets(20, rtpNumbers{501, 969, 2}, rtpNumbers{12, 961, 1})
}
