package main

import (
	"os"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

func unescape(ts *testscript.TestScript, text string) string {
	return must(strconv.Unquote(`"` + text + `"`))(ts)
}

func cmdWrite(ts *testscript.TestScript, args []string) {
	var content string
	for _, part := range args[1:] {
		times := 1
		if head, rest, found := strings.Cut(part, "*"); found {
			times, part = must(strconv.Atoi(head))(ts), rest
		}
		content += strings.Repeat(unescape(ts, part), times)
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(content), 0o600))
}

func cmdDamage(ts *testscript.TestScript, args []string) {
	content := []byte(ts.ReadFile(args[0]))
	content[len(content)/2] ^= 1
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), content, 0o600))
}

func cmdMode(ts *testscript.TestScript, args []string) {
	info := must(os.Stat(ts.MkAbs(args[1])))(ts)
	if got := strconv.FormatUint(uint64(info.Mode().Perm()), 8); got != args[0] {
		ts.Fatalf("mode is %s, want %s", got, args[0])
	}
}
