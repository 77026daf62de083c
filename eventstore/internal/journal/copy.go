package journal

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Copy passes on files that hold every commit so far, while others are added.
func (j *Journal) Copy(add func(name string, size int64, content io.Reader) error) error {
	j.writing.Lock()
	end, copyEnd := j.End(), j.copyEnd
	j.writing.Unlock()
	for n := range end.file() + 1 {
		name := filepath.Base(j.path(n))
		var err error
		if n == outlineFile {
			err = add(name, copyEnd.offset(), io.NewSectionReader(outlineReader{j}, 0, copyEnd.offset()))
		} else if data, failure := j.rawSegment(n, end); failure == nil {
			err = add(name, int64(len(data)), bytes.NewReader(data))
		} else if !errors.Is(failure, fs.ErrNotExist) {
			err = failure
		}
		if err != nil {
			return err
		}
	}
	return nil
}

type outlineReader struct{ *Journal }

func (r outlineReader) ReadAt(p []byte, offset int64) (int, error) {
	data, err := r.Read(Pos(offset), len(p))
	return copy(p, data), err
}

func (j *Journal) rawSegment(n int, end Pos) ([]byte, error) {
	j.replacing.RLock()
	defer j.replacing.RUnlock()
	file, err := j.open(n, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	size := info.Size()
	if n == end.file() {
		size = min(size, file.physical(end.offset()))
	}
	data := make([]byte, size)
	file.salvage(data, 0)
	return data, nil
}
