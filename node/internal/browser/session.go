package browser

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
)

var errLost = errors.New("lost the browser")

type object = map[string]any

// A result has the fields that are read from any command's answer.
type result struct {
	Context, UserContext string
	Data                 []byte
	Result               object
	ExceptionDetails     *struct{ Text string }
}

type message struct {
	ID                     int64
	Method, Error, Message string
	Result                 result
	Params                 struct {
		Context, Type, Text, Filepath string
		Params                        struct{ SessionID string }
		Source                        struct{ Context string }
	}
}

// A topic is one kind of event, about one tab or file.
type topic struct{ kind, about string }

// A session is the connection to a browser.
type session struct {
	conn    *websocket.Conn
	lastID  atomic.Int64
	waiting sync.Map      // of each command's ID, to the channel for its answer
	ended   chan struct{} // closed once err is set
	err     error
	front   string // the active tab

	mu     sync.Mutex
	events map[topic][]string
}

func connect(url string, capabilities object) (*session, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	conn, _, err := websocket.Dial(ctx, url, nil) //nolint:bodyclose // Dial closes it
	if err != nil {
		return nil, err
	}
	conn.SetReadLimit(-1)
	s := &session{conn: conn, ended: make(chan struct{}), events: map[topic][]string{}}
	go s.read()
	_, err = s.call("session.new", object{"capabilities": object{"alwaysMatch": capabilities}})
	if err == nil {
		_, err = s.call("session.subscribe", object{"events": []string{"log.entryAdded", "browsingContext.userPromptOpened", "browsingContext.downloadEnd"}})
	}
	if err == nil && Name() == "chromium" {
		_, err = s.call("session.subscribe", object{"events": []string{"goog:cdp.Target.attachedToTarget"}})
	}
	if err == nil {
		_, err = s.call("script.addPreloadScript", object{"functionDeclaration": preload})
	}
	return s, err
}

func (s *session) close() {
	_ = s.conn.CloseNow()
	<-s.ended
}

func (s *session) call(method string, params object) (result, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	id, answer := s.lastID.Add(1), make(chan message, 1)
	s.waiting.Store(id, answer)
	defer s.waiting.Delete(id)
	if err := wsjson.Write(ctx, s.conn, object{"id": id, "method": method, "params": params}); err != nil {
		return result{}, fmt.Errorf("%s: %w: %w", method, errLost, err)
	}
	select {
	case m := <-answer:
		if m.Error != "" {
			return result{}, fmt.Errorf("%s: %s: %s", method, m.Error, m.Message)
		}
		return m.Result, nil
	case <-s.ended:
		return result{}, fmt.Errorf("%s: %w: %w", method, errLost, s.err)
	case <-ctx.Done():
		return result{}, fmt.Errorf("%s: no answer in %v", method, patience)
	}
}

func (s *session) read() {
	defer close(s.ended)
	for {
		var m message
		if s.err = wsjson.Read(context.Background(), s.conn, &m); s.err != nil {
			return
		}
		if answer, ok := s.waiting.LoadAndDelete(m.ID); ok {
			answer.(chan message) <- m
		}
		switch p := m.Params; m.Method {
		case "log.entryAdded":
			if fault, ok := strings.CutPrefix(p.Text, "fault: "); ok {
				s.record(topic{"fault", p.Source.Context}, fault)
			}
		case "goog:cdp.Target.attachedToTarget":
			s.record(topic{kind: "target"}, p.Params.SessionID)
		case "browsingContext.userPromptOpened":
			s.record(topic{"prompt", p.Context}, p.Type)
		case "browsingContext.downloadEnd":
			s.record(topic{"download", p.Filepath}, p.Filepath)
		}
	}
}

func (s *session) record(t topic, event string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.events[t] = append(s.events[t], event)
}

// take returns a topic's events and forgets them.
func (s *session) take(t topic) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer delete(s.events, t)
	return s.events[t]
}

// poll reports whether a condition came true in time. The clock is here, as a page's timers slow down in the background and end with the page.
func poll(condition func() bool) bool {
	deadline := time.Now().Add(*persistence)
	for pause := time.Millisecond; !condition(); pause = min(2*pause, 30*time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
		<-time.After(pause)
	}
	return true
}

// js writes a string as a script's literal, which %q does not for every character.
func js(s string) string {
	literal, _ := json.Marshal(s)
	return string(literal)
}
