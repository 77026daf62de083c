package main

import (
	"bytes"
	"log/slog"
	"strings"
	"testing"
)

func TestLibrariesReachTheLogWithoutAddresses(t *testing.T) {
	var out bytes.Buffer
	ours := slog.New(slog.NewTextHandler(&out, nil))
	theirs := slog.New(libp2pLog{ours.Handler()}).With("logger", "swarm", "peer", "192.0.2.1")
	theirs.Warn("a detail")
	theirs.Error("the listener closed", "addr", "192.0.2.2")
	fprintf(plainLog{ours}, "mdns: a detail\n")
	fprintf(plainLog{ours}, "failed to sufficiently increase receive buffer size. See https://github.com/quic-go/quic-go/wiki/UDP-Buffer-Sizes for details.\n")
	for text, wanted := range map[string]bool{`"the listener closed" library=libp2p/swarm`: true, "idrelay doctor": true, "a detail": false, "192.0.2.": false} {
		if strings.Contains(out.String(), text) != wanted {
			t.Errorf("%q in the log: want %t, in\n%s", text, wanted, &out)
		}
	}
}
