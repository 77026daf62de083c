package main

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"idrelay/node"
	"idrelay/node/control"
)

// A site is a place where one node runs, with its user's commands and programs.
type site struct {
	t         *testing.T
	dir, name string
	// enter runs a function whose processes and sockets belong to the site's network.
	enter func(func())
	node  *process
	// logs holds what each run of the node has logged.
	logs []*transcript
}

func newSite(t *testing.T, name string) *site {
	return &site{t: t, dir: t.TempDir(), name: name, enter: func(f func()) { f() }}
}

func (s *site) start(options ...string) *site {
	s.t.Helper()
	var err error
	s.enter(func() { s.node, err = startNode(s.dir, s.name, append(options, "--verbose")...) })
	p := keep(s.t)(s.node, err)
	s.logs = append(s.logs, p.stderr)
	s.t.Cleanup(func() {
		if s.t.Failed() {
			s.t.Logf("%s logged:\n%s", s.name, p.stderr)
		}
	})
	return s
}

func (s *site) stop() { s.t.Helper(); check(s.t, s.node.stop(syscall.SIGTERM)) }

func (s *site) spawn(args ...string) (p *process, err error) {
	s.enter(func() { p, err = spawn(s.dir, append([]string{"--home", s.name, "--json"}, args...)...) })
	return p, err
}

// exits runs a command to its end.
func (s *site) exits(code int, args ...string) *process {
	s.t.Helper()
	p, err := s.spawn(args...)
	check(s.t, err)
	check(s.t, p.wait(code))
	return p
}

func (s *site) do(args ...string) string { s.t.Helper(); return s.exits(0, args...).stdout.String() }

// answerOf decodes the first line that a command prints.
func answerOf[T any](s *site, args ...string) (answer T) {
	s.t.Helper()
	check(s.t, json.NewDecoder(strings.NewReader(s.do(args...))).Decode(&answer))
	return answer
}

func (s *site) status() node.Status { s.t.Helper(); return answerOf[node.Status](s, "status") }

func (s *site) ticket(options ...string) string {
	s.t.Helper()
	return answerOf[struct{ Ticket string }](s, append([]string{"invite"}, options...)...).Ticket
}

func (s *site) founds(joiners ...*site) {
	s.t.Helper()
	s.do("group", "create", "team")
	for _, joiner := range joiners {
		joiner.do("join", s.ticket())
	}
}

// poll repeats a check until it holds.
func (s *site) poll(what string, holds func() bool) {
	s.t.Helper()
	for pace, began := time.Tick(100*time.Millisecond), time.Now(); !holds(); <-pace {
		if time.Since(began) > patience {
			s.t.Fatalf("%s: it never came true that %s", s.name, what)
		}
	}
}

func (s *site) reaches(other *site, path node.Path) {
	s.t.Helper()
	s.poll(fmt.Sprintf("%s is %s", other.name, path), func() bool {
		return slices.ContainsFunc(s.status().Peers, func(p node.Peer) bool { return p.Name == other.name && p.Path == path })
	})
}

// diagnosis returns one of doctor's checks, and sees that the exit code agrees with them all.
func (s *site) diagnosis(name string) (found node.Check) {
	s.t.Helper()
	p, err := s.spawn("doctor")
	check(s.t, err)
	<-p.exited
	code := 0
	for line := range strings.Lines(p.stdout.String()) {
		var c node.Check
		if check(s.t, json.Unmarshal([]byte(line), &c)); c.Name == name {
			found = c
		}
		if !c.OK {
			code = exitFailure
		}
	}
	check(s.t, p.wait(code))
	return found
}

func (s *site) diagnosed(name string, ok bool, words string) {
	s.t.Helper()
	if c := s.diagnosis(name); c.OK != ok || !strings.Contains(c.Detail, words) || !ok && c.Remedy == "" {
		s.t.Fatalf("%s: doctor says %+v, want %q", s.name, c, words)
	}
}

func (s *site) sees(p *process, output *transcript, words string) {
	s.t.Helper()
	check(s.t, p.await(output, func(text []byte) bool { return bytes.Contains(text, []byte(words)) }))
}

func (s *site) hears(text string) {
	s.t.Helper()
	s.poll("the log has "+text, func() bool { return strings.Contains(s.do("log"), text) })
}

func (s *site) tells(other *site) {
	s.t.Helper()
	text := rand.Text()
	s.do("send", text)
	other.hears(text)
}

func (s *site) streamsTo(other *site) {
	s.t.Helper()
	watcher := doomed(s.t)(other.spawn("live", "watch", "--once"))
	s.sees(watcher, watcher.stderr, "Watching")
	writer := doomed(s.t)(s.spawn("live", "send"))
	_, err := fmt.Fprintln(writer.stdin, "a frame")
	check(s.t, err)
	s.sees(watcher, watcher.stdout, `"text":"a frame"`)
	check(s.t, errors.Join(writer.stdin.Close(), writer.wait(0), watcher.wait(0)))
	s.sees(watcher, watcher.stdout, `"clean":true`)
}

func (s *site) sendsFileTo(other *site) {
	s.t.Helper()
	content := make([]byte, 1<<20) // far more than a circuit would carry
	rand.Read(content)
	check(s.t, os.WriteFile(filepath.Join(s.dir, "sent"), content, 0o600))
	sent := answerOf[struct{ ID, Blob string }](s, "send", "--file", "sent")
	other.hears(sent.ID)
	other.do("fetch", sent.Blob, "-o", "fetched")
	if got, err := os.ReadFile(filepath.Join(other.dir, "fetched")); !bytes.Equal(got, content) {
		s.t.Fatalf("%s fetched another file: %v", other.name, err)
	}
}

// A phone stands in for ffmpeg at both ends of `call join`.
type phone struct {
	*site
	command *process
	socket  net.PacketConn
	in      net.Addr
}

// joinCall takes the packets of one member, or of all if who is empty.
func (s *site) joinCall(who string) *phone { s.t.Helper(); return s.joinCallNamed("standup", who) }

func (s *site) joinCallNamed(name, who string) *phone {
	s.t.Helper()
	p := &phone{site: s}
	var err error
	s.enter(func() { p.socket, err = net.ListenPacket("udp", "127.0.0.1:0") })
	check(s.t, err)
	s.t.Cleanup(func() { _ = p.socket.Close() })
	out := strings.TrimPrefix(who+"="+p.socket.LocalAddr().String(), "=")
	p.command = keep(s.t)(s.spawn("call", "join", name, "--rtp-in", "127.0.0.1:0", "--rtp-out", out))
	s.sees(p.command, p.command.stdout, "\n")
	var joined control.JoinedCall
	check(s.t, json.Unmarshal([]byte(p.command.stdout.String()), &joined))
	p.in, err = net.ResolveUDPAddr("udp", joined.RTPIn)
	check(s.t, err)
	return p
}

func (p *phone) speaksTo(other *phone, size int) {
	p.t.Helper()
	packet := make([]byte, size)
	rand.Read(packet)
	p.says(other, packet)
}

// says repeats a packet until it comes out at the other end, since a call may lose any.
func (p *phone) says(other *phone, packet []byte) {
	p.t.Helper()
	heard := make([]byte, node.MaxPacket+1)
	p.poll(fmt.Sprintf("%s hears %d bytes", other.name, len(packet)), func() bool {
		_, err := p.socket.WriteTo(packet, p.in)
		check(p.t, errors.Join(err, other.socket.SetReadDeadline(time.Now().Add(100*time.Millisecond))))
		for {
			if n, _, err := other.socket.ReadFrom(heard); err != nil || bytes.Equal(heard[:n], packet) {
				return err == nil
			}
		}
	})
}

func (p *phone) callStatus() node.CallStatus {
	p.t.Helper()
	return answerOf[node.CallStatus](p.site, "call", "status", "standup")
}

func (p *phone) hangUp() { p.t.Helper(); check(p.t, p.command.stop(syscall.SIGINT)) }

// The sizes of a frame of Opus, which fits a datagram, and of ffmpeg's largest packet, which does not.
const audioPacket, videoPacket = 172, 1472

func (s *site) calls(other *site, path string) {
	s.t.Helper()
	near, far := s.joinCall(""), other.joinCall("")
	for _, size := range []int{audioPacket, videoPacket} {
		near.speaksTo(far, size)
		far.speaksTo(near, size)
	}
	for _, p := range []*phone{near, far} {
		p.poll("the call's path is "+path, func() bool {
			legs := p.callStatus().Legs
			return len(legs) == 1 && string(legs[0].Path) == path
		})
	}
	near.hangUp()
	far.hangUp()
}

// sharesAllWith tries each kind of traffic that a group has.
func (s *site) sharesAllWith(other *site, callPath string) {
	s.t.Helper()
	s.tells(other)
	other.tells(s)
	s.streamsTo(other)
	s.sendsFileTo(other)
	s.calls(other, callPath)
}
