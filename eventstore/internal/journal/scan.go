package journal

import (
	"bytes"
	"errors"
	"io/fs"
	"math"
	"os"
	"slices"
)

// A Commit is one that was read back. Its content is the caller's to check.
type Commit struct {
	At, Content Pos
	Outline     []byte
	// AfterHole says that both copies of some outlines before this one are lost.
	AfterHole bool
	// Done of Total bytes of outlines have been read.
	Done, Total uint64
}

// A Recovery is what Recover found beside the commits.
type Recovery struct {
	// Short says that commits at the end were synced and are lost, outlines and all.
	Short bool
	// Mended counts the outlines and tables that were restored from their other copies, or should have been.
	Mended int
}

// Recover reads all commits, mends each outline that has one sound copy, and takes back a torn last write.
func (j *Journal) Recover(visit func(Commit) error) (Recovery, error) {
	j.end.Store(0)
	s, err := j.newScan()
	if err == nil {
		err = s.run(math.MaxUint64, visit)
	}
	var removedTo Pos
	if err == nil {
		removedTo, err = s.lastRemoval()
	}
	if err != nil {
		return Recovery{}, err
	}
	// An outline is copied only after its commit's sync, so even the ruins of a copy prove one, as does a removal from one.
	// What cannot be read may hold one too.
	r := Recovery{Mended: s.mended, Short: s.copied > s.copyAt || removedTo > s.at || s.last > s.at.file()+1 || j.unreadTo > s.at}
	if r.Short {
		s.at, s.copyAt = startOf(max(s.last, s.at.file())+1), max(s.copyAt, s.copied)
	} else if err := s.trimTail(); err != nil {
		return r, err
	}
	j.copyEnd = s.copyAt
	j.end.Store(uint64(s.at))
	return r, nil
}

// Replay reads the commits before a position again, and mends as Recover does. It returns how many it mended.
func (j *Journal) Replay(until Pos, visit func(Commit) error) (mended int, err error) {
	s, err := j.newScan()
	if err != nil {
		return 0, err
	}
	err = s.run(until, visit)
	return s.mended, err
}

type scan struct {
	*Journal
	outlines, segments *Window
	// at and copyAt are where the next commit should be. copied is the end of the outline file, and last the last segment.
	at, copyAt, copied Pos
	last               int
	mended             int
	mends              []mend
	mendBytes          int
}

func (j *Journal) newScan() (*scan, error) {
	files, err := j.files()
	s := &scan{Journal: j, outlines: j.Window(), segments: j.Window(), at: startOf(1)}
	for n, file := range files {
		if s.last = max(s.last, n); n == outlineFile {
			s.copied = Pos(file.Size())
		}
	}
	return s, err
}

func (s *scan) run(until Pos, visit func(Commit) error) error {
	defer s.flushMends()
	for s.at < until {
		f, err := s.next(until)
		if f == nil || err != nil {
			return err
		}
		c := Commit{
			At: f.at(), Content: f.contentAt(), Outline: f[frameHead:][:f.outlineSize()], AfterHole: f.copyAt() != s.copyAt,
			Done: uint64(f.copyEnd()), Total: uint64(max(s.copied, f.copyEnd())),
		}
		if f.at().offset() == 0 {
			s.mendTable(f.at().file())
		}
		if s.at, s.copyAt = f.end(), f.copyEnd(); s.mendBytes > segmentSize {
			s.flushMends()
		}
		if err := visit(c); err != nil {
			return err
		}
	}
	return nil
}

// next returns the next commit that was synced, or nil.
func (s *scan) next(until Pos) (frame, error) {
	f, err := s.outlines.frameAt(s.copyAt)
	if f == nil && err == nil {
		f, err = s.following(s.at, s.copyAt)
	}
	if f == nil && err == nil {
		f, err = s.beyondHole()
	}
	if f == nil || err != nil || f.at() >= until {
		return nil, err
	}
	if s.recovering() && f.copyAt() >= s.copied {
		if whole, err := s.settle(f); !whole || err != nil {
			return nil, err
		}
	}
	for _, place := range []struct {
		in *Window
		at Pos
	}{{s.outlines, f.copyAt()}, {s.segments, f.at()}} {
		there, err := place.in.Read(place.at, len(f))
		if err != nil {
			return nil, err
		}
		if !bytes.Equal(there, f) {
			s.mends, s.mendBytes = append(s.mends, mend{place.at, bytes.Clone(f)}), s.mendBytes+len(f)
			if place.in == s.segments || place.at < s.copied { // a power cut leaves the outline file behind
				s.mended++
			}
		}
	}
	return f, nil
}

// following returns the commit in the segments that comes right after a position, or nil.
func (s *scan) following(at, copyAt Pos) (frame, error) {
	for _, at := range []Pos{at, at.nextFile()} {
		if f, err := s.segments.frameAt(at); err != nil || f != nil && f.copyAt() == copyAt {
			return f, err
		}
	}
	return nil, nil
}

// beyondHole returns the first commit of which either copy is left.
func (s *scan) beyondHole() (frame, error) {
	copied, err := s.outlines.search(s.copyAt, s.copied)
	if err != nil {
		return nil, err
	}
	stored, err := s.searchSegments(s.at)
	if stored == nil || copied != nil && copied.at() < stored.at() {
		return copied, err
	}
	return stored, err
}

func (s *scan) searchSegments(from Pos) (frame, error) {
	for ; from.file() <= s.last; from = from.nextFile() {
		end, err := s.endOf(from.file())
		if err != nil {
			return nil, err
		}
		if f, err := s.segments.search(from, end); f != nil || err != nil {
			return f, err
		}
	}
	return nil, nil
}

func (s *scan) endOf(n int) (Pos, error) {
	s.replacing.RLock()
	defer s.replacing.RUnlock()
	file, err := s.open(n, os.O_RDONLY)
	if errors.Is(err, fs.ErrNotExist) {
		return startOf(n), nil
	} else if err != nil {
		return 0, err
	}
	info, err := file.Stat()
	if err = errors.Join(err, file.Close()); err != nil {
		return 0, err
	}
	return startOf(n) + Pos(file.size(info.Size())), nil
}

// settle decides on a commit that the outline file does not vouch for. If a later one follows, it was synced.
// If it is the last and is whole, it may be only in the system's memory, even after a sync that failed: so it is written again.
func (s *scan) settle(f frame) (whole bool, err error) {
	later, err := s.following(f.end(), f.copyEnd())
	if later == nil && err == nil {
		later, err = s.searchSegments(f.end())
	}
	if later != nil || err != nil {
		return true, err
	}
	if kept, err := s.Kept(f.contentAt(), f.contentSize()); kept < f.contentSize() || err != nil {
		return true, err
	}
	content, err := s.Read(f.contentAt(), f.contentSize())
	if err != nil || Checksum(content) != f.contentSum() {
		return false, err
	}
	if err := s.writeAt(f.at(), slices.Concat([]byte(f), content)); err != nil {
		return false, err
	}
	return true, errors.Join(s.sync(f.at().file()), s.fs.SyncDir(s.dir))
}

// lastRemoval returns the end of the last omission in the segments that would be written next, or 0. What is written before that is lost.
func (s *scan) lastRemoval() (end Pos, _ error) {
	for _, n := range []int{s.at.file(), s.last} {
		file, err := s.open(n, os.O_RDONLY)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return 0, err
		}
		if _ = file.Close(); len(file.omissions) > 0 {
			end = startOf(n) + Pos(file.omissions[len(file.omissions)-1].to)
		}
	}
	return end, nil
}

// trimTail removes what a torn write left, so that none of it can be taken for a part of a later commit.
func (s *scan) trimTail() error {
	if s.last > s.at.file() {
		if err := errors.Join(s.fs.Remove(s.path(s.last)), s.fs.SyncDir(s.dir)); err != nil {
			return err
		}
		s.layouts.Remove(s.last)
	}
	if end, err := s.endOf(s.at.file()); err != nil || end <= s.at {
		return errors.Join(err, s.fs.SyncDir(s.dir)) // a rewrite's rename may not be on the disk yet
	}
	file, err := s.open(s.at.file(), os.O_RDWR)
	if err != nil {
		return err
	}
	return errors.Join(file.Truncate(file.physical(s.at.offset())), file.Sync(), file.Close(), s.fs.SyncDir(s.dir))
}
