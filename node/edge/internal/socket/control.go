package socket

import (
	"bytes"
	"errors"
	"io"
	"net"
	"unicode/utf8"

	"github.com/gobwas/ws"
)

// control answers a ping or a close, which may come between a message's fragments.
// It never returns io.EOF, which the reader would take for the end of that message.
func (s *Socket) control(header ws.Header, payload io.Reader) error {
	data := make([]byte, header.Length)
	if _, err := io.ReadFull(payload, data); errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	} else if err != nil {
		return err
	}
	switch header.OpCode {
	case ws.OpPing:
		s.enqueue(func(out *bytes.Buffer) { frame(out, ws.OpPong, data) })
	case ws.OpClose:
		s.Close(answerToClose(data))
		return net.ErrClosed
	}
	return nil
}

// answerToClose judges the body of a client's close frame, by RFC 6455, 5.5.1 and 7.4.
func answerToClose(body []byte) ws.StatusCode {
	switch code, reason := ws.ParseCloseFrameData(body); {
	case len(body) > 0 && !mayBeSent(code):
		return ws.StatusProtocolError
	case !utf8.ValidString(reason):
		return ws.StatusInvalidFramePayloadData
	}
	return ws.StatusNormalClosure
}

// mayBeSent follows IANA's registry. The library's own check lacks 1012 to 1014, and lets 5000 and up pass.
func mayBeSent(code ws.StatusCode) bool {
	return 1000 <= code && code <= 1003 || 1007 <= code && code <= 1014 || 3000 <= code && code <= 4999
}

func breaksProtocol(err error) bool {
	_, broken := errors.AsType[ws.ProtocolError](err)
	return broken || errors.Is(err, ws.ErrHeaderLengthMSB)
}
