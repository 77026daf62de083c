package openapi

import (
	"cmp"
	"reflect"
	"regexp"
	"strings"

	"github.com/invopop/jsonschema"

	"idrelay/node/internal/ops"
)

// comments holds the doc comments of types and fields, under keys such as idrelay/node.Query.After.
type comments map[string]string

// everywhere describes the fields that mean the same in every type, and so have no comment in any.
var everywhere = map[string]string{
	"who":         "A member: its name, label or ID, or a unique prefix of the ID.",
	"lifetime_ms": "How long it lasts from now, in milliseconds.",
	"words":       "The recovery words.",
	"channel":     "A channel's name. Where it is written to or watched, the default is general.",
	"account":     "An account of the edge: its name or ID.",
	"since_ms":    "Leaves out what was written before this Unix time, in milliseconds.",
	"until_ms":    "Leaves out what was written from this Unix time on, in milliseconds.",
	"text":        "The bytes, if they are UTF-8.",
	"data":        "The bytes in base64, in place of text.",
	"time_ms":     "Unix time, in milliseconds.",
	"expires_ms":  "When it expires: Unix time, in milliseconds.",
}

// explainedBy finds, in a type's comment, the type that has the comments for its fields.
var (
	explainedBy = regexp.MustCompile(`(?:as|is a|is an) (node\.\w+) (?:explains|in JSON)`)
	goName      = regexp.MustCompile(`[\w.]*\w`)
)

func readComments() (comments, error) {
	var r jsonschema.Reflector
	for _, dir := range []string{"chain", "media", "node", "relay"} {
		if err := r.AddGoComments("idrelay", dir); err != nil {
			return nil, err
		}
	}
	return r.CommentMap, nil
}

func key(t reflect.Type) string { return t.PkgPath() + "." + t.Name() }

// describe returns the comment of a type or of one of its fields, with the fields named as they are in JSON.
func (c comments) describe(t reflect.Type, fieldName string) string {
	text := c[key(t)]
	inJSON := map[string]string{}
	for name, field := range ops.Fields(t) {
		inJSON[field.Name] = name
	}
	if field, ok := ops.Fields(t)[inJSON[fieldName]]; ok {
		var borrowed, ofType string
		if match := explainedBy.FindStringSubmatch(text); match != nil {
			borrowed = c["idrelay/"+match[1]+"."+fieldName]
		}
		if field.Type.Kind() == reflect.String {
			ofType = c[key(field.Type)]
		}
		text = cmp.Or(c[key(t)+"."+fieldName], borrowed, everywhere[inJSON[fieldName]], ofType)
	} else if fieldName != "" {
		return ""
	}
	return goName.ReplaceAllStringFunc(strings.Join(strings.Fields(text), " "), func(word string) string {
		if name, ok := inJSON[word]; ok && word != "ID" && word != t.Name() {
			return "`" + name + "`"
		}
		return word
	})
}
