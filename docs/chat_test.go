package docs

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// The app is built as a reader would build it: from the page, in a module of its own.
func TestTheChatAppRuns(t *testing.T) {
	_, source, _ := strings.Cut(read(t, "docs/go-api.md"), "```go\n")
	source, _, _ = strings.Cut(source, "```")
	checkout, err := filepath.Abs("..")
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	// Our own requirements and sums spare it the network.
	module := strings.Replace(read(t, "go.mod"), "module idrelay", "module chat", 1) +
		"\nrequire idrelay v0.0.0\nreplace idrelay => " + strconv.Quote(checkout) + "\n"
	for name, text := range map[string]string{"main.go": source, "go.mod": module, "go.sum": read(t, "go.sum")} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	chat := exec.CommandContext(t.Context(), "go", "run", ".", "laptop")
	chat.Dir, chat.Stdin = dir, strings.NewReader("hello\n")
	if output, err := chat.CombinedOutput(); err != nil || !strings.Contains(string(output), "ticket: idr2") {
		t.Fatalf("%v:\n%s", err, output)
	}
}
