package offsets

import "tidemark/internal/human"

// Maybe is a value that may be absent or unknown. Tidemark never uses 0 or -1 for that.
type Maybe[T comparable] struct {
	Value T
	Known bool
}

// Some returns a known value.
func Some[T comparable](value T) Maybe[T] { return Maybe[T]{Value: value, Known: true} }

// Pointer returns the value, or nil if it is unknown.
func (m Maybe[T]) Pointer() *T {
	if !m.Known {
		return nil
	}
	return &m.Value
}

// OrNone prints an offset that may be absent.
func OrNone(offset Maybe[int64]) string {
	if !offset.Known {
		return "none"
	}
	return human.Number(offset.Value)
}
