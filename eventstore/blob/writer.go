package blob

import "os"

const (
	roomSpacing   = 1 << 20
	unloadSpacing = 16 << 20
)

// A guardedWriter stops before it takes the room that the event store needs.
type guardedWriter struct {
	file              *os.File
	room              func(uint64) error
	unchecked, cached int
}

func (w *guardedWriter) Write(p []byte) (int, error) {
	if w.unchecked += len(p); w.unchecked >= roomSpacing {
		if err := w.room(0); err != nil {
			return 0, err
		}
		w.unchecked = 0
	}
	if w.cached += len(p); w.cached >= unloadSpacing {
		unload(w.file)
		w.cached = 0
	}
	return w.file.Write(p)
}
