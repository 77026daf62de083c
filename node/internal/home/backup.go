package home

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"

	"idrelay/eventstore"
	"idrelay/node/internal/backupfile"
)

// Backup writes the home, whose store is open, as one file, and returns its size.
func (h *Home) Backup(ctx context.Context, store *eventstore.Store, w io.Writer) (size uint64, err error) {
	scratch, err := os.MkdirTemp(h.Scratch(), ScratchPattern)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	return backupfile.Write(ctx, w, func(add backupfile.Visitor) error {
		for _, name := range []string{keyName, settingsName} {
			text, err := os.ReadFile(h.Path(name))
			if err == nil {
				err = add(name, int64(len(text)), bytes.NewReader(text))
			}
			if err != nil {
				return err
			}
		}
		return store.Snapshot(ctx, scratch, func(name string, size int64, content io.Reader) error {
			return add(StoreName+"/"+name, size, content)
		})
	})
}
