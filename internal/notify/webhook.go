package notify

import (
	"context"

	"tidemark/offsets/alert"
)

// webhook posts the notice as it is.
type webhook struct{ poster }

func newWebhook(to alert.Endpoint) (Sender, error) {
	p, err := newPoster(to)
	return webhook{p}, err
}

func (w webhook) Send(ctx context.Context, id string, notice *alert.Notice) error {
	return w.post(ctx, id, notice)
}
