package api

import (
	"io"

	"idrelay/node"
	"idrelay/node/internal/ops"
)

// SendFileArgs are the arguments of SendFile.
type SendFileArgs struct {
	SendArgs
	Name string `json:"name,omitempty"`
}

// SendFile is the operation send/file.
var SendFile = declare(ops.One(ops.Spec{
	Name: "send/file", Console: true, Input: ops.RawInput,
	Doc: "Store the input as a file, and send a reference to it",
}, func(c *ops.Call, a SendFileArgs) (sent ops.SentFile, _ error) {
	message, err := a.messages(c.Group)
	if err == nil {
		// Input that is cut off is an error to the server, so half a file is never sent.
		sent.Receipt, sent.File, err = c.Group.PublishFile(c, message([]byte(a.Name)), c.Input)
	}
	return sent, err
}))

// FetchArgs are the arguments of Fetch.
type FetchArgs struct {
	// Blob is the file's hash, or its first digits.
	Blob string `json:"blob,omitempty"`
}

// A Fetched is a file that the node holds.
type Fetched struct {
	node.File
	// Name is a safe form of its sender's.
	Name string `json:"name"`
}

// Fetch is the operation fetch.
var Fetch = declare(ops.One(ops.Spec{
	Name: "fetch",
	Doc:  "Get a file from whoever has it, and keep it",
}, func(c *ops.Call, a FetchArgs) (f Fetched, err error) {
	if f.File, err = c.Group.Fetch(c, a.Blob, c.Progress); err == nil {
		f.Name, err = c.Group.FileName(f.Blob)
	}
	return f, err
}))

// FileArgs are the arguments of File.
type FileArgs struct {
	Blob node.ID `json:"blob"`
}

// File is the operation file.
var File = declare(ops.Raw(ops.Spec{
	Name: "file",
	Doc:  "Write a file that the node holds",
}, func(c *ops.Call, a FileArgs, w io.Writer) (node.File, error) { return c.Group.CopyFile(w, a.Blob) }))
