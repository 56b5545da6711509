package alerts

import (
	"context"
	"fmt"
	"slices"
	"time"

	"tidemark/internal/backend"
	"tidemark/internal/human"
	"tidemark/internal/notify"
	"tidemark/internal/usererr"
	"tidemark/offsets/alert"
	"tidemark/store"
)

const (
	pollInterval = time.Second / 2
	sendTimeout  = 30 * time.Second // for a notice, which may take a request for each item
	giveUpAfter  = 24 * time.Hour
)

// Notifier is the leader's job that sends a cluster's notices. One that fails is tried again, ever more slowly, for a day.
type Notifier struct{ Cluster *backend.Cluster }

// Run sends notices until ctx ends. A destination gets one at a time, and holds up no other.
func (n Notifier) Run(ctx context.Context) {
	var busy []int64
	done := make(chan int64)
	for ctx.Err() == nil {
		due, err := n.Cluster.Store.DueDeliveries(ctx, n.Cluster.Name, busy)
		n.Cluster.LogFailure(ctx, "listing notices", err)
		for _, delivery := range due {
			busy = append(busy, delivery.To.ID)
			go func() {
				n.deliver(ctx, delivery)
				done <- delivery.To.ID
			}()
		}
		select {
		case id := <-done:
			busy = slices.DeleteFunc(busy, func(other int64) bool { return other == id })
		case <-time.After(pollInterval):
		case <-ctx.Done():
		}
	}
	for range busy {
		<-done
	}
}

// deliver goes on when ctx ends, since a notice that is cut off would be sent twice.
func (n Notifier) deliver(ctx context.Context, delivery store.Delivery) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), sendTimeout+10*time.Second)
	defer cancel()
	retriable, failure := send(ctx, n.Cluster, delivery)
	var wait time.Duration // until the next try; the database keeps the count, so that this holds across restarts
	if retriable && time.Since(delivery.Notice.Time) < giveUpAfter {
		wait = time.Second << min(delivery.Tries, 8)
	}
	err := n.Cluster.Store.RecordAttempt(ctx, delivery, human.Error(failure), wait)
	if gaveUp := retriable && wait == 0; gaveUp && err == nil {
		// Notices may come faster than tries at a destination that hangs, and would then pile up for ever.
		err = n.Cluster.Store.DropNotices(ctx, n.Cluster.Name, delivery.To.ID, time.Now().Add(-giveUpAfter))
	}
	if err != nil {
		n.Cluster.LogFailure(ctx, "delivering a notice", err)
		time.Sleep(pollInterval) // the notice is still due, and would be sent again at once
	}
}

// send sends one notice. What it says of a failure holds no secret.
func send(ctx context.Context, cluster *backend.Cluster, d store.Delivery) (retriable bool, failure error) {
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	endpoint, err := endpointOf(ctx, cluster, d.To)
	if err != nil {
		return true, err
	}
	sender, err := notify.New(*endpoint)
	if err != nil {
		return false, err
	}
	var id string
	if d.ID != 0 {
		id = fmt.Sprintf("%d-%d", d.ID, d.Notice.Time.Unix())
	}
	for i := range d.Notice.Items {
		if item := &d.Notice.Items[i]; item.Key == "" { // it belongs to no rule
			item.Key = fmt.Sprintf("tidemark-%d-%d", d.Notice.Time.UnixMicro(), i)
		}
	}
	err = sender.Send(ctx, id, &d.Notice)
	return err != nil && notify.Retriable(err), err
}

func endpointOf(ctx context.Context, cluster *backend.Cluster, to alert.Destination) (*alert.Endpoint, error) {
	if endpoint, declared := cluster.Alerting.Endpoints[to.Name]; declared && to.Declared {
		return &endpoint, nil
	}
	endpoint, err := cluster.Store.Endpoint(ctx, to.ID)
	if err == nil && (endpoint == nil || to.Declared) { // by a process with a newer file, which may yet take over
		return nil, usererr.Unavailable.Errorf(store.ProblemUndeclared)
	}
	return endpoint, err
}
