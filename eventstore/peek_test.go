package eventstore

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"testing"

	"idrelay/chain"
	"idrelay/chain/people"
	"idrelay/chain/seal"
	"idrelay/chain/words"
)

var forNeedles = Filter{Payload: func(payload []byte) bool { return bytes.Contains(payload, []byte("needle")) }}

// haystack returns the log of an encrypted group, with nothing cached, and its messages. Those at some places are needles.
func haystack(t *testing.T, dir string, size int, needles ...int) (*Log, []Entry) {
	signer := chain.GenerateSigner()
	founder := people.Newcomer{Signer: signer, Name: "ann", Device: people.Self{Name: "desk", WrapKey: seal.DeviceKey(signer).Public()}, Recovery: words.New().Recovery()}
	genesis, err := founder.Found("test", epoch)
	check(t, err)
	l := logOf(t, open(t, dir, signer, Options{}), genesis.ID)
	check(t, l.Take(t.Context(), &Source{}, genesis))
	var last *Pending
	for i := range size {
		text := map[bool]string{false: "hay ", true: "needle "}[slices.Contains(needles, i)]
		last, err = l.Write(t.Context(), message(fmt.Sprint(text, i)))
		check(t, err)
	}
	check(t, last.Wait(t.Context()))
	l.store.runs.purge()
	return l, messagesAmong(readAll(t, l, l.Read(0)))
}

func messagesAmong(entries []Entry) []Entry {
	return slices.DeleteFunc(entries, func(e Entry) bool { return e.Kind != "chat.message" })
}

// finds reads in every way, and expects just those payloads.
func finds(t *testing.T, l *Log, want ...string) {
	t.Helper()
	v := l.View()
	for way, entries := range map[string][]Entry{
		"Read":             readAll(t, l, v.Read(0, 0, forNeedles)),
		"Backwards":        reversed(gather(t, v.Backwards(0, v.Cursor(), forNeedles))),
		"Ordered":          gather(t, v.Ordered(0, Entry{}, forNeedles)),
		"OrderedBackwards": reversed(gather(t, v.OrderedBackwards(0, forNeedles))),
	} {
		var got []string
		for _, e := range messagesAmong(entries) {
			got = append(got, string(e.Payload()))
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s gave %q, not %q", way, got, want)
		}
	}
}

func TestAPayloadFilterJudgesTheTextOfSealedEvents(t *testing.T) {
	l, _ := haystack(t, t.TempDir(), 200, 0, 77, 199)
	file := message("a file")
	file.Blobs = []chain.BlobRef{{Hash: chain.ID{1}}}
	say(t, l, file)
	finds(t, l, "needle 0", "needle 77", "needle 199", "a file")
}

func TestAReaderThatFindsNothingStillHasTurns(t *testing.T) {
	l, _ := haystack(t, t.TempDir(), 2*mostPassedOver+100)
	if turns := len(readAll(t, l, l.View().Read(0, 0, forNeedles))); turns != 2 {
		t.Fatalf("it had %d", turns)
	}
}

func TestAPayloadFilterHidesNoErasure(t *testing.T) {
	l, messages := haystack(t, t.TempDir(), 200, 5, 100, 195)
	finds(t, l, "needle 5", "needle 100", "needle 195")
	follower := l.View().Read(l.View().Cursor(), 0, forNeedles)
	erasure, err := l.View().State().Erase(messages[100].Author, messages[100].Ref())
	check(t, err)
	say(t, l, erasure)
	say(t, l, message("hay")) // by which the erasure has been judged
	if told := messagesAmong(readAll(t, l, follower)); len(told) != 1 || told[0].ID != messages[100].ID || !told[0].Retracted || !told[0].Erased {
		t.Errorf("a follower was told %+v", told)
	}
	finds(t, l, "needle 5", "", "needle 195")
}

func TestAPayloadFilterHidesNoDamage(t *testing.T) {
	dir := t.TempDir()
	l, messages := haystack(t, dir, 200, 150)
	body := messages[40].Signed().Body
	for _, path := range filesUnder(t, dir+"/groups") {
		data, err := os.ReadFile(path)
		check(t, err)
		if at := bytes.Index(data, body); at >= 0 {
			data[at]++ // the salt, which the cipher's tag does not cover
			check(t, os.WriteFile(path, data, 0o600))
		}
	}
	readAll(t, l, l.View().Read(0, 0, forNeedles))
	if found := l.Damage(); found.Bodies != 1 {
		t.Errorf("found %+v", found)
	}
	finds(t, l, "", "needle 150")
}
