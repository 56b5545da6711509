package records

import (
	"context"
	"sync"
	"time"

	"tidemark/internal/usererr"
)

const (
	maxLargeReadings = 2 // on one cluster in one process; as JSON, each can take six times its size
	largeReadingWait = 10 * time.Second
)

// largeReading is one request's claim to a slot for pages or matches of more than a few megabytes.
type largeReading struct {
	once sync.Once
	err  error
}

// admit waits for a slot, unless it has one. The slot is kept until ctx ends, which for a request is when the page has been sent.
func (l *largeReading) admit(ctx context.Context, slots *Slots) error {
	if slots == nil {
		return nil
	}
	l.once.Do(func() {
		select {
		case slots.largeReadings <- struct{}{}:
			context.AfterFunc(ctx, func() { <-slots.largeReadings })
		case <-ctx.Done():
			l.err = ctx.Err()
		case <-time.After(largeReadingWait):
			l.err = usererr.Busy.Errorf("%d requests are reading large records already, which is the limit. Try again.", maxLargeReadings)
		}
	})
	return l.err
}
