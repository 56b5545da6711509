package plans

import (
	"context"
	"errors"
	"time"

	"tidemark/internal/pace"
	"tidemark/store"
)

var errLeaseLapsed = errors.New("PostgreSQL stopped answering while the plan was applied")

// keepLease tells other processes that the plan is being worked on. The context that it returns ends
// shortly before that can no longer be said, so that nothing is written to Kafka without PostgreSQL.
func (a *Applier) keepLease(ctx context.Context, id int64) (context.Context, context.CancelFunc) {
	const usable = store.Lease - time.Second
	leased, release := context.WithCancelCause(ctx)
	go func() {
		defer release(errLeaseLapsed)
		for until := time.Now().Add(usable); pace.Sleep(leased, min(store.Lease/6, time.Until(until))); {
			asked := time.Now()
			renewing, cancel := context.WithDeadline(ctx, until)
			err := a.cluster.Store.RenewLease(renewing, id)
			cancel()
			switch {
			case err == nil:
				until = asked.Add(usable)
			case errors.Is(err, store.ErrPlanChanged) || !time.Now().Before(until):
				return
			}
		}
	}()
	return leased, func() { release(nil) }
}
