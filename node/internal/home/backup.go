package home

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"

	"idrelay/eventstore"
	"idrelay/node/internal/backupfile"
)

// smallFiles are those of a home that are outside its store.
var smallFiles = []string{keyName, settingsName, recoveryName}

// Backup writes the home, whose store is open, as one file, and returns its size.
func (h *Home) Backup(ctx context.Context, store *eventstore.Store, w io.Writer) (size uint64, err error) {
	return backupfile.Write(ctx, w, func(add backupfile.Visitor) error {
		for _, name := range smallFiles {
			text, err := os.ReadFile(h.Path(name))
			if name == recoveryName && errors.Is(err, fs.ErrNotExist) { // until the first encrypted group
				continue
			} else if err == nil {
				err = add(name, int64(len(text)), bytes.NewReader(text))
			}
			if err != nil {
				return err
			}
		}
		return store.Snapshot(func(name string, size int64, content io.Reader) error {
			return add(StoreName+"/"+name, size, content)
		})
	})
}
