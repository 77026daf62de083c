package openapi

import (
	"encoding"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/invopop/jsonschema"
	orderedmap "github.com/pb33f/ordered-map/v2"

	"idrelay/node"
	"idrelay/node/internal/ops"
)

// schemas gathers one for each named type that the operations take or give.
type schemas struct {
	reflector jsonschema.Reflector
	types     map[string]reflect.Type
	named     map[string]*jsonschema.Schema
}

func newSchemas() (*schemas, error) {
	s := &schemas{types: map[string]reflect.Type{}, named: map[string]*jsonschema.Schema{}}
	comments, err := readComments()
	s.reflector = jsonschema.Reflector{Anonymous: true, AllowAdditionalProperties: true, Namer: s.name, Mapper: textual, LookupComment: comments.describe}
	return s, err
}

func capital(word string) string { return strings.ToUpper(word[:1]) + word[1:] }

// name adds the package where a type's own name would be unclear, or is taken.
func (s *schemas) name(t reflect.Type) string {
	if t.Name() == "" {
		return ""
	}
	name, from := capital(t.Name()), path.Base(t.PkgPath())
	plain := slices.Contains([]string{"node", "ops", "api"}, from) || strings.HasPrefix(name, capital(from))
	if taken := s.types[name]; taken != nil && taken != t || !plain {
		name = capital(from) + name
	}
	s.types[name] = t
	return name
}

func textual(t reflect.Type) *jsonschema.Schema {
	switch {
	case t == reflect.TypeFor[node.ID]():
		return &jsonschema.Schema{Type: "string", Pattern: "^[0-9a-f]{64}$"}
	case t.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		return &jsonschema.Schema{Type: "string"}
	case t.Kind() == reflect.Int64 || t.Kind() == reflect.Uint64:
		return &jsonschema.Schema{Type: "integer", Format: "int64"}
	}
	return nil
}

// of returns a type's schema, which for a named one is a reference.
func (s *schemas) of(t reflect.Type) *jsonschema.Schema {
	schema := s.reflector.ReflectFromType(t)
	for name, named := range schema.Definitions {
		allowForNil(named, s.types[name])
		s.named[name] = named
	}
	schema.Version, schema.Definitions = "", nil
	return schema
}

// properties returns those of a struct, which it leaves unnamed.
func (s *schemas) properties(t reflect.Type) *orderedmap.OrderedMap[string, *jsonschema.Schema] {
	return s.reflector.ReflectFromType(t).Definitions[s.name(t)].Properties
}

// allowForNil adds what the reflector does not know of encoding/json: a nil is null, and a nil that is embedded has no fields.
func allowForNil(schema *jsonschema.Schema, t reflect.Type) {
	fields := ops.Fields(t)
	schema.Required = slices.DeleteFunc(schema.Required, func(name string) bool {
		index := fields[name].Index
		return len(index) > 1 && t.FieldByIndex(index[:len(index)-1]).Type.Kind() == reflect.Pointer
	})
	for _, name := range schema.Required {
		if field, ok := fields[name]; ok && slices.Contains([]reflect.Kind{reflect.Pointer, reflect.Slice, reflect.Map}, field.Type.Kind()) {
			property := schema.Properties.Value(name)
			nullable := &jsonschema.Schema{AnyOf: []*jsonschema.Schema{property, {Type: "null"}}, Description: property.Description}
			property.Description = ""
			schema.Properties.Set(name, nullable)
		}
	}
}
