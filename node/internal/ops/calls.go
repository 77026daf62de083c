package ops

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"idrelay/node"
)

// rtpBuffer holds a burst, such as a key frame, while the packets before it are encrypted.
const rtpBuffer = 2 << 20

// A CallInfo says who is in a call.
type CallInfo struct {
	Name         string          `json:"name"`
	Participants []node.MemberID `json:"participants"`
}

// A JoinedCall is the first result of joining a call.
type JoinedCall struct {
	Name  string `json:"name"`
	RTPIn string `json:"rtp_in"`
}

type callRequest struct {
	Name, In string
	// Out holds an address for each WHO, and under the empty name one for everyone else.
	Out        map[string]string
	Continuous bool
}

func (m *Mux) callOps() {
	inGroup(m, "call/join", joinCall)
	inGroup(m, "call/status", func(c *Call, g *node.Group, r callRequest) error {
		call, err := g.Call(r.Name)
		if err != nil {
			return err
		}
		return c.Emit(call.Status())
	})
	inGroup(m, "call/list", func(c *Call, g *node.Group, _ none) error {
		var infos []CallInfo
		calls := g.Calls()
		for _, name := range slices.Sorted(maps.Keys(calls)) {
			infos = append(infos, CallInfo{name, calls[name]})
		}
		return EmitAll(c, infos)
	})
}

// An rtpOut sends each participant's packets to its own address. The zero ID stands for everyone else.
type rtpOut map[node.MemberID]net.Conn

func (out rtpOut) open(ctx context.Context, g *node.Group, addresses map[string]string) (err error) {
	for who, address := range addresses {
		var member node.Member
		if who != "" {
			if member, err = g.Member(who); err != nil {
				return err
			}
		}
		if out[member.ID] != nil {
			return fmt.Errorf("--rtp-out names %q twice", member.Name)
		}
		conn, err := new(net.Dialer).DialContext(ctx, "udp", address)
		if err != nil {
			return fmt.Errorf("--rtp-out: %w", err)
		}
		out[member.ID] = conn
	}
	return nil
}

func (out rtpOut) close() {
	for _, conn := range out {
		_ = conn.Close()
	}
}

func (out rtpOut) play(ctx context.Context, call *node.Call, continuous bool) error {
	for flows := (renumberer{}); ; {
		p, err := call.Receive(ctx)
		if err != nil {
			return err
		}
		if continuous && len(p.Payload) > 0 {
			if p.Payload = flows.renumber(p.From, p.Payload, time.Now()); p.Payload == nil {
				continue
			}
		}
		conn := out[p.From]
		if conn == nil {
			conn = out[node.MemberID{}]
		}
		// An error is about an earlier packet, sent before the player was listening.
		if _, err := conn.Write(p.Payload); err != nil {
			_, _ = conn.Write(p.Payload)
		}
	}
}

func joinCall(c *Call, g *node.Group, r callRequest) error {
	c.ignoreInput()
	out := rtpOut{}
	defer out.close()
	if err := out.open(c, g, r.Out); err != nil {
		return err
	}
	joined := JoinedCall{Name: r.Name}
	var in net.PacketConn
	if r.In != "" {
		var err error
		if in, err = new(net.ListenConfig).ListenPacket(c, "udp", r.In); err != nil {
			return fmt.Errorf("cannot take packets at %s: %w; choose another --rtp-in", r.In, errors.Unwrap(err))
		}
		defer func() { _ = in.Close() }()
		_ = in.(*net.UDPConn).SetReadBuffer(rtpBuffer)
		joined.RTPIn = in.LocalAddr().String()
	}
	var usual node.Tracks
	if out[node.MemberID{}] != nil {
		usual = node.AllTracks
	}
	call, err := g.JoinCall(r.Name, usual)
	if err != nil {
		return err
	}
	defer call.Leave()
	for member := range out {
		call.Want(member, node.AllTracks)
	}
	tasks, ctx := errgroup.WithContext(c)
	tasks.Go(func() error { return out.play(ctx, call, r.Continuous) })
	if in != nil {
		defer context.AfterFunc(ctx, func() { _ = in.Close() })()
		tasks.Go(func() error { return capture(in, call) })
	}
	return errors.Join(c.Emit(joined), tasks.Wait())
}

func capture(in net.PacketConn, call *node.Call) error {
	for buf := make([]byte, node.MaxPacket+1); ; {
		n, _, err := in.ReadFrom(buf)
		if err != nil {
			return err
		}
		if err := call.Send(0, buf[:n]); err != nil && !errors.Is(err, node.ErrTooLarge) {
			return err
		}
	}
}
