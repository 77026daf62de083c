package docs

import (
	"bufio"
	"context"
	"errors"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"idrelay/node"
	"idrelay/node/control"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// examples returns a page's fenced blocks in one language.
func examples(t *testing.T, page, language string) (blocks []string) {
	for _, block := range fenced.FindAllString(read(t, page), -1) {
		if text, ok := strings.CutPrefix(block, "```"+language+"\n"); ok {
			blocks = append(blocks, strings.TrimSuffix(text, "```"))
		}
	}
	if len(blocks) == 0 {
		t.Fatalf("%s has no example in %s", page, language)
	}
	return blocks
}

func needs(t *testing.T, program string) {
	if _, err := exec.LookPath(program); err != nil {
		t.Skip(err)
	}
}

// serve starts a node, with its socket.
func serve(t *testing.T, name string) *node.Node {
	home := must(os.MkdirTemp("", "home")) // a test's own directory may be too long for a socket
	n := must(node.Open(node.Config{Home: home, Name: name, Listen: []string{"127.0.0.1:0"}}))
	ready, ended := make(chan struct{}), make(chan error, 1)
	go func() { ended <- control.NewServer(n).Serve(t.Context(), func() { close(ready) }) }()
	select {
	case <-ready:
	case err := <-ended:
		t.Fatal(err)
	}
	t.Cleanup(func() { must(0, errors.Join(<-ended, n.Close(), os.RemoveAll(home))) })
	return n
}

// The comments in the examples are what they print, with … for any text.
func TestTheCurlExamplesPrintWhatThePageSays(t *testing.T) {
	needs(t, "curl")
	script, want := strings.Join(examples(t, "docs/api.md", "sh"), ""), ""
	for line := range strings.Lines(script) {
		if output, ok := strings.CutPrefix(line, "# "); ok {
			want += strings.ReplaceAll(regexp.QuoteMeta(output), "…", ".*")
		}
	}
	var complaints strings.Builder
	shell := exec.CommandContext(t.Context(), "sh", "-ec", script)
	shell.Dir, shell.Stderr = t.TempDir(), &complaints
	shell.Env = append(os.Environ(), "IDRELAY_HOME="+serve(t, "laptop").Home(), "no_proxy=*")
	if output, err := shell.Output(); err != nil || !regexp.MustCompile("^"+want+"$").Match(output) {
		t.Fatalf("%v\n%s\nprinted:\n%s\nwant:\n%s", err, &complaints, output, want)
	}
}

func TestThePythonBotAnswers(t *testing.T) {
	needs(t, "python3")
	source := examples(t, "docs/api.md", "python")[0]
	if lines := strings.Count(source, "\n"); lines > 30 {
		t.Errorf("the bot has %d lines", lines)
	}
	ctx, host := t.Context(), serve(t, "bot")
	ticket := must(must(host.CreateEncrypted(ctx, "home")).Invite(ctx, node.InviteOptions{})).Ticket
	group := must(serve(t, "laptop").Join(ctx, ticket, nil))

	bot := exec.CommandContext(ctx, "python3", "-I", "-S", "-c", source, host.Home())
	bot.Stderr = t.Output()
	output := bufio.NewReader(must(bot.StdoutPipe()))
	must(0, bot.Start())
	if line, err := output.ReadString('\n'); line != "listening as bot\n" {
		t.Fatalf("it printed %q: %v, %v", line, err, bot.Wait())
	}
	running, ended := context.WithCancel(ctx)
	go func() { _ = bot.Wait(); ended() }()
	defer func() { _ = bot.Process.Kill(); <-running.Done() }()

	for _, channel := range []string{"general", "thé & café"} {
		after := group.Cursor()
		for _, text := range []string{"hello", "\xff", "ping"} {
			must(group.Publish(ctx, node.Message{Channel: channel, Payload: []byte(text)}))
		}
		for entry, err := range group.Read(running, node.Query{After: after, From: host.ID(), Follow: true}) {
			if err != nil || entry.Channel != channel || string(entry.Payload) != "pong, laptop" {
				t.Fatalf("on %q it said %q on %q: %v", channel, entry.Payload, entry.Channel, err)
			}
			break
		}
	}
}
