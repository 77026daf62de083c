package eventstore

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"idrelay/eventstore/durable"
)

const payloadFileBytes = 8 << 20

// payloadFiles holds expiring payloads in numbered, append-only files. They are
// kept out of Badger because it cannot say when a deleted value is really gone.
type payloadFiles struct {
	dir string

	// committing is held for reading from appending a payload until its slot is
	// committed, so that compaction never takes it for an orphan.
	committing sync.RWMutex
	// swept is set once a compaction has removed what a crash may have left with no slot.
	swept bool

	mu     sync.Mutex
	number uint32 // of the open file, or else of the last one
	file   *os.File
	size   int
}

func openPayloadFiles(dir string) (*payloadFiles, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	durable.Tidy(dir)
	f := &payloadFiles{dir: dir}
	numbers, err := f.list()
	for _, n := range numbers {
		f.number = max(f.number, n)
	}
	return f, err
}

func (f *payloadFiles) path(number uint32) string {
	return filepath.Join(f.dir, fmt.Sprintf("%010d", number))
}

func (f *payloadFiles) list() (numbers []uint32, err error) {
	entries, err := os.ReadDir(f.dir)
	for _, entry := range entries {
		if n, err := strconv.ParseUint(entry.Name(), 10, 32); err == nil {
			numbers = append(numbers, uint32(n))
		}
	}
	return numbers, err
}

// append writes and syncs data, and returns where it went.
func (f *payloadFiles) append(data []byte) (number, offset uint32, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.file == nil {
		f.number, f.size = f.number+1, 0
		if f.file, err = os.OpenFile(f.path(f.number), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err != nil {
			return 0, 0, err
		}
		err = durable.SyncDir(f.dir)
	}
	if err == nil {
		_, err = f.file.Write(data)
	}
	if err == nil {
		err = f.file.Sync()
	}
	offset = uint32(f.size)
	if f.size += len(data); err != nil || f.size >= payloadFileBytes {
		err = errors.Join(err, f.closeLocked())
	}
	return f.number, offset, err
}

// seal returns the files so far and the greatest number used. None of them
// grows any more, and all that is in use in them has a slot on disk.
func (f *payloadFiles) seal() (numbers []uint32, last uint32, err error) {
	f.committing.Lock()
	defer f.committing.Unlock()
	if err := f.close(); err != nil {
		return nil, 0, err
	}
	numbers, err = f.list()
	return numbers, f.number, err
}

// close ends the open file. The next append begins another.
func (f *payloadFiles) close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.closeLocked()
}

func (f *payloadFiles) closeLocked() error {
	if f.file == nil {
		return nil
	}
	file := f.file
	f.file = nil
	return file.Close()
}
