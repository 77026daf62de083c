// Command member is the node that runs in a browser's worker. It keeps its home in the worker's `fs`,
// and hands the worker's `serve` a function that calls the page's operations.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"syscall/js"

	"idrelay/node"
	"idrelay/node/internal/hint"
	"idrelay/node/internal/ops"
	"idrelay/node/internal/page"
)

const home = "/home"

var wording = hint.Wording{
	"Config.WebURL": "--web", "Config.Listen": "--listen", "Node.Status": "the Node tab", "Group.Invite": "“Invite”",
	"Node.LinkDevice": "“Link a device”", "Node.Recover": "“Recover”", "Node.Compact": "“Compact”",
}

func reword(text string) string { return hint.Plain(wording.Reword(text)) }

// The argument names the device, if its home is new.
func main() {
	config := node.Config{Home: home, NoListen: true, Logger: slog.New(slog.NewTextHandler(os.Stderr, nil))}
	if _, err := os.Stat(home); errors.Is(err, fs.ErrNotExist) {
		config.Name = os.Args[1]
	}
	n, err := node.Open(config)
	if err != nil {
		js.Global().Call("fail", reword(err.Error()))
		return
	}
	mux := page.Operations(n, page.Backend{Offer: offer})
	mux.Reword = reword
	js.Global().Call("serve", js.FuncOf(func(_ js.Value, args []js.Value) any {
		go call(mux, args[0])
		return nil
	}))
	select {}
}

// call runs a request: an op, its args as JSON, its input as a Blob, an AbortSignal, and the functions line and end.
func call(mux *ops.Mux, request js.Value) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	abort := js.FuncOf(func(js.Value, []js.Value) any {
		cancel()
		return nil
	})
	defer abort.Release()
	signal := request.Get("signal")
	signal.Set("onabort", abort)
	defer signal.Set("onabort", nil)

	input := &blobReader{ctx: ctx, blob: request.Get("input"), progress: request.Get("progress")}
	failure := ""
	if err := mux.Do(ctx, request.Get("op").String(), json.RawMessage(request.Get("args").String()), input, lines{request}); err != nil {
		failure = reword(err.Error())
	}
	request.Call("end", failure)
}

type lines struct{ request js.Value }

func (l lines) Write(line []byte) (int, error) {
	l.request.Call("line", string(line))
	return len(line), nil
}
