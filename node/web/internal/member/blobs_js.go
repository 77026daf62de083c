package main

import (
	"bytes"
	"context"
	"errors"
	"io"
	"syscall/js"

	"idrelay/node/internal/page"
)

const pieceSize = 1 << 20

var (
	uint8Array = js.Global().Get("Uint8Array")

	errUnreadable = errors.New("the browser cannot read the file; it may have been moved or changed")
)

// A blobReader reads a Blob a piece at a time, and tells progress how far it has come.
type blobReader struct {
	ctx            context.Context
	blob, progress js.Value
	offset         float64
	piece          bytes.Reader
}

func (r *blobReader) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	} else if r.piece.Len() > 0 {
		return r.piece.Read(p)
	} else if r.offset >= r.blob.Get("size").Float() {
		return 0, io.EOF
	}
	r.progress.Invoke(r.offset)
	buffer := await(r.blob.Call("slice", r.offset, r.offset+pieceSize).Call("arrayBuffer"))
	if !buffer.InstanceOf(js.Global().Get("ArrayBuffer")) {
		return 0, errUnreadable
	}
	piece := make([]byte, buffer.Get("byteLength").Int())
	js.CopyBytesToGo(piece, uint8Array.New(buffer))
	r.piece.Reset(piece)
	r.offset += pieceSize
	return r.piece.Read(p)
}

// await returns a promise's value, or the reason for its failure.
func await(promise js.Value) js.Value {
	settled := make(chan js.Value, 1)
	settle := js.FuncOf(func(_ js.Value, args []js.Value) any {
		settled <- args[0]
		return nil
	})
	defer settle.Release()
	promise.Call("then", settle, settle)
	return <-settled
}

// A blobWriter makes a Blob of each piece, so that the browser can move them out of memory.
type blobWriter struct{ parts js.Value }

func (w blobWriter) Write(p []byte) (int, error) {
	piece := uint8Array.New(len(p))
	js.CopyBytesToJS(piece, p)
	w.parts.Call("push", js.Global().Get("Blob").New([]any{piece}))
	return len(p), nil
}

func offer(d page.Download) (string, error) {
	w := blobWriter{js.Global().Get("Array").New()}
	if _, err := d.Group.CopyFile(w, d.File.Blob); err != nil {
		return "", err
	}
	return js.Global().Call("linkTo", w.parts).String(), nil
}
