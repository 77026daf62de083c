package node

import (
	"cmp"
	"context"
	"os"

	"idrelay/eventstore/durable"
	"idrelay/node/internal/marks"
	"idrelay/node/internal/names"
)

// FileName returns a safe form of the name that a file was first sent under, or the first digits of its hash if there is none.
func (g *Group) FileName(blob ID) (name string, err error) {
	var first string
	err = marks.EachReference(g.log.View(), blob[:], func(r marks.Reference) bool {
		given := names.File(string(r.Entry.Payload()))
		if r.Counts() && !marks.Audits(r.Entry.Event) && given != "" && (first == "" || r.Entry.Order() < first) {
			name, first = given, r.Entry.Order()
		}
		return true
	})
	return cmp.Or(name, blob.Short()), err
}

// SaveFile is Fetch, and then writes the file into a directory under its FileName. It never overwrites: a name that is taken gets a number.
func (g *Group) SaveFile(ctx context.Context, id, dir string, progress Progress) (path string, _ File, _ error) {
	file, err := g.Fetch(ctx, id, progress)
	if err != nil {
		return "", File{}, err
	}
	name, err := g.FileName(file.Blob)
	if err == nil {
		path, err = durable.Add(dir, name, func(f *os.File) error {
			_, err := g.CopyFile(f, file.Blob)
			return err
		})
	}
	if err != nil {
		return "", File{}, err
	}
	return path, file, nil
}
