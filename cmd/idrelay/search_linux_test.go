package main

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"idrelay/node/control"
)

// secrets are random, since the binary under test holds every literal of these tests.
type secrets []string

func (all *secrets) new(what string) string {
	*all = append(*all, strings.ReplaceAll(what, " ", "-")+"-"+strings.ToLower(rand.Text()[:16]))
	return (*all)[len(*all)-1]
}

// knowsNoneOf searches all that a running node holds, shows and has logged.
func (s *site) knowsNoneOf(hidden secrets) {
	s.t.Helper()
	search := func(place string, content []byte) {
		for _, secret := range hidden {
			if bytes.Contains(content, []byte(secret)) {
				s.t.Errorf("%s has %s in %s", s.name, secret, place)
			}
		}
	}
	for _, command := range []string{"status", "log --all", "channel list", "call list", "attest list"} {
		search(command, []byte(s.do(append(strings.Fields(command), "--group", "team")...)))
	}
	status := answerOf[control.Status](s, "status")
	search("its metrics", s.gets(http.MethodGet, status.MetricsURL, "idrelay_"))
	search("its console", s.gets(http.MethodPost, status.ConsoleURL+"v1/follow", `{"unread":`))
	search("its console", s.gets(http.MethodPost, status.ConsoleURL+"v1/timeline", `{"view":`))
	for _, log := range s.logs {
		search("its log", []byte(log.String()))
	}
	check(s.t, filepath.WalkDir(filepath.Join(s.dir, s.name), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			content, _ := os.ReadFile(path) // the node may have just deleted it
			search(path, append(content, path...))
		}
		return err
	}))
	s.eachOfMemory(func(stretch []byte) { search("its memory", stretch) })
}

// remembers shows that the search of memory finds what is there.
func (s *site) remembers(text string) {
	s.t.Helper()
	s.poll("its memory has "+text, func() (found bool) {
		s.do("log")
		s.eachOfMemory(func(stretch []byte) { found = found || bytes.Contains(stretch, []byte(text)) })
		return found
	})
}

// gets returns a page of the node's, or a stream of lines as far as the one that has some text.
func (s *site) gets(method, url, text string) (page []byte) {
	s.t.Helper()
	client := http.Client{Timeout: patience, Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext: func(_ context.Context, network, address string) (conn net.Conn, err error) {
			s.enter(func() { conn, err = net.Dial(network, address) })
			return conn, err
		},
	}}
	request, err := http.NewRequestWithContext(s.t.Context(), method, url, strings.NewReader(`{"group":"team"}`))
	check(s.t, err)
	response, err := client.Do(request)
	check(s.t, err)
	defer func() { _ = response.Body.Close() }()
	for lines := bufio.NewReader(response.Body); err == nil && (method == http.MethodGet || !bytes.Contains(page, []byte(text))); {
		var line []byte
		line, err = lines.ReadBytes('\n')
		page = append(page, line...)
	}
	if !bytes.Contains(page, []byte(text)) {
		s.t.Fatalf("%s gave %s: %v", url, page, err)
	}
	return page
}

// eachOfMemory visits all that the node's process can write to, in stretches that overlap. It is this test's child.
func (s *site) eachOfMemory(visit func([]byte)) {
	s.t.Helper()
	dir := fmt.Sprintf("/proc/%d/", s.node.cmd.Process.Pid)
	maps, err := os.ReadFile(dir + "maps")
	check(s.t, err)
	memory, err := os.Open(dir + "mem")
	check(s.t, err)
	defer func() { _ = memory.Close() }()
	const overlap = 256
	stretch := make([]byte, 1<<20)
	for line := range strings.Lines(string(maps)) {
		var from, to int64
		var access string
		if _, err := fmt.Sscanf(line, "%x-%x %s", &from, &to, &access); err != nil || access != "rw-p" { // shared ones are files of its home
			continue
		}
		for ; from < to; from += int64(len(stretch) - overlap) {
			n, _ := memory.ReadAt(stretch[:min(to-from, int64(len(stretch)))], from) // it may have been unmapped since
			visit(stretch[:n])
		}
	}
}
