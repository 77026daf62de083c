package session

import "sort"

const (
	firstChunk = 4 << 10
	chunkSize  = 64 << 10
)

// A window holds a session's recent records. Its chunks are only ever appended
// to, so a sender can use what it has read of one without a lock, and a frame
// needs no allocation of its own.
type window struct {
	limit  int
	size   int
	chunks []*chunk
	end    Position
}

type chunk struct {
	start, end Position
	records    []byte
	// large says that it holds, in place of records, the bytes of one large frame.
	large bool
}

func (w *window) room(size int) *chunk {
	capacity := firstChunk
	if n := len(w.chunks); n > 0 {
		last := w.chunks[n-1]
		if len(last.records)+size <= cap(last.records) {
			return last
		}
		if !last.large {
			capacity = min(2*cap(last.records), chunkSize)
		}
	}
	return w.grow(max(capacity, size))
}

func (w *window) grow(capacity int) *chunk {
	c := &chunk{start: w.end, end: w.end, records: make([]byte, 0, capacity)}
	w.chunks, w.size = append(w.chunks, c), w.size+cap(c.records)
	for w.size > w.limit && len(w.chunks) > 2 {
		w.size -= cap(w.chunks[0].records)
		w.chunks[0], w.chunks = nil, w.chunks[1:]
	}
	return c
}

func (w *window) addFrame(frame []byte) {
	c := w.room(len(frame) + maxRecord - MaxFrame)
	w.end.Index++
	c.records, c.end = appendFrame(c.records, frame), w.end
}

func (w *window) addLarge(frame []byte) {
	c := w.grow(len(frame))
	w.end.Index++
	c.records, c.end, c.large = append(c.records, frame...), w.end, true
}

func (w *window) endSegment() {
	c := w.room(1)
	w.end.Segment++
	c.records, c.end = append(c.records, segmentEnd), w.end
}

// start returns the position of the oldest record.
func (w *window) start() Position {
	if len(w.chunks) == 0 {
		return w.end
	}
	return w.chunks[0].start
}

// A bookmark is a sender's place in a window.
type bookmark struct {
	at Position
	// chunk and offset are where at is, once that has been found.
	chunk  *chunk
	offset int
}

// read returns the records from a bookmark to the end of their chunk, and moves
// it past them. ok is false if the bookmark is at no record in the window.
func (w *window) read(b *bookmark) (records []byte, ok bool) {
	if b.at == w.end {
		return nil, true
	}
	if b.at.records() < w.start().records() || b.at.records() >= w.end.records() {
		return nil, false
	}
	if b.chunk == nil || b.offset == len(b.chunk.records) {
		b.chunk = w.chunks[sort.Search(len(w.chunks), func(i int) bool { return w.chunks[i].end.records() > b.at.records() })]
		at, rest := b.chunk.start, b.chunk.records
		for at.records() < b.at.records() {
			_, rest, _ = at.next(rest)
		}
		if b.offset = len(b.chunk.records) - len(rest); at != b.at {
			return nil, false
		}
	}
	records = b.chunk.records[b.offset:]
	b.at, b.offset = b.chunk.end, len(b.chunk.records)
	return records, true
}
