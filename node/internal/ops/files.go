package ops

import "idrelay/node"

// A SentFile is the result of sending a file.
type SentFile struct {
	node.Receipt
	node.File
}

type fileRequest struct {
	sendRequest
	Name string
}

func (m *Mux) fileOps() {
	// Input that is cut off is an error to the server, so half a file is never sent.
	inGroup(m, "send/file", func(c *Call, g *node.Group, r fileRequest) error {
		message, err := r.message([]byte(r.Name))
		if err != nil {
			return err
		}
		receipt, file, err := g.PublishFile(c, message, c.Input)
		return answer(c, SentFile{receipt, file}, err)
	})
	inGroup(m, "fetch", func(c *Call, g *node.Group, r struct{ Blob string }) error {
		c.ignoreInput()
		file, err := g.Fetch(c, r.Blob, c.Progress)
		return answer(c, file, err)
	})
	inGroup(m, "file", func(c *Call, g *node.Group, r struct{ Blob node.ID }) error {
		file, err := g.CopyFile(c, r.Blob)
		if err != nil {
			return err
		}
		return c.Conclude(file)
	})
}
