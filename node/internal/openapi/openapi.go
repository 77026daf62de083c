// Package openapi describes the operations under [ops.PublicPrefix] as an OpenAPI 3.1 document.
// Only its own test uses it, to keep docs/openapi.json true, so none of it is in the product.
package openapi

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"

	"github.com/invopop/jsonschema"

	"idrelay/node/internal/ops"
)

type object = map[string]any

const introduction = "A node serves this API on the Unix socket run/control.sock in its home. " +
	"A body of type application/x-ndjson is one JSON object a line, and its schema is that of a line. " +
	"Later versions only add operations, arguments, fields and codes. api.md has the rules, and examples."

// document must run in the module's root, since it takes its descriptions from the source.
func document(operations []ops.Spec) ([]byte, error) {
	s, err := newSchemas()
	if err != nil {
		return nil, err
	}
	paths := object{}
	for _, op := range operations {
		paths[ops.PublicPrefix+op.Name] = object{"post": operation(s, op)}
	}
	failure := object{
		"description": "The operation was refused, or failed before it had answered anything.",
		"content":     content(ops.JSONType, s.of(reflect.TypeFor[ops.Failure]())),
	}
	group := object{
		"name": "group", "in": "query", "schema": object{"type": "string"},
		"description": "The group's name, or at least 4 digits of its ID. By default it is the one that group/use saved, or else the only one.",
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", "  ")
	err = encoder.Encode(struct {
		OpenAPI    string   `json:"openapi"`
		Info       object   `json:"info"`
		Servers    []object `json:"servers"`
		Paths      object   `json:"paths"`
		Components object   `json:"components"`
	}{
		"3.1.0", object{"title": "idrelay", "version": "2", "description": introduction},
		[]object{{"url": "http://idrelay", "description": "Any host name will do, since the connection is to the socket."}},
		paths, object{"schemas": s.named, "responses": object{"Failure": failure}, "parameters": object{"group": group}},
	})
	return bytes.ReplaceAll(text.Bytes(), []byte(`"#/$defs/`), []byte(`"#/components/schemas/`)), err
}

func content(mediaType string, schema any) object { return object{mediaType: object{"schema": schema}} }

func operation(s *schemas, op ops.Spec) object {
	words := strings.Split(op.Name, "/")
	id := words[0]
	for _, word := range words[1:] {
		id += capital(word)
	}
	o := object{
		"operationId": id, "summary": op.Doc, "tags": words[:1],
		"responses": object{"200": answer(s, op), "default": object{"$ref": "#/components/responses/Failure"}},
	}
	parameters := []object{{"$ref": "#/components/parameters/group"}}
	if op.Input != ops.NoInput {
		o["requestBody"] = input(s, op)
		for name, schema := range s.properties(op.Args).FromOldest() {
			parameters = append(parameters, object{"name": name, "in": "query", "schema": schema})
		}
	} else if len(ops.Fields(op.Args)) > 0 {
		o["requestBody"] = object{"description": "The arguments. Each may be in the query instead.", "content": content(ops.JSONType, s.of(op.Args))}
	}
	o["parameters"] = parameters
	return o
}

func input(s *schemas, op ops.Spec) object {
	switch op.Input {
	case ops.ItemInput:
		return object{"description": "The input, with one item on each line.", "content": content("text/plain", object{"type": "string"})}
	case ops.JSONInput:
		return object{"description": "The input, with one object on each line.", "content": content(ops.LinesType, s.of(op.Line))}
	}
	return object{"description": "The input: any bytes.", "content": object{ops.BytesType: object{}}}
}

func answer(s *schemas, op ops.Spec) object {
	switch ops.AnswerType(op) {
	case ops.JSONType:
		return object{"description": "The result.", "content": content(ops.JSONType, s.of(op.Result))}
	case ops.BytesType:
		outcome := object{"type": "object", "properties": object{"result": s.of(op.Result)}}
		return object{
			"description": "The bytes. If the operation fails part way, the connection is cut.", "content": object{ops.BytesType: object{}},
			"headers": object{ops.Trailer: object{"description": "A trailer, which says what was written.", "content": content(ops.JSONType, outcome)}},
		}
	}
	lines := []*jsonschema.Schema{s.of(op.Result)}
	for _, also := range op.Also {
		lines = append(lines, s.of(also))
	}
	lines = append(lines, s.of(reflect.TypeFor[ops.Failure]()))
	return object{"description": "One object a line, as they come. A Failure is the last.", "content": content(ops.LinesType, object{"anyOf": lines})}
}
