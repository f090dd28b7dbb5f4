// Package logging is the one way to CoreDNS's log. It escapes each message, so
// that text from a cluster can neither forge a line nor control a terminal.
//
// It escapes with -log-format json too. JSON keeps a message on one line, but
// passes bidi controls, and a viewer that decodes it would show the rest raw.
package logging

import (
	"fmt"
	"log/slog"

	clog "github.com/coredns/coredns/plugin/pkg/log"

	"example.com/coredns-activegroups/internal/wording"
)

// Logger writes the log lines of one plugin.
type Logger struct {
	plugin string
	out    clog.P
}

// New returns the logger of a plugin.
func New(plugin string) Logger { return Logger{plugin: plugin, out: clog.NewWithPlugin(plugin)} }

// Info logs a message.
func (l Logger) Info(message string) { l.out.Info(wording.Escape(message)) }

// Infof logs a formatted message.
func (l Logger) Infof(format string, args ...any) { l.Info(fmt.Sprintf(format, args...)) }

// Warning logs a warning.
func (l Logger) Warning(message string) { l.out.Warning(wording.Escape(message)) }

// Warningf logs a formatted warning.
func (l Logger) Warningf(format string, args ...any) { l.Warning(fmt.Sprintf(format, args...)) }

// Error logs an error.
func (l Logger) Error(message string) { l.out.Error(wording.Escape(message)) }

// Errorf logs a formatted error.
func (l Logger) Errorf(format string, args ...any) { l.Error(fmt.Sprintf(format, args...)) }

// InfoAttrs logs a message, and in the JSON format its fields too. CoreDNS takes fields at no other level.
// A field of a type that slog does not know is logged as text, except for a list of strings.
func (l Logger) InfoAttrs(message string, fields ...slog.Attr) {
	if !clog.IsJSON() {
		l.Info(message)
		return
	}
	fields = append([]slog.Attr{slog.String("plugin", l.plugin)}, fields...)
	clog.InfoAttrs(wording.Escape(message), escapeFields(fields)...)
}

func escapeFields(fields []slog.Attr) []slog.Attr {
	escaped := make([]slog.Attr, len(fields))
	for i, field := range fields {
		escaped[i] = slog.Attr{Key: wording.Escape(field.Key), Value: escapeValue(field.Value.Resolve())}
	}
	return escaped
}

func escapeValue(value slog.Value) slog.Value {
	switch value.Kind() {
	case slog.KindGroup:
		return slog.GroupValue(escapeFields(value.Group())...)
	case slog.KindString, slog.KindAny:
		if texts, ok := value.Any().([]string); ok {
			return slog.AnyValue(wording.EscapeEach(texts))
		}
		return slog.StringValue(wording.Escape(value.String()))
	default:
		return value
	}
}
