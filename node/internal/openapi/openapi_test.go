package openapi

import (
	"bytes"
	"flag"
	"os"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"idrelay/node/control/api"
	"idrelay/node/internal/ops"
)

const published = "docs/openapi.json"

var update = flag.Bool("update", false, "rewrite "+published)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestMain(m *testing.M) {
	flag.Parse()
	must(0, os.Chdir("../../.."))
	if *update {
		must(0, os.WriteFile(published, must(document(api.All())), 0o644))
	}
	m.Run()
}

func load() *openapi3.T { return must(openapi3.NewLoader().LoadFromData(must(os.ReadFile(published)))) }

func TestTheDocumentIsCurrent(t *testing.T) {
	if !bytes.Equal(must(os.ReadFile(published)), must(document(api.All()))) {
		t.Errorf("%s is stale; run: go test ./node/internal/openapi -update", published)
	}
}

func TestTheDocumentIsValid(t *testing.T) {
	if err := load().Validate(t.Context()); err != nil {
		t.Error(err)
	}
}

// A client knows a failure among the lines by this field alone.
func TestNoResultLooksLikeAFailure(t *testing.T) {
	for _, op := range api.All() {
		for _, line := range append(op.Also, op.Result) {
			if _, has := ops.Fields(line)["error"]; has {
				t.Errorf("%s gives a %s, which has a field named error", op.Name, line)
			}
		}
	}
}
