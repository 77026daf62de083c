package eventstore

import (
	"io/fs"
	"path/filepath"
	"sync"
	"time"
)

// Usage is how many bytes a store takes on disk.
type Usage struct {
	// Events is the history, and Expiring the payloads that will be deleted.
	Events   uint64 `json:"events_bytes"`
	Expiring uint64 `json:"expiring_bytes"`
	Blobs    uint64 `json:"blobs_bytes"`
	Total    uint64 `json:"total_bytes"`
	// Free is what the file system has left.
	Free uint64 `json:"free_bytes"`
}

type usageCache struct {
	mu    sync.Mutex
	usage Usage
	until time.Time
}

// Usage measures the store. A store of very many files is measured less often.
func (s *Store) Usage() Usage {
	c := &s.usage
	c.mu.Lock()
	defer c.mu.Unlock()
	if began := time.Now(); !began.Before(c.until) {
		history := measure(s.groups) + measure(filepath.Join(s.dir, indexDir))
		expiring := min(s.bodyBytes(), history)
		c.usage = Usage{Events: history - expiring, Expiring: expiring, Blobs: measure(filepath.Join(s.dir, blobsDir))}
		c.usage.Total = c.usage.Events + c.usage.Expiring + c.usage.Blobs
		if took := time.Since(began); took > 20*time.Millisecond {
			c.until = began.Add(20 * took)
		}
	}
	c.usage.Free, _ = s.options.FreeSpace()
	return c.usage
}

func measure(dir string) (bytes uint64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			if info, err := entry.Info(); err == nil {
				bytes += allocated(info)
			}
		}
		return nil // files come and go
	})
	return bytes
}

func (s *Store) bodyBytes() (bytes uint64) {
	for _, l := range s.Logs() {
		l.indexing.RLock()
		if c := l.catalog; c != nil {
			bytes += uint64(max(c.bodyBytes.Load(), 0))
		}
		l.indexing.RUnlock()
	}
	return bytes
}
