package alerts

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"tidemark/internal/backend"
	"tidemark/internal/pace"
	"tidemark/store"
)

const (
	pollInterval = time.Second / 2
	postTimeout  = 10 * time.Second
	giveUpAfter  = 24 * time.Hour
)

// Notifier is the leader's job that sends a cluster's notices. One that fails is tried again, ever more slowly, for a day.
type Notifier struct{ Cluster *backend.Cluster }

// Run sends notices until ctx ends.
func (n Notifier) Run(ctx context.Context) {
	for ; ctx.Err() == nil; pace.Sleep(ctx, pollInterval) {
		due, err := n.Cluster.Store.DueDeliveries(ctx, n.Cluster.Name)
		n.Cluster.LogFailure(ctx, "listing notices", err)
		var wg sync.WaitGroup
		for _, delivery := range due {
			wg.Go(func() { n.deliver(ctx, delivery) })
		}
		wg.Wait()
	}
}

// deliver goes on when ctx ends, since a notice that is cut off would be sent twice.
func (n Notifier) deliver(ctx context.Context, delivery store.Delivery) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*postTimeout)
	defer cancel()
	problem, retriable := post(ctx, delivery)
	var wait time.Duration // until the next try; the database keeps the count, so that this holds across restarts
	if retriable && time.Since(delivery.Notice.Time) < giveUpAfter {
		wait = time.Second << min(delivery.Tries, 8)
	}
	n.Cluster.LogFailure(ctx, "delivering a notice", n.Cluster.Store.RecordAttempt(ctx, delivery, problem, wait))
}

// post sends one notice. What it says of a failure leaves out the URL, which is a secret.
func post(ctx context.Context, d store.Delivery) (problem string, retriable bool) {
	body, _ := json.Marshal(d.Notice) // cannot fail for these types
	if d.To.Slack {
		body, _ = json.Marshal(struct {
			Text string `json:"text"`
		}{d.Notice.Chat()})
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, d.To.URL, bytes.NewReader(body))
	if err != nil {
		return "The URL cannot be read.", false
	}
	request.Header.Set("Content-Type", "application/json")
	if d.ID != 0 {
		request.Header.Set("Idempotency-Key", fmt.Sprintf("%d-%d", d.ID, d.Notice.Time.Unix()))
	}
	client := http.Client{Timeout: postTimeout, CheckRedirect: func(*http.Request, []*http.Request) error {
		return http.ErrUseLastResponse
	}}
	response, err := client.Do(request)
	if err != nil {
		return fmt.Sprintf("The destination cannot be reached: %v.", errors.Unwrap(err)), true
	}
	_ = response.Body.Close()
	if code := response.StatusCode; code >= http.StatusMultipleChoices {
		retriable = code >= 500 || code == http.StatusTooManyRequests || code == http.StatusRequestTimeout
		return fmt.Sprintf("The destination answered %d %s.", code, http.StatusText(code)), retriable
	}
	return "", false
}
