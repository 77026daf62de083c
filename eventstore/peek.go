package eventstore

// mostPassedOver is how many events in a row Filter.Payload may rule out. The next
// is given regardless, so that a reader who finds nothing still has turns at which to give up.
const mostPassedOver = 1024

// passesOver reports whether Filter.Payload rules out the event at an index of a finder's run.
// That spares opening its label and making its entry. What it cannot judge is left to the reader.
func (s *sieve) passesOver(f *finder, i uint64) bool {
	e := f.events[i]
	if s.Payload == nil || e == nil || e.Body == nil || len(e.Blobs) > 0 || f.run.Sealed && f.key == nil {
		return false
	}
	payload := e.Payload()
	if f.run.Sealed {
		var err error
		if payload, err = f.key.writer(&e.Header).Peek(s.peeked[:0], e); err != nil {
			return false
		}
		s.peeked = payload
	}
	if s.passed++; s.passed > mostPassedOver || s.Payload(payload) {
		s.passed = 0
	}
	return s.passed > 0
}

// sifted is at, but gives no event for one that a sieve passes over. The cursor is one of a run or of its reveal.
func (f *finder) sifted(cursor uint64, s *sieve) (Entry, error) {
	if s.Payload != nil && cursor <= f.cursor {
		if err := f.seek(cursor); err != nil || f.run.Kind == itemRun && s.passesOver(f, f.offset(cursor)) {
			return Entry{}, err
		}
	}
	return f.at(cursor)
}
