package page

import (
	"bytes"
	"context"
	"encoding/json"
	"time"
)

const (
	// spacing is the least time between two rounds of news, however busy the group.
	spacing = 80 * time.Millisecond
	// glance is how often to look at what announces no change, such as storage, warnings and calls.
	glance = time.Second
	// restShare keeps a page to a fifth of a core: after each round it rests for so many times as long.
	restShare = 4
)

// pace waits for the next round: one of three changes or a glance, and not before it has rested from the last.
func pace(ctx context.Context, began time.Time, changes [3]<-chan struct{}) {
	rested := time.After(min(max(spacing, restShare*time.Since(began)), 2*glance))
	select {
	case <-changes[0]:
	case <-changes[1]:
	case <-changes[2]:
	case <-time.After(glance):
	case <-ctx.Done():
	}
	select {
	case <-rested:
	case <-ctx.Done():
	}
}

// A teller sends each topic only when it has changed. So a page gets states, never a backlog, and a slow one costs nothing.
type teller struct {
	emit func(any) error
	told map[string][]byte
	err  error
}

func newTeller(emit func(any) error) *teller { return &teller{emit: emit, told: map[string][]byte{}} }

func (t *teller) tell(topic string, value any) {
	line, err := json.Marshal(map[string]any{topic: value})
	if err == nil && !bytes.Equal(line, t.told[topic]) {
		t.told[topic] = line
		err = t.emit(json.RawMessage(line))
	}
	if err != nil {
		t.err = err
	}
}

// orNone spares the page a null.
func orNone[T any](list []T) []T { return append([]T{}, list...) }
