package ops

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"tidemark/internal/pace"
	"tidemark/internal/parse"
	"tidemark/internal/usererr"
	"tidemark/offsets/alert"
	"tidemark/offsets/audit"
	"tidemark/store"
)

// AddDestination adds a destination, for all clusters, and fills in its id.
func (d *Desk) AddDestination(ctx context.Context, to *alert.Destination) error {
	to.Name, to.URL = strings.TrimSpace(to.Name), strings.TrimSpace(to.URL)
	if err := cmp.Or(d.Actor.NeedAdmin(), usererr.InField("name", parse.CheckText("name", to.Name, 100))); err != nil {
		return err
	}
	address, err := url.Parse(to.URL)
	if err != nil || address.Host == "" || address.Scheme != "https" && address.Scheme != "http" {
		return usererr.InField("url", usererr.Invalid.Errorf("Give a URL that starts with https:// or http://."))
	}
	to.Name = cmp.Or(to.Name, address.Host)
	return d.store.CreateDestination(ctx, to, &audit.Entry{Actor: d.Actor.Name, Action: "destination.created", Subject: to.Name, Detail: "At " + address.Host + "."})
}

func (d *Desk) destination(ctx context.Context, id int64) (alert.Destination, error) {
	if err := d.Actor.NeedAdmin(); err != nil {
		return alert.Destination{}, err
	}
	all, err := d.store.Destinations(ctx)
	if i := slices.IndexFunc(all, func(to alert.Destination) bool { return to.ID == id }); i >= 0 {
		return all[i], nil
	}
	return alert.Destination{}, cmp.Or(err, usererr.NotFound.Errorf("There is no destination %d.", id))
}

// DeleteDestination deletes a destination that no rule uses.
func (d *Desk) DeleteDestination(ctx context.Context, id int64) error {
	to, err := d.destination(ctx, id)
	if err != nil {
		return err
	}
	return d.store.DeleteDestination(ctx, to, &audit.Entry{Actor: d.Actor.Name, Action: "destination.deleted", Subject: to.Name})
}

// TestDestination sends a notice at once.
func (d *Desk) TestDestination(ctx context.Context, id int64) error {
	to, err := d.destination(ctx, id)
	if err != nil {
		return err
	}
	notice := alert.Notice{Cluster: d.Name, Rule: "A test", Time: time.Now(), Items: []alert.Item{{State: "test", Text: "Sent by " + d.Actor.Name + ".", URL: d.URL + "alerts"}}}
	problem, _ := post(ctx, store.Delivery{Notice: notice, To: to})
	if err := d.store.RecordAttempt(ctx, store.Delivery{To: to}, problem, 0); err != nil || problem == "" {
		return err
	}
	return usererr.Unavailable.Errorf("%s", problem)
}

// deliver sends the cluster's notices. One that fails is tried again, ever more slowly, until it is a day old.
func (c *Cluster) deliver(ctx context.Context) {
	for ; ctx.Err() == nil; pace.Sleep(ctx, time.Second/2) {
		due, err := c.background.DueDeliveries(ctx, c.Name)
		c.report(ctx, "listing notices", err)
		var wg sync.WaitGroup
		for _, delivery := range due {
			wg.Go(func() {
				ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 20*time.Second) // one that is cut off would be sent twice
				defer cancel()
				problem, again := post(ctx, delivery)
				var wait time.Duration
				if again && time.Since(delivery.Notice.Time) < 24*time.Hour {
					wait = time.Second << min(delivery.Tries, 8)
				}
				c.report(ctx, "delivering a notice", c.background.RecordAttempt(ctx, delivery, problem, wait))
			})
		}
		wg.Wait()
	}
}

// post sends one notice. What it says of a failure leaves out the URL, which is a secret.
func post(ctx context.Context, d store.Delivery) (problem string, again bool) {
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
	client := http.Client{Timeout: 10 * time.Second, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return fmt.Sprintf("The destination cannot be reached: %v.", errors.Unwrap(err)), true
	}
	_ = response.Body.Close()
	if code := response.StatusCode; code >= http.StatusMultipleChoices {
		return fmt.Sprintf("The destination answered %d %s.", code, http.StatusText(code)), code >= 500 || code == http.StatusTooManyRequests || code == http.StatusRequestTimeout
	}
	return "", false
}
