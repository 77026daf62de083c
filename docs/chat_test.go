package docs

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// The app is built as a reader would build it: from the page, in a module of its own.
func TestTheChatAppRuns(t *testing.T) {
	_, source, _ := strings.Cut(read(t, "docs/go-api.md"), "```go\n")
	source, _, _ = strings.Cut(source, "```")
	dir := t.TempDir()
	file, program := filepath.Join(dir, "main.go"), filepath.Join(dir, "chat")
	if err := os.WriteFile(file, []byte(source), 0o600); err != nil {
		t.Fatal(err)
	}
	// A file outside the checkout cannot import what is internal, yet shares the packages that are compiled already.
	if output, err := exec.CommandContext(t.Context(), "go", "build", "-o", program, file).CombinedOutput(); err != nil {
		t.Fatalf("%v:\n%s", err, output)
	}
	chat := exec.CommandContext(t.Context(), program, "laptop")
	chat.Dir, chat.Stdin = dir, strings.NewReader("hello\n")
	if output, err := chat.CombinedOutput(); err != nil || !strings.Contains(string(output), "ticket: idr2") {
		t.Fatalf("%v:\n%s", err, output)
	}
}
