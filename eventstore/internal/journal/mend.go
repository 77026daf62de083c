package journal

import (
	"errors"
	"os"
)

type mend struct {
	at   Pos
	data []byte
}

func (s *scan) mendTable(n int) {
	s.rewriting.Lock()
	defer s.rewriting.Unlock()
	s.layouts.Remove(n)
	if file, err := s.open(n, os.O_RDONLY); err == nil && file.Close() == nil && file.worn {
		if s.mended++; s.rewrite(n, nil) != nil {
			s.untidy.Store(true)
		}
	}
}

// flushMends does what it can. What it cannot still has one copy, and is tried again at the next start.
func (s *scan) flushMends() {
	if len(s.mends) == 0 {
		return
	}
	s.rewriting.Lock()
	defer s.rewriting.Unlock()
	var err error
	files := map[int]*segment{}
	for _, m := range s.mends {
		n := m.at.file()
		if files[n] == nil && err == nil {
			files[n], err = s.open(n, os.O_RDWR|os.O_CREATE)
		}
		if err == nil {
			err = files[n].writeAt(m.at.offset(), m.data)
		}
	}
	for _, file := range files {
		if file != nil {
			err = errors.Join(err, file.Sync(), file.Close())
		}
	}
	if s.mends, s.mendBytes = nil, 0; errors.Join(err, s.fs.SyncDir(s.dir)) != nil {
		s.untidy.Store(true)
	}
}
