package socket

import (
	"bytes"
	"io"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/gobwas/ws"
)

func masked(op ws.OpCode, final bool, payload string) []byte {
	return ws.MustCompileFrame(ws.MaskFrame(ws.NewFrame(op, final, []byte(payload))))
}

func closing(code ws.StatusCode, reason string) []byte {
	return masked(ws.OpClose, true, string(ws.NewCloseFrameBody(code, reason)))
}

// A recorded connection has all its input ready, and keeps what it is sent.
type recorded struct {
	net.Conn
	input  io.Reader
	output bytes.Buffer
}

func (r *recorded) Read(p []byte) (int, error)  { return r.input.Read(p) }
func (r *recorded) Write(p []byte) (int, error) { return r.output.Write(p) }

// play serves some input as the edge does, and returns the messages that were read and the frames that were sent.
func play(t *testing.T, input ...[]byte) (messages []string, answers []ws.Frame) {
	unused, _ := net.Pipe()
	conn := &recorded{Conn: unused, input: bytes.NewReader(slices.Concat(input...))}
	s := New(conn, nil)
	for {
		message, err := s.Read(1<<10, func() time.Time { return time.Time{} })
		if err != nil {
			break
		}
		messages = append(messages, string(message))
	}
	s.Close(ws.StatusPolicyViolation)
	if err := s.Finish(); err != nil {
		t.Fatal(err)
	}
	for conn.output.Len() > 0 {
		header, err := ws.ReadHeader(&conn.output)
		if err != nil {
			t.Fatal(err)
		}
		answers = append(answers, ws.Frame{Header: header, Payload: conn.output.Next(int(header.Length))})
	}
	return messages, answers
}

func expectClose(t *testing.T, name any, want ws.StatusCode, input ...[]byte) {
	t.Helper()
	messages, answers := play(t, input...)
	if got, _ := ws.ParseCloseFrameData(answers[0].Payload); len(messages) > 0 || len(answers) > 1 || got != want {
		t.Errorf("%v: read %q, and answered with %d frames and code %d; want only a close with %d", name, messages, len(answers), got, want)
	}
}

var firstHalf = masked(ws.OpBinary, false, "one ")

func TestAPingMayComeBetweenFragments(t *testing.T) {
	messages, answers := play(t, firstHalf, masked(ws.OpPing, true, "ping"), masked(ws.OpPong, true, ""), masked(ws.OpContinuation, true, "two"))
	if !slices.Equal(messages, []string{"one two"}) || answers[0].Header.OpCode != ws.OpPong || string(answers[0].Payload) != "ping" {
		t.Fatalf("read %q, and answered %v", messages, answers)
	}
}

func TestAnUnfinishedMessageIsNeverRead(t *testing.T) {
	ping := masked(ws.OpPing, true, "ping")
	expectClose(t, "a close", ws.StatusNormalClosure, firstHalf, closing(1000, ""), masked(ws.OpContinuation, true, "two"))
	expectClose(t, "a hang-up", ws.StatusPolicyViolation, firstHalf)
	expectClose(t, "half a ping", ws.StatusPolicyViolation, firstHalf, ping[:len(ping)-2])
	expectClose(t, "a ping's header", ws.StatusPolicyViolation, firstHalf, ping[:len(ping)-4])
}

func TestABrokenRuleClosesWith1002(t *testing.T) {
	reserved := masked(ws.OpBinary, true, "")
	reserved[0] |= 0x40
	for name, raw := range map[string][]byte{
		"no mask":             ws.MustCompileFrame(ws.NewBinaryFrame(nil)),
		"a reserved bit":      reserved,
		"a reserved opcode":   masked(3, true, ""),
		"a long ping":         masked(ws.OpPing, true, string(make([]byte, 126))),
		"a fragmented ping":   masked(ws.OpPing, false, ""),
		"a negative length":   {0x82, 0xff, 0x80, 0, 0, 0, 0, 0, 0, 0, 1, 2, 3, 4},
		"a close of one byte": masked(ws.OpClose, true, "x"),
	} {
		expectClose(t, name, ws.StatusProtocolError, raw)
		expectClose(t, name+" between fragments", ws.StatusProtocolError, firstHalf, raw)
	}
	expectClose(t, "nothing to continue", ws.StatusProtocolError, masked(ws.OpContinuation, true, ""))
	expectClose(t, "a message within another", ws.StatusProtocolError, firstHalf, masked(ws.OpBinary, true, ""))
}

func TestCloseCodes(t *testing.T) {
	for _, code := range []ws.StatusCode{1000, 1001, 1003, 1007, 1011, 1012, 1014, 3000, 4999} {
		expectClose(t, code, ws.StatusNormalClosure, closing(code, "à bientôt"))
	}
	for _, code := range []ws.StatusCode{0, 999, 1004, 1005, 1006, 1015, 1016, 2999, 5000, 65535} {
		expectClose(t, code, ws.StatusProtocolError, closing(code, ""))
	}
	expectClose(t, "no code", ws.StatusNormalClosure, masked(ws.OpClose, true, ""))
	expectClose(t, "a reason that is not UTF-8", ws.StatusInvalidFramePayloadData, closing(1000, "\xff"))
}
