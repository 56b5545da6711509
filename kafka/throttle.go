package kafka

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"tidemark/internal/pace"
)

const (
	// A broker holds a client to its quota over the last 11 seconds, so after that long a burst no longer counts.
	maxThrottleWait = 12 * time.Second
	// A broker withholds all of an answer that is over the quota, and throttles for as long as it would take to send.
	// So for a while after that, fetches from it are small, and get through in turn.
	throttledFetchBytes = 64 << 10
	throttleMemory      = 30 * time.Second
)

// ThrottledError is a request that a broker's quota holds back for longer than its caller can wait.
type ThrottledError struct{ Wait time.Duration }

func (e ThrottledError) Error() string {
	wait := max(e.Wait.Round(time.Second), time.Second)
	return fmt.Sprintf("Kafka has throttled Tidemark, which is over its quota; try again in %s", wait)
}

// Throttled reports whether an error is a ThrottledError.
func Throttled(err error) bool {
	_, is := errors.AsType[ThrottledError](err)
	return is
}

// Throttle is what quotas have done to the fetches of one reading, such as a page. Together they wait only so long.
type Throttle struct {
	mu    sync.Mutex
	since time.Time
}

type throttleKey struct{}

// WatchThrottle returns the throttle that the fetches with the returned context share. A context that has one keeps it.
func WatchThrottle(ctx context.Context) (context.Context, *Throttle) {
	if t, found := ctx.Value(throttleKey{}).(*Throttle); found {
		return ctx, t
	}
	t := &Throttle{}
	return context.WithValue(ctx, throttleKey{}, t), t
}

// Seen reports whether any of the fetches was throttled.
func (t *Throttle) Seen() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return !t.since.IsZero()
}

// note returns when the first fetch was throttled, which may be now.
func (t *Throttle) note() time.Time {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.since.IsZero() {
		t.since = time.Now()
	}
	return t.since
}

// waitOut waits for as long as a broker has asked. If that is too long, it fails at once.
func (t *Throttle) waitOut(ctx context.Context, wait time.Duration) error {
	limit := t.note().Add(maxThrottleWait)
	if deadline, set := ctx.Deadline(); set && deadline.Before(limit) {
		limit = deadline
	}
	if wait > time.Until(limit) {
		return ThrottledError{wait}
	}
	pace.Sleep(ctx, wait)
	return ctx.Err()
}
