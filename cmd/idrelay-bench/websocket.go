package main

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"slices"

	"github.com/gobwas/ws"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/encoding/protowire"
)

// A socket is a light client of either hub, so that the figures are the hubs' own.
type socket struct {
	conn    net.Conn
	reader  *bufio.Reader
	message []byte
}

func serveHTTP(s *stage, handler http.Handler) (url string) {
	listener, server := must(net.Listen("tcp", anyPort)), &http.Server{Handler: handler}
	s.close(server)
	s.spawn(func() { check(server.Serve(listener)) })
	return "ws://" + listener.Addr().String()
}

func dialSocket(s *stage, url, protocol string) *socket {
	conn, _, _, err := ws.Dialer{Protocols: []string{protocol}}.Dial(s.ctx, url)
	check(err)
	s.close(conn)
	return &socket{conn: conn, reader: bufio.NewReaderSize(conn, 16<<10)}
}

func (c *socket) write(message []byte) {
	must(c.conn.Write(must(ws.CompileFrame(ws.MaskFrameInPlace(ws.NewBinaryFrame(message))))))
}

// read returns a message that is valid until the next.
func (c *socket) read() []byte {
	for c.message = c.message[:0]; ; {
		header, had := must(ws.ReadHeader(c.reader)), len(c.message)
		if header.OpCode == ws.OpClose {
			check(net.ErrClosed)
		}
		c.message = slices.Grow(c.message, int(header.Length))[:had+int(header.Length)]
		if must(io.ReadFull(c.reader, c.message[had:])); header.Fin {
			return c.message
		}
	}
}

// connectAll makes count connections, a few at a time.
func connectAll(s *stage, count int, connect func()) {
	var group errgroup.Group
	group.SetLimit(16)
	for range count {
		group.Go(func() error {
			s.guard(connect)
			return s.ctx.Err()
		})
	}
	check(group.Wait())
}

func appendField(message []byte, number protowire.Number, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(message, number, protowire.BytesType), value)
}

// request encodes what both hubs take: a tag in field 1, and a body whose fields from 1 on are these.
func request(tag uint64, kind protowire.Number, fields ...[]byte) []byte {
	var body []byte
	for i, value := range fields {
		body = appendField(body, protowire.Number(i+1), value)
	}
	return appendField(protowire.AppendVarint(protowire.AppendTag(nil, 1, protowire.VarintType), tag), kind, body)
}

// field follows a path of field numbers into a protobuf message, and returns nil if it leads nowhere.
func field(message []byte, path ...protowire.Number) []byte {
	for len(path) > 0 {
		number, kind, n := protowire.ConsumeTag(message)
		if n < 0 {
			return nil
		}
		if message = message[n:]; number == path[0] && kind == protowire.BytesType {
			message, _ = protowire.ConsumeBytes(message)
			path = path[1:]
		} else {
			message = message[max(protowire.ConsumeFieldValue(number, kind, message), 0):]
		}
	}
	return message
}
