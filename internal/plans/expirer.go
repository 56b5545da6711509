package plans

import (
	"context"
	"time"

	"tidemark/internal/backend"
	"tidemark/internal/pace"
)

// previewRetention is how long a preview is kept once it has expired or been discarded.
const previewRetention = 7 * 24 * time.Hour

// Expirer is the leader's job that ends the previews which were not applied in time, and later deletes them.
type Expirer struct{ Cluster *backend.Cluster }

// Run looks once a minute until ctx ends.
func (e Expirer) Run(ctx context.Context) {
	for ; ctx.Err() == nil; pace.Sleep(ctx, time.Minute) {
		err := e.Cluster.Store.ExpirePreviews(ctx, e.Cluster.Name, time.Now().Add(-previewRetention))
		e.Cluster.LogFailure(ctx, "expiring previews", err)
	}
}
