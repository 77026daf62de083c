// Package journal keeps commits in append-only files, and reads on past damage.
//
// A commit has an outline, which holds what nobody else could supply again, and content, which is the bulk.
// Both go to a segment, with one sync. The outline then goes to a second file too, with none. That file mends
// the segments' outlines as they mend it, and says which commits were synced: one that it knows is never taken
// for a torn write, however little of it is left.
//
// No file stays open between calls, so a thousand journals need no more descriptors than one.
//
// The Go libraries for such logs stop at the first damage, or end the log there, and none can delete a part of a record.
package journal

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"
)

const (
	segmentSize = 8 << 20
	offsetBits  = 40
	magicSize   = 8
	outlineFile = 0
)

// ErrFailed marks a write after which nobody knows what is on the disk. The journal then takes no more.
var ErrFailed = errors.New("a write to the disk failed, so the node writes no more; check the disk and restart it")

// A Pos is a file's number and an offset in it. It stays valid for good.
type Pos uint64

func startOf(file int) Pos  { return Pos(file) << offsetBits }
func (p Pos) file() int     { return int(p >> offsetBits) }
func (p Pos) offset() int64 { return int64(p & (1<<offsetBits - 1)) }
func (p Pos) nextFile() Pos { return startOf(p.file() + 1) }

// A Journal is the files NAME.MAGIC.NUMBER in one directory, of which number 0 is the outline file.
// It must be resumed or recovered before it is written to.
type Journal struct {
	fs        FS
	dir, stem string
	magic     []byte
	end       atomic.Uint64

	// rewriting is held to change what has been written, and writing to add to it. Readers take neither.
	rewriting, writing sync.Mutex
	copyEnd            Pos
	failure            error
	// untidy says that a copy of some outline is missing.
	untidy atomic.Bool
	// unreadTo is the end of the furthest read that failed during recovery.
	unreadTo Pos
	// putOff holds the segments that were not rewritten because a read failed.
	putOff map[int]bool

	// replacing keeps readers from a file for as long as it takes to rename one over it.
	replacing sync.RWMutex
	layouts   *lru.Cache[int, *layout]
}

// Open finds a journal's files. It makes none until the first commit.
func Open(fsys FS, dir, name string) (*Journal, error) {
	j := &Journal{fs: fsys, dir: dir, magic: make([]byte, magicSize), putOff: map[int]bool{}}
	j.layouts, _ = lru.New[int, *layout](16)
	j.end.Store(uint64(startOf(1)))
	rand.Read(j.magic)
	files, err := fsys.List(dir)
	for _, file := range files {
		parts := strings.Split(file.Name(), ".")
		if len(parts) != 3 || parts[0] != name {
			continue
		}
		if magic, _ := hex.DecodeString(parts[1]); parts[2] == "tmp" {
			_ = fsys.Remove(filepath.Join(dir, file.Name())) // of a rewrite that a crash interrupted
		} else if len(magic) == magicSize {
			j.magic = magic
		}
	}
	j.stem = fmt.Sprintf("%s.%x.", name, j.magic)
	return j, err
}

func (j *Journal) path(file int) string {
	return filepath.Join(j.dir, fmt.Sprintf("%s%06d", j.stem, file))
}

// files returns those that exist, by number.
func (j *Journal) files() (map[int]fs.FileInfo, error) {
	all, err := j.fs.List(j.dir)
	files := map[int]fs.FileInfo{}
	for _, file := range all {
		if text, ours := strings.CutPrefix(file.Name(), j.stem); ours {
			if n, invalid := strconv.Atoi(text); invalid == nil {
				files[n] = file
			}
		}
	}
	return files, err
}

// End returns a position after every commit.
func (j *Journal) End() Pos { return Pos(j.end.Load()) }

func (j *Journal) recovering() bool { return j.End() == 0 }

// An EndState says where a journal ended, and how its files looked then.
type EndState struct {
	_            struct{} `cbor:",toarray"`
	End, CopyEnd Pos
	Files        [sha256.Size]byte
}

func (j *Journal) fingerprint() (sum [sha256.Size]byte, err error) {
	files, err := j.files()
	h := sha256.New()
	for _, n := range slices.Sorted(maps.Keys(files)) {
		_, _ = fmt.Fprintln(h, files[n].Name(), files[n].Size(), files[n].ModTime().UnixNano())
	}
	return [sha256.Size]byte(h.Sum(nil)), err
}

// EndState is for a journal that takes no more commits. It is not ok if that journal must be recovered.
func (j *Journal) EndState() (m EndState, ok bool) {
	j.writing.Lock()
	defer j.writing.Unlock()
	sum, err := j.fingerprint()
	return EndState{End: j.End(), CopyEnd: j.copyEnd, Files: sum}, err == nil && j.failure == nil && !j.untidy.Load()
}

// Resume goes on from an EndState without reading anything, and reports whether the files still look as they did.
func (j *Journal) Resume(m EndState) bool {
	if sum, err := j.fingerprint(); err != nil || sum != m.Files {
		return false
	}
	j.copyEnd = m.CopyEnd
	j.end.Store(uint64(m.End))
	return true
}

// Append returns once a commit is safe on disk, with the position of its content. After any other error than ErrFailed, none of it is there.
func (j *Journal) Append(outline, content []byte) (Pos, error) {
	j.writing.Lock()
	defer j.writing.Unlock()
	if j.failure != nil {
		return 0, j.failure
	}
	if len(outline) > maxOutline {
		return 0, fmt.Errorf("a commit's outline of %d bytes is too large", len(outline))
	}
	at := j.End()
	file, err := j.openAtEnd(at)
	if at.offset() > 0 && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, errFull) || errors.Is(err, errUnreadable)) {
		at = at.nextFile()
		file, err = j.openAtEnd(at)
	}
	if err != nil {
		return 0, err
	}
	f, whole := j.newFrame(at, j.copyEnd, outline, content), commits.Get().(*[]byte)
	defer commits.Put(whole)
	*whole = append(append((*whole)[:0], f...), content...)
	if err := j.store(file, at, *whole); err != nil {
		return 0, err
	}
	if j.writeAt(f.copyAt(), f) != nil {
		j.untidy.Store(true)
	}
	j.copyEnd = f.copyEnd()
	j.end.Store(uint64(f.end()))
	return f.contentAt(), nil
}

// commits holds the buffers in which a frame is joined to its content, for one write.
var commits = sync.Pool{New: func() any { return new([]byte) }}

var errFull = errors.New("the segment is full")

func (j *Journal) openAtEnd(at Pos) (*segment, error) {
	switch {
	case at.offset() >= segmentSize:
		return nil, errFull
	case at.offset() > 0:
		return j.open(at.file(), os.O_RDWR)
	}
	// The name is made to last before anything depends on it, so a failure here leaves nothing in doubt.
	file, err := j.open(at.file(), os.O_RDWR|os.O_CREATE)
	if err == nil {
		if err = j.fs.SyncDir(j.dir); err != nil {
			_ = file.Close()
		}
	}
	return file, err
}

// store writes, syncs and closes. A write that fails, as on a full disk, is taken back if that can be done.
func (j *Journal) store(file *segment, at Pos, data []byte) error {
	defer func() { _ = file.Close() }() // the sync has the last word
	refusal := file.writeAt(at.offset(), data)
	var err error
	if refusal != nil {
		err = file.Truncate(file.physical(at.offset()))
	}
	if err == nil {
		err = file.Sync()
	}
	if err != nil {
		j.failure = fmt.Errorf("%w: %w", ErrFailed, err)
		return j.failure
	}
	return refusal
}

// writeAt does not sync.
func (j *Journal) writeAt(at Pos, data []byte) error {
	file, err := j.open(at.file(), os.O_RDWR|os.O_CREATE)
	if err != nil {
		return err
	}
	return errors.Join(file.writeAt(at.offset(), data), file.Close())
}

func (j *Journal) sync(n int) error {
	file, err := j.fs.OpenFile(j.path(n), os.O_RDWR)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// Delete removes the journal's files.
func (j *Journal) Delete() error {
	files, err := j.files()
	for n := range files {
		err = errors.Join(err, j.fs.Remove(j.path(n)))
	}
	return errors.Join(err, j.fs.SyncDir(j.dir))
}
