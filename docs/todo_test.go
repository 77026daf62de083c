package docs

import (
	"slices"
	"strings"
	"testing"
)

// node/todo_test.go runs that file on whole nodes.
func TestTheToDoListIsTheOneThatIsTested(t *testing.T) {
	const file = "node/internal/todo/todo.go"
	source := read(t, file)
	if !slices.Contains(examples(t, "docs/go-api.md", "go"), source) {
		t.Errorf("docs/go-api.md does not show %s as it is", file)
	}
	if lines := strings.Count(source, "\n"); lines >= 80 {
		t.Errorf("it has %d lines", lines)
	}
}
