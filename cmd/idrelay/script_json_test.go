package main

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

// lookUp follows a dotted path through output that is one JSON object a line.
// A path that begins with a field needs the output to be one line.
func lookUp(output, path string) (any, error) {
	lines := []any{}
	for line := range strings.Lines(output) {
		var object map[string]any
		if err := json.Unmarshal([]byte(line), &object); err != nil {
			return nil, fmt.Errorf("%q is not a JSON object: %w", line, err)
		}
		lines = append(lines, object)
	}
	var value any = lines
	steps := strings.Split(path, ".")
	if _, err := strconv.Atoi(steps[0]); err != nil && path != "len" {
		if len(lines) != 1 {
			return nil, fmt.Errorf("%s needs one object, and there are %d", path, len(lines))
		}
		value = lines[0]
	}
	for _, step := range steps {
		value = child(value, step)
	}
	return value, nil
}

type absent struct{}

func child(value any, step string) any {
	switch value := value.(type) {
	case map[string]any:
		if found, ok := value[step]; ok {
			return found
		}
	case []any:
		if step == "len" {
			return float64(len(value))
		}
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(value) {
			return value[i]
		}
	}
	return absent{}
}

func typeOf(value any) string {
	switch value.(type) {
	case absent:
		return "absent"
	case string:
		return "string"
	case float64:
		return "number"
	case bool:
		return "bool"
	case []any:
		return "list"
	case map[string]any:
		return "object"
	}
	return "null"
}

// text is a string as it is, and anything else as JSON.
func text(value any) string {
	if s, ok := value.(string); ok {
		return s
	}
	encoded, _ := json.Marshal(value) // it came from JSON
	return string(encoded)
}

func field(ts *testscript.TestScript, path string) string {
	value := must(lookUp(ts.ReadFile("stdout"), path))(ts)
	if typeOf(value) == "absent" {
		ts.Fatalf("there is no %s", path)
	}
	return text(value)
}

func cmdCapture(ts *testscript.TestScript, args []string) {
	value := field(ts, args[1])
	if len(args) > 2 {
		if value = pattern(ts, args[2]).FindString(value); value == "" {
			ts.Fatalf("%s does not match %s", args[1], args[2])
		}
	}
	ts.Setenv(args[0], value)
}

func cmdJSON(ts *testscript.TestScript, claims []string) {
	for _, claim := range claims {
		i := strings.IndexAny(claim, "=~:")
		if i < 0 {
			ts.Fatalf("%s is not PATH=VALUE, PATH~PATTERN or PATH:TYPE", claim)
		}
		path, want := claim[:i], claim[i+1:]
		var got string
		if claim[i] == ':' {
			got = typeOf(must(lookUp(ts.ReadFile("stdout"), path))(ts))
		} else {
			got = field(ts, path)
		}
		holds := got == want
		if claim[i] == '~' {
			holds = pattern(ts, `\A(?:`+want+`)\z`).MatchString(got)
		}
		if !holds {
			ts.Fatalf("%s is %q, want %q", path, got, want)
		}
	}
}
