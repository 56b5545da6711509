// Package snapshots takes, edits, imports and compares snapshots. Restoring one is a plan.
package snapshots

import (
	"tidemark/internal/backend"
	"tidemark/internal/groups"
	"tidemark/offsets/access"
)

// Service offers the operations on snapshots of one cluster to one caller. Each checks the caller's rights.
type Service struct {
	cluster *backend.Cluster
	caller  *access.Caller
}

// New returns the service for a caller.
func New(cluster *backend.Cluster, caller *access.Caller) Service { return Service{cluster, caller} }

func (s Service) groups() groups.Service { return groups.New(s.cluster, s.caller) }
