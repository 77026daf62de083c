package web

import (
	"bufio"
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"idrelay/node/internal/browser"
)

var (
	everyPage = flag.Bool("pages", false, "run all the tests in a browser, and not the conversation alone")
	shots     = flag.String("shots", "", "save a screenshot of each audited page in `DIR`")
)

// binDir is where the program is built.
var binDir string

func TestMain(m *testing.M) {
	binDir = must(os.MkdirTemp("", "bin"))
	browser.Main(m)
	_ = os.RemoveAll(binDir)
}

func pageTest(t *testing.T) {
	if !*everyPage {
		t.Skip("needs -pages")
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for began := time.Now(); !holds(); <-time.After(50 * time.Millisecond) {
		if time.Since(began) > 2*time.Minute {
			t.Fatal("never true:", what)
		}
	}
}

var binary = sync.OnceValue(func() string {
	check(exec.Command("go", "build", "-o", binDir, "idrelay/cmd/idrelay").Run())
	return filepath.Join(binDir, "idrelay")
})

// A machine runs the real program.
type machine struct {
	t     *testing.T
	home  string
	flags []string
	kill  func()
}

func newMachine(t *testing.T, name string, flags ...string) *machine {
	m := &machine{t: t, home: must(os.MkdirTemp("", "m")), flags: append([]string{"run", "--name", name}, flags...)}
	t.Cleanup(func() { _ = os.RemoveAll(m.home) })
	m.start()
	return m
}

func (m *machine) command(args ...string) *exec.Cmd {
	return exec.Command(binary(), append([]string{"--home", m.home, "--json"}, args...)...)
}

// spawn returns a command's first line, and leaves it running.
func (m *machine) spawn(args ...string) (line object, kill func()) {
	cmd, log := m.command(args...), new(bytes.Buffer)
	cmd.Stderr = log
	lines := bufio.NewReader(must(cmd.StdoutPipe()))
	check(cmd.Start())
	kill = sync.OnceFunc(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	m.t.Cleanup(kill)
	if json.NewDecoder(lines).Decode(&line) != nil {
		kill()
		m.t.Fatalf("%v: %s", args, log)
	}
	return line, kill
}

func (m *machine) start() { _, m.kill = m.spawn(m.flags...) }

type object map[string]any

func (o object) text(key string) string { return fmt.Sprint(o[key]) }

func (m *machine) feed(input string, args ...string) (results []object) {
	m.t.Helper()
	cmd, failure := m.command(args...), new(bytes.Buffer)
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), failure
	output, err := cmd.Output()
	if err != nil {
		m.t.Fatalf("%v: %s", args, failure)
	}
	for line := range bytes.Lines(output) {
		results = append(results, nil)
		check(json.Unmarshal(line, &results[len(results)-1]))
	}
	return results
}

func (m *machine) do(args ...string) object {
	m.t.Helper()
	return append(m.feed("", args...), nil)[0]
}

func (m *machine) texts() (all []string) {
	for _, e := range m.feed("", "log") {
		all = append(all, e.text("text"))
	}
	return all
}

func (m *machine) receives(text string) {
	m.t.Helper()
	eventually(m.t, "has "+text, func() bool { return len(m.feed("", "log", "--grep", text)) > 0 })
}

// A bridge serves the page behind a network that can be cut.
type bridge struct {
	*machine
	*network
}

func newBridge(t *testing.T, name string, founder *machine, inviteFlags ...string) bridge {
	n := newNetwork(t)
	b := bridge{newMachine(t, name, "--listen", "127.0.0.1:0", "--web", "127.0.0.1:0", "--web-url", n.url, "--keep-files", "1GiB"), n}
	var kept struct{ Port int }
	check(json.Unmarshal(must(os.ReadFile(filepath.Join(b.home, "web-port.json"))), &kept))
	go n.carry(fmt.Sprint("127.0.0.1:", kept.Port))
	address := b.do("status")["addrs"].([]any)[0].(string)
	b.do("join", founder.do(append([]string{"invite", "--dial", address}, inviteFlags...)...).text("ticket"))
	eventually(t, "the founder knows the page", func() bool { // so that it is in the tickets
		return strings.Contains(founder.do("status").text("peers"), "web_url:"+n.url)
	})
	return b
}

// household is a laptop that nobody can dial, in an encrypted group with a bridge.
func household(t *testing.T) (*machine, bridge) {
	browser.Open(t) // which skips the test if there is none
	laptop := newMachine(t, "laptop", "--no-listen")
	laptop.do("group", "create", "home", "--encrypted")
	return laptop, newBridge(t, "bridge", laptop, "--bridge")
}

// A network is a TCP proxy.
type network struct {
	url      string
	listener net.Listener

	mu    sync.Mutex
	state condition
	conns []net.Conn
}

type condition int

const (
	up condition = iota
	down
	// swallowing passes nothing on, and tells neither end.
	swallowing
	// deaf passes on what the browser sends, and no answer.
	deaf
)

func newNetwork(t *testing.T) *network {
	n := &network{listener: must(net.Listen("tcp", "127.0.0.1:0"))}
	n.url = "http://" + n.listener.Addr().String() + "/"
	t.Cleanup(func() {
		_ = n.listener.Close()
		n.set(down)
	})
	return n
}

func (n *network) set(state condition) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.state = state; state == down {
		for _, conn := range n.conns {
			_ = conn.Close()
		}
	}
}

func (n *network) is(state condition) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.state == state
}

func (n *network) carry(target string) {
	for near, err := n.listener.Accept(); err == nil; near, err = n.listener.Accept() {
		far, err := net.Dial("tcp", target)
		if err != nil {
			_ = near.Close()
			continue
		}
		n.mu.Lock()
		n.conns = append(n.conns, near, far)
		n.mu.Unlock()
		pass := func(to, from net.Conn) {
			_, _ = io.Copy(writerFunc(func(p []byte) (int, error) {
				if n.is(down) {
					return 0, net.ErrClosed
				} else if n.is(swallowing) || n.is(deaf) && to == near {
					return len(p), nil
				}
				return to.Write(p)
			}), from)
			_, _ = to.Close(), from.Close()
		}
		go pass(near, far)
		go pass(far, near)
	}
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }
