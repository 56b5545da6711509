package alerts

import (
	"context"

	"tidemark/internal/backend"
	"tidemark/offsets/alert"
)

// Declare stores the destinations, owners and rules that the settings file gives a server's clusters, in place of the last ones.
func Declare(ctx context.Context, clusters []*backend.Cluster) error {
	declared := map[string]alert.Declared{}
	for _, c := range clusters {
		declared[c.Name] = c.Alerting
	}
	return clusters[0].Store.Declare(ctx, clusters[0].Alerting.Endpoints, declared)
}
