package records

import (
	"context"
	"sync"
	"time"

	"tidemark/internal/usererr"
)

const (
	maxLargePages = 2 // on one cluster in one process; as JSON, each can take six times its size
	largePageWait = 10 * time.Second
)

// largePage is one request's claim to a slot for pages of more than a few megabytes.
type largePage struct {
	once sync.Once
	err  error
}

// admit waits for a slot, unless it has one. The slot is kept until ctx ends, which for a request is when the page has been sent.
func (l *largePage) admit(ctx context.Context, slots *Slots) error {
	if slots == nil {
		return nil
	}
	l.once.Do(func() {
		select {
		case slots.largePages <- struct{}{}:
			context.AfterFunc(ctx, func() { <-slots.largePages })
		case <-ctx.Done():
			l.err = ctx.Err()
		case <-time.After(largePageWait):
			l.err = usererr.Busy.Errorf("%d requests are reading large records already, which is the limit. Try again.", maxLargePages)
		}
	})
	return l.err
}
