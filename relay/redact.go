package relay

import (
	"context"
	"log/slog"
	"regexp"
)

var addressText = regexp.MustCompile(`(\d{1,3}\.){3}\d{1,3}(:\d+)?|\[[[:xdigit:]]*:[^\]\s]*\]:\d+|/ip6/[^/\s]+`)

// A redactor takes addresses out of the errors that are logged. The system's
// errors name both ends of a connection, and the far end may be a private member.
type redactor struct{ slog.Handler }

func (r redactor) Handle(ctx context.Context, record slog.Record) error {
	clean := slog.NewRecord(record.Time, record.Level, record.Message, record.PC)
	record.Attrs(func(attr slog.Attr) bool {
		if err, ok := attr.Value.Any().(error); ok {
			attr.Value = slog.StringValue(addressText.ReplaceAllString(err.Error(), "[address]"))
		}
		clean.AddAttrs(attr)
		return true
	})
	return r.Handler.Handle(ctx, clean)
}

func (r redactor) WithAttrs(attrs []slog.Attr) slog.Handler {
	return redactor{r.Handler.WithAttrs(attrs)}
}

func (r redactor) WithGroup(name string) slog.Handler { return redactor{r.Handler.WithGroup(name)} }
