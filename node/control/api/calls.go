//go:build !js

package api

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
	"idrelay/node/internal/ops"
)

// rtpBuffer holds a burst, such as a key frame, while the packets before it are encrypted.
const rtpBuffer = 2 << 20

// CallJoinArgs are the arguments of CallJoin.
type CallJoinArgs struct {
	Name string `json:"name,omitempty"`
	// With names a person, in place of Name.
	With string `json:"with,omitempty"`
	// In is the UDP address at which to take this node's packets.
	In string `json:"in,omitempty"`
	// Out holds an address for each WHO, and under the empty name one for everyone else.
	Out map[string]string `json:"out,omitempty"`
	// Continuous renumbers RTP, so that a player goes on hearing a sender that has restarted.
	Continuous bool `json:"continuous,omitempty"`
}

// CallJoin is the operation call/join.
var CallJoin = declare(ops.Stream(ops.Spec{
	Name: "call/join",
	Doc:  "Stay in a call until the client leaves, taking and giving RTP on UDP ports",
}, joinCall))

// CallStatusArgs are the arguments of CallStatus.
type CallStatusArgs struct {
	Name string `json:"name,omitempty"`
	// With names a person, in place of Name.
	With string `json:"with,omitempty"`
}

// CallStatus is the operation call/status.
var CallStatus = declare(ops.One(ops.Spec{
	Name: "call/status",
	Doc:  "Say how the node hears each other participant",
}, func(c *ops.Call, a CallStatusArgs) (node.CallStatus, error) {
	name, err := address(c.Group, a.Name, a.With)
	if err != nil {
		return node.CallStatus{}, err
	}
	call, err := c.Group.Call(name)
	if err != nil {
		return node.CallStatus{}, err
	}
	return call.Status(), nil
}))

// CallList is the operation call/list.
var CallList = declare(ops.List(ops.Spec{
	Name: "call/list",
	Doc:  "List the calls that members are in",
}, func(c *ops.Call, _ None) (infos []ops.CallInfo, _ error) {
	calls := c.Group.Calls()
	for _, name := range slices.Sorted(maps.Keys(calls)) {
		infos = append(infos, ops.CallInfo{Name: name, Participants: calls[name], Private: isPrivate(c.Group, name)})
	}
	return infos, nil
}))

func isPrivate(g *node.Group, address string) bool {
	conversation, err := g.Conversation(address)
	return err == nil && conversation.Private
}

// An rtpOut sends each participant's packets to its own address. The zero ID stands for everyone else.
type rtpOut map[node.MemberID]net.Conn

func (out rtpOut) open(ctx context.Context, g *node.Group, addresses map[string]string) (err error) {
	for who, address := range addresses {
		devices := []node.Member{{}}
		if who != "" {
			if devices, err = g.MembersNamed(who); err != nil {
				return err
			}
		}
		for _, member := range devices {
			if out[member.ID] != nil {
				return fmt.Errorf("[CallJoinArgs.Out] names %q twice", member.Name)
			}
			conn, err := new(net.Dialer).DialContext(ctx, "udp", address)
			if err != nil {
				return fmt.Errorf("[CallJoinArgs.Out]: %w", err)
			}
			out[member.ID] = conn
		}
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

func joinCall(c *ops.Call, r CallJoinArgs, emit func(ops.JoinedCall) error) error {
	g, out := c.Group, rtpOut{}
	defer out.close()
	if err := out.open(c, g, r.Out); err != nil {
		return err
	}
	name, err := address(g, r.Name, r.With)
	if err != nil {
		return err
	}
	joined := ops.JoinedCall{Name: name}
	var in net.PacketConn
	if r.In != "" {
		if in, err = new(net.ListenConfig).ListenPacket(c, "udp", r.In); err != nil {
			return fmt.Errorf("cannot take packets at %s: %w; choose another [CallJoinArgs.In]", r.In, errors.Unwrap(err))
		}
		defer func() { _ = in.Close() }()
		_ = in.(*net.UDPConn).SetReadBuffer(rtpBuffer)
		joined.RTPIn = in.LocalAddr().String()
	}
	var usual node.Tracks
	if out[node.MemberID{}] != nil {
		usual = node.AllTracks
	}
	call, err := g.JoinCall(name, usual)
	if err != nil {
		return err
	}
	defer call.Leave()
	joined.Private = isPrivate(g, name)
	for member := range out {
		call.Want(member, node.AllTracks)
	}
	tasks, ctx := errgroup.WithContext(c)
	tasks.Go(func() error { return out.play(ctx, call, r.Continuous) })
	if in != nil {
		defer context.AfterFunc(ctx, func() { _ = in.Close() })()
		tasks.Go(func() error { return capture(in, call) })
	}
	err = errors.Join(emit(joined), tasks.Wait())
	if joined.Private && errors.Is(err, node.ErrLeft) {
		return fmt.Errorf("%w, since you are no longer in its channel or its group", node.ErrLeft)
	}
	return err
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
