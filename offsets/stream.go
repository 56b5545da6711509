package offsets

import "errors"

// Stream hands over rows one at a time, for lists that are too long to hold. It ends at the first error, its own or that of use.
// A row is valid only until use returns. Each call starts again from the first row.
type Stream[T any] func(use func(*T) error) error

// StreamOf returns rows that are in memory as a stream.
func StreamOf[T any](rows []T) Stream[T] {
	return func(use func(*T) error) error {
		for i := range rows {
			if err := use(&rows[i]); err != nil {
				return err
			}
		}
		return nil
	}
}

// Where leaves out the rows that fail a test.
func (s Stream[T]) Where(keep func(*T) bool) Stream[T] {
	return func(use func(*T) error) error {
		return s(func(row *T) error {
			if !keep(row) {
				return nil
			}
			return use(row)
		})
	}
}

var errEnough = errors.New("no more rows are wanted")

// First returns the first rows, at most n, which is not 0.
func (s Stream[T]) First(n int) (rows []T, err error) {
	err = s(func(row *T) error {
		rows = append(rows, *row)
		if len(rows) == n {
			return errEnough
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		return rows, nil
	}
	return rows, err
}
