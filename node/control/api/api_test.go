package api

import (
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func names(picks func(Spec) bool) (picked []string) {
	for _, op := range All() {
		if picks(op) {
			picked = append(picked, op.Name)
		}
	}
	return picked
}

func TestEachOperationDescribesItself(t *testing.T) {
	all := names(func(Spec) bool { return true })
	if len(all) == 0 || len(slices.Compact(slices.Clone(all))) != len(all) {
		t.Fatalf("the names are not unique: %q", all)
	}
	route, argument := regexp.MustCompile(`^[a-z]+(/[a-z]+)*$`), regexp.MustCompile(`^[a-z]+(_[a-z]+)*$`)
	for _, op := range All() {
		if !route.MatchString(op.Name) || op.Doc == "" || op.Args.Kind() != reflect.Struct || op.Result.Kind() == reflect.Interface {
			t.Errorf("%q needs a plain name, a Doc, a struct of arguments and a concrete result", op.Name)
			continue
		}
		for _, field := range reflect.VisibleFields(op.Args) {
			// Every request has a group, beside its arguments.
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); !field.Anonymous && (!argument.MatchString(name) || name == "group") {
				t.Errorf("%s: the argument %s cannot be %q in JSON", op.Name, field.Name, name)
			}
		}
	}
}

// The console is on a TCP port, so the key, the node's other ports and the edge's secrets stay with the socket.
func TestTheConsoleIsKeptFromSecretsAndPorts(t *testing.T) {
	offered := names(func(op Spec) bool { return op.Console })
	for _, name := range offered {
		if slices.Contains([]string{"backup", "export", "call/join"}, name) || strings.HasPrefix(name, "edge/") {
			t.Errorf("the console may call %s", name)
		}
	}
	if !slices.Contains(offered, "send/file") {
		t.Errorf("the console has only %q", offered)
	}
}
