package journal

import (
	"errors"
	"io/fs"
	"os"
)

const windowSize = 32 << 10

// Read returns the bytes at a position. It gives zeros for those that were removed, are gone or cannot be
// read, which the caller's checksums then expose. An error says only that the file could not be opened just now.
func (j *Journal) Read(at Pos, size int) ([]byte, error) {
	data := make([]byte, size)
	j.replacing.RLock()
	defer j.replacing.RUnlock()
	file, err := j.open(at.file(), os.O_RDONLY)
	if errors.Is(err, fs.ErrNotExist) {
		return data, nil
	} else if err != nil {
		return nil, err
	}
	if !file.readAt(at.offset(), data) && j.recovering() {
		j.unreadTo = max(j.unreadTo, at+Pos(size))
	}
	return data, file.Close()
}

// Kept returns how many of the bytes at a position have not been removed on purpose.
func (j *Journal) Kept(at Pos, size int) (int, error) {
	j.replacing.RLock()
	defer j.replacing.RUnlock()
	l, known := j.layouts.Get(at.file())
	if !known {
		file, err := j.open(at.file(), os.O_RDONLY)
		if errors.Is(err, fs.ErrNotExist) {
			return size, nil
		} else if err != nil {
			return 0, err
		}
		l, _ = file.layout, file.Close()
	}
	return int(l.physical(at.offset()+int64(size)) - l.physical(at.offset())), nil
}

// A Window reads ahead, for one goroutine that goes forwards.
type Window struct {
	journal *Journal
	at      Pos
	data    []byte
}

// Window returns a new one.
func (j *Journal) Window() *Window { return &Window{journal: j} }

// Read is as the journal's. The bytes are shared, and must not be changed.
func (w *Window) Read(at Pos, size int) (_ []byte, err error) {
	if at < w.at || at+Pos(size) > w.at+Pos(len(w.data)) {
		ahead, end := Pos(windowSize), w.journal.End()
		if at < end {
			ahead = min(ahead, end-at) // what comes after is still being written
		}
		if w.data, err = w.journal.Read(at, max(size, int(ahead))); err != nil {
			return nil, err
		}
		w.at = at
	}
	return w.data[at-w.at:][:size:size], nil
}
