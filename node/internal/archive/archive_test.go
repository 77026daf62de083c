package archive

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"idrelay/chain"
	"idrelay/chain/vectortest"
)

// history returns the events of acts.json, which begin with the founder's genesis and invite.
func history(t testing.TB) (events []*chain.Event) {
	t.Helper()
	var file struct {
		History []struct{ Record vectortest.Hex }
	}
	text, err := os.ReadFile("../../../docs/vectors/acts.json")
	err = errors.Join(err, json.Unmarshal(text, &file))
	for _, entry := range file.History {
		parsed, failure := chain.Parse(entry.Record)
		events, err = append(events, parsed...), errors.Join(err, failure)
	}
	if err != nil {
		t.Fatal(err)
	}
	return events
}

func signer(n byte) *chain.Signer { return chain.NewSigner([32]byte(bytes.Repeat([]byte{n}, 32))) }

// following signs a message after prev, once edit has had its way with the header.
func following(t testing.TB, by *chain.Signer, prev *chain.Event, size int, edit func(*chain.Header)) *chain.Event {
	t.Helper()
	position := chain.Header{Group: prev.GroupID(), Author: by.Key(), Tenure: prev.Ref().Tenure, Seq: prev.Seq + 1, Prev: prev.ID}
	if edit != nil {
		edit(&position)
	}
	e, err := chain.Compose(position, chain.Draft{Kind: "chat.message", Payload: make([]byte, size)})
	if err != nil {
		t.Fatal(err)
	}
	by.SignEvents(e)
	return e
}

func archived(t testing.TB, events ...*chain.Event) []byte {
	t.Helper()
	var file bytes.Buffer
	err := Write(&file, Group, func(add func([]byte) error) (err error) {
		for _, e := range events {
			err = errors.Join(err, add(chain.Append(nil, e)))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func verify(file []byte) (chain.ID, uint64, error) {
	r, err := NewReader(bytes.NewReader(file))
	if err != nil {
		return chain.ID{}, 0, err
	}
	return r.VerifyHistory()
}

func read(file io.Reader) (events []*chain.Event, err error) {
	r, err := NewReader(file)
	if err == nil {
		err = r.Each(func(frame []*chain.Event) error {
			events = append(events, frame...)
			return nil
		})
	}
	return events, err
}

func TestAHistoryOfManyFramesComesBackWhole(t *testing.T) {
	events := history(t)[:1]
	for range 2 * maxFrame / chain.MaxPayload {
		events = append(events, following(t, signer(1), events[len(events)-1], chain.MaxPayload, nil))
	}
	file := archived(t, events...)
	if got, err := read(bytes.NewReader(file)); err != nil || !bytes.Equal(chain.Append(nil, got...), chain.Append(nil, events...)) {
		t.Errorf("read %d of %d events: %v", len(got), len(events), err)
	}
	if id, n, err := verify(file); err != nil || id != events[0].ID || n != uint64(len(events)) {
		t.Errorf("verified %d events of group %s: %v", n, id, err)
	}
}

func TestAFileWithAnyBitFlippedOrCutShortIsRefused(t *testing.T) {
	file := archived(t, history(t)[:2]...)
	for bit := range 8 * len(file) {
		spoiled := bytes.Clone(file)
		spoiled[bit/8] ^= 1 << (bit % 8)
		if _, err := read(bytes.NewReader(spoiled)); err == nil {
			t.Errorf("accepted with bit %d flipped", bit)
		}
	}
	for n := range file {
		if _, err := read(bytes.NewReader(file[:n])); err == nil {
			t.Errorf("accepted the first %d bytes", n)
		}
	}
}

func TestAFailingDiskIsNotCalledDamage(t *testing.T) {
	file, failure := archived(t, history(t)[:2]...), errors.New("input/output error")
	for _, n := range []int{0, 100, len(file) - 1} {
		if _, err := read(io.MultiReader(bytes.NewReader(file[:n]), iotest.ErrReader(failure))); !errors.Is(err, failure) {
			t.Errorf("failing after %d bytes: got %v", n, err)
		}
	}
}

func TestAnExportThatFailedDoesNotLookWhole(t *testing.T) {
	var file bytes.Buffer
	failure := errors.New("cancelled")
	err := Write(&file, Group, func(add func([]byte) error) error {
		return errors.Join(add(chain.Append(nil, history(t)...)), failure)
	})
	if _, readErr := read(&file); !errors.Is(err, failure) || !errors.Is(readErr, errDamaged) {
		t.Errorf("writing gave %v, and reading %v", err, readErr)
	}
}

func TestAFaultyHistoryNamesTheEvent(t *testing.T) {
	start := history(t)[:2]
	forged := *following(t, signer(1), start[1], 0, nil)
	forged.Signature[40] ^= 1
	for name, bad := range map[string]*chain.Event{
		"forged":                   &forged,
		"repeated":                 start[1],
		"another author's tenure":  following(t, signer(2), start[1], 0, nil),
		"another group":            following(t, signer(1), start[1], 0, func(h *chain.Header) { h.Group = chain.ID{1} }),
		"a skipped seq":            following(t, signer(1), start[1], 0, func(h *chain.Header) { h.Seq++ }),
		"an unknown tenure":        following(t, signer(1), start[1], 0, func(h *chain.Header) { h.Tenure = chain.ID{1} }),
		"a tenure that is no join": following(t, signer(1), start[1], 0, func(h *chain.Header) { h.Tenure = start[1].ID }),
		"cites what is not there":  following(t, signer(1), start[1], 0, func(h *chain.Header) { h.After = make([]chain.Ref, 1) }),
		"names what is not there":  history(t)[3],
	} {
		if _, _, err := verify(archived(t, append(slices.Clone(start), bad)...)); err == nil || !strings.Contains(err.Error(), bad.ID.String()) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
