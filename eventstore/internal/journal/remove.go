package journal

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// smallSegment is the most that commits wait for, to be written again. Behind a larger segment they begin a new one.
const smallSegment = 512 << 10

// An Extent is some bytes of a commit's content.
type Extent struct {
	At   Pos
	Size int
}

// Remove takes some content off the disk and gives its room back, by writing each segment that holds any again
// without it. It asks proceed before each. A crash leaves each segment as it was, or as it is to be.
func (j *Journal) Remove(extents []Extent, proceed func() error) error {
	j.rewriting.Lock()
	defer j.rewriting.Unlock()
	omissions := map[int][]omission{}
	for _, s := range extents {
		omissions[s.At.file()] = append(omissions[s.At.file()], omission{from: s.At.offset(), to: s.At.offset() + int64(s.Size)})
	}
	for _, n := range slices.Sorted(maps.Keys(omissions)) {
		if err := proceed(); err != nil {
			return err
		}
		if err := j.rewrite(n, omissions[n]); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func (j *Journal) rewrite(n int, omissions []omission) error {
	j.writing.Lock()
	end := j.End()
	if end.file() == n && end.offset() > smallSegment && j.failure == nil {
		end = end.nextFile()
		j.end.Store(uint64(end))
	}
	failure, last := j.failure, end.file() == n
	if last {
		defer j.writing.Unlock()
	} else {
		j.writing.Unlock()
	}
	if failure != nil {
		return failure // the segment may hold a commit that never reached the disk
	}
	l, data, err := j.without(n, omissions)
	if err != nil {
		return err
	}
	fresh := filepath.Join(j.dir, j.stem+"tmp")
	if err = j.writeFile(fresh, data); err == nil {
		j.replacing.Lock()
		err = j.fs.Rename(fresh, j.path(n))
		if j.layouts.Remove(n); err == nil {
			j.layouts.Add(n, l)
		}
		j.replacing.Unlock()
	}
	if err != nil {
		_ = j.fs.Remove(fresh)
	}
	// Even a rename that failed may have happened. Later commits must not go to a file that a crash would take back.
	if unsure := j.fs.SyncDir(j.dir); unsure != nil && last {
		j.failure = fmt.Errorf("%w: %w", ErrFailed, unsure)
		return j.failure
	} else if unsure != nil {
		return unsure
	}
	return err
}

// without returns a segment's file as it is to be, with more omissions.
func (j *Journal) without(n int, omissions []omission) (*layout, []byte, error) {
	file, err := j.open(n, os.O_RDONLY)
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return nil, nil, err
	}
	whole := make([]byte, file.size(info.Size()))
	// The new file would have zeros for good where a read fails now. Only a second failure is believed.
	if !file.readAt(0, whole) && !j.putOff[n] {
		j.putOff[n] = true
		return nil, nil, errUnreadable
	}
	delete(j.putOff, n)
	omissions = append(omissions, file.omissions...)
	slices.SortFunc(omissions, func(a, b omission) int { return cmp.Compare(a.from, b.from) })
	l := j.newLayout(omissions)
	data := append(append(make([]byte, 0, l.physical(int64(len(whole)))), l.table...), l.table...)
	l.eachKept(0, whole, func(part []byte, _ int64) { data = append(data, part...) })
	return l, data, nil
}

func (j *Journal) writeFile(path string, data []byte) error {
	file, err := j.fs.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
	if err != nil {
		return err
	}
	if _, err = file.WriteAt(data, 0); err == nil {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}
