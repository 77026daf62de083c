//go:build !js

package ops

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Fields returns those of a struct that appear in JSON, by their names there.
func Fields(t reflect.Type) map[string]reflect.StructField {
	fields := map[string]reflect.StructField{}
	if t.Kind() != reflect.Struct {
		return fields
	}
	for _, field := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); field.IsExported() && name != "-" && (name != "" || !field.Anonymous) {
			fields[cmp.Or(name, strings.ToLower(field.Name))] = field
		}
	}
	return fields
}

// publicArguments joins a request's query with its body, if that is not the operation's input, into one JSON object.
// It refuses a name that it does not know, since a misspelt filter or lifetime must not pass for none.
func publicArguments(op Spec, r *http.Request) (_ json.RawMessage, err error) {
	args := map[string]json.RawMessage{}
	if op.Input == NoInput {
		if err := readArguments(r.Body, args); err != nil {
			return nil, err
		}
	}
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, err
	}
	fields := Fields(op.Args)
	fields["group"] = reflect.StructField{Type: reflect.TypeFor[string]()}
	for name, texts := range query {
		if _, twice := args[name]; twice {
			return nil, fmt.Errorf("%.80q is in both the query and the body", name)
		}
		if args[name], err = fromQuery(fields[name].Type, texts); err != nil {
			return nil, fmt.Errorf("%.80q %w", name, err)
		}
	}
	for name, value := range args {
		field, known := fields[name]
		if !known {
			return nil, fmt.Errorf("%s takes no %.80q, only %s", op.Name, name, strings.Join(slices.Sorted(maps.Keys(fields)), ", "))
		}
		if err := json.Unmarshal(value, reflect.New(field.Type).Interface()); err != nil {
			return nil, fmt.Errorf("%q cannot be %.80s", name, value)
		}
	}
	return json.Marshal(args)
}

func readArguments(body io.Reader, args map[string]json.RawMessage) error {
	text, err := io.ReadAll(io.LimitReader(body, maxRequest+1))
	if err != nil || len(text) <= maxRequest && len(bytes.TrimSpace(text)) == 0 {
		return err
	}
	if len(text) > maxRequest || !utf8.Valid(text) || json.Unmarshal(text, &args) != nil {
		return fmt.Errorf("the body is to be empty, or a JSON object in UTF-8 of at most %d bytes", maxRequest)
	}
	return nil
}

// fromQuery spells a parameter in JSON, by its type if it has one. The caller finds out whether the value fits.
func fromQuery(t reflect.Type, texts []string) (json.RawMessage, error) {
	if t == nil {
		return nil, nil
	}
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch zero, text := reflect.Zero(t), texts[0]; {
	case !utf8.ValidString(strings.Join(texts, " ")):
		return nil, errors.New("is not UTF-8")
	case t.Kind() == reflect.Slice && t.Elem().Kind() != reflect.Uint8:
		return json.Marshal(texts)
	case len(texts) > 1:
		return nil, errors.New("is given twice")
	case t.Kind() == reflect.Bool:
		if on, err := strconv.ParseBool(cmp.Or(text, "true")); err == nil {
			return json.Marshal(on)
		}
	case (zero.CanInt() || zero.CanUint() || zero.CanFloat() || t.Kind() == reflect.Map) && json.Valid([]byte(text)):
		return json.RawMessage(text), nil
	}
	return json.Marshal(texts[0])
}
