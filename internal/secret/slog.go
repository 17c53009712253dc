package secret

import (
	"context"
	"fmt"
	"log/slog"
	"reflect"
)

// Handler returns a handler that masks each record's message and attributes before next sees them.
func (m *Masker) Handler(next slog.Handler) slog.Handler { return handler{m, next} }

type handler struct {
	masker *Masker
	next   slog.Handler
}

func (h handler) Enabled(ctx context.Context, level slog.Level) bool {
	return h.next.Enabled(ctx, level)
}

func (h handler) Handle(ctx context.Context, record slog.Record) error {
	masked := slog.NewRecord(record.Time, record.Level, h.masker.Mask(record.Message), record.PC)
	record.Attrs(func(attr slog.Attr) bool {
		masked.AddAttrs(h.mask(attr))
		return true
	})
	return h.next.Handle(ctx, masked)
}

func (h handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return handler{h.masker, h.next.WithAttrs(h.maskAll(attrs))}
}

func (h handler) WithGroup(name string) slog.Handler {
	return handler{h.masker, h.next.WithGroup(name)}
}

func (h handler) maskAll(attrs []slog.Attr) []slog.Attr {
	masked := make([]slog.Attr, len(attrs))
	for i, attr := range attrs {
		masked[i] = h.mask(attr)
	}
	return masked
}

func (h handler) mask(attr slog.Attr) slog.Attr {
	value := attr.Value.Resolve()
	switch value.Kind() {
	case slog.KindGroup:
		value = slog.GroupValue(h.maskAll(value.Group())...)
	case slog.KindString:
		value = slog.StringValue(h.masker.Mask(value.String()))
	case slog.KindAny:
		// Always as text: next might otherwise print more of the value than was checked here.
		value = slog.StringValue(h.masker.Mask(describe(value)))
	default:
		if masked := h.masker.Mask(value.String()); masked != value.String() {
			value = slog.StringValue(masked)
		}
	}
	return slog.Attr{Key: h.masker.Mask(attr.Key), Value: value}
}

func describe(value slog.Value) string {
	if v := reflect.ValueOf(value.Any()); v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8 {
		return string(v.Bytes())
	}
	return fmt.Sprintf("%+v", value.Any())
}
