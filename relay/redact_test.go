package relay

import (
	"errors"
	"log/slog"
	"strings"
	"testing"
)

func TestLoggedErrorsHoldNoAddress(t *testing.T) {
	for text, want := range map[string]string{
		"read tcp4 192.0.2.1:7420->192.0.2.2:4531: reset":        "read tcp4 [address]->[address]: reset",
		"write tcp6 [2001:db8::1]:7420->[fe80::2%eth0]:4: reset": "write tcp6 [address]->[address]: reset",
		"dial /ip6/2001:db8::2/tcp/1 and /ip4/192.0.2.2/tcp/1":   "dial [address]/tcp/1 and /ip4/[address]/tcp/1",
	} {
		var out strings.Builder
		slog.New(redactor{slog.NewTextHandler(&out, nil)}).With("group", "g").Info("ended", "cause", errors.New(text))
		if !strings.Contains(out.String(), `group=g cause="`+want+`"`) {
			t.Errorf("logged %s", &out)
		}
	}
}
