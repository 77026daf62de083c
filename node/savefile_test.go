package node_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"idrelay/node"
)

func TestAFileIsSavedUnderTheNameThatItWasFirstSentWith(t *testing.T) {
	simulate(t, func(w *world) {
		team, dir := w.team("ana", "ben"), t.TempDir()
		var file node.File
		for i, name := range []string{"../../notes.txt", "notes.exe"} {
			sent, same, err := team[i].g.PublishFile(w.Context(), node.Message{Payload: []byte(name)}, strings.NewReader("milk"))
			if w.check(err); i == 0 {
				file = same
			}
			team[1-i].gets(time.Minute, sent.ID)
		}
		for _, want := range []string{"notes.txt", "notes (2).txt"} {
			path, _, err := team[1].g.SaveFile(w.Context(), file.Blob.String(), dir, nil)
			w.check(err)
			if content, _ := os.ReadFile(path); path != filepath.Join(dir, want) || string(content) != "milk" {
				t.Errorf("saved %q as %s, not as %s", content, path, want)
			}
		}
	})
}
