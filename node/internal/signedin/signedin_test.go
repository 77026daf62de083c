package signedin

import (
	"os"
	"strings"
	"testing"
	"time"
)

func TestTheBrowserSeenLongestAgoMakesWay(t *testing.T) {
	r, ids := In(t.TempDir()), []string{}
	for i := range Max + 1 {
		token, err := r.Add(strings.Repeat("é", 1000))
		id := IDOf(token)
		if text, _ := os.ReadFile(r.path(id)); err != nil || len(text) > 256 || strings.Contains(string(text), token) {
			t.Fatalf("stored %q: %v", text, err)
		}
		if err := os.Chtimes(r.path(id), time.Time{}, time.Unix(int64(1000+i), 0)); err != nil {
			t.Fatal(err)
		}
		ids = append(ids, id)
		r.Touch(ids[0])
	}
	if len(r.List()) != Max || !r.Has(ids[0]) || r.Has(ids[1]) {
		t.Errorf("%d are signed in; the first: %t, the second: %t", len(r.List()), r.Has(ids[0]), r.Has(ids[1]))
	}
}

func TestAnIDIsNoPath(t *testing.T) {
	r := In(t.TempDir())
	if _, err := r.Add(""); err != nil || r.Has(".") || r.Remove("..") == nil {
		t.Errorf("a path passes for an ID: %v", err)
	}
}
