package main

import (
	"context"
	"log"
	"log/slog"
	"strings"

	"github.com/libp2p/go-libp2p/gologshim"
)

// adoptLibraryLogs sends to logger what libraries would write to stderr. Their settings are
// the whole process's, so this is the command's to do, once, and not node.Open's.
func adoptLibraryLogs(logger *slog.Logger) {
	log.SetFlags(0)
	log.SetOutput(plainLog{logger})
	gologshim.SetDefaultHandler(libp2pLog{logger.Handler()})
}

// A plainLog takes the lines of package log, which quic-go, mDNS and UPnP use.
type plainLog struct{ logger *slog.Logger }

func (p plainLog) Write(line []byte) (int, error) {
	if text := strings.TrimSpace(string(line)); strings.Contains(text, "UDP-Buffer-Sizes") {
		p.logger.Info("the system's UDP buffers are small; see `idrelay doctor`", "detail", text)
	} else {
		p.logger.Debug("a library said", "text", text) // anyone on the local network can cause these
	}
	return len(line), nil
}

// A libp2pLog passes on libp2p's errors, and its warnings as detail. It keeps only
// their words and their source, since the values may hold a private member's address.
type libp2pLog struct{ next slog.Handler }

func demoted(level slog.Level) slog.Level {
	if level >= slog.LevelError {
		return slog.LevelWarn
	}
	return slog.LevelDebug
}

func (l libp2pLog) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && l.next.Enabled(ctx, demoted(level))
}

func (l libp2pLog) Handle(ctx context.Context, r slog.Record) error {
	return l.next.Handle(ctx, slog.NewRecord(r.Time, demoted(r.Level), r.Message, r.PC))
}

func (l libp2pLog) WithAttrs(attrs []slog.Attr) slog.Handler {
	for _, attr := range attrs {
		if attr.Key == "logger" {
			l.next = l.next.WithAttrs([]slog.Attr{slog.String("library", "libp2p/"+attr.Value.String())})
		}
	}
	return l
}

func (l libp2pLog) WithGroup(string) slog.Handler { return l }
