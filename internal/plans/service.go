// Package plans previews plans, and applies, queues and settles them. Its Applier is the only code that changes offsets.
package plans

import (
	"tidemark/internal/auditlog"
	"tidemark/internal/backend"
	"tidemark/internal/groups"
	"tidemark/internal/snapshots"
	"tidemark/offsets/access"
)

// Service offers the operations on plans of one cluster to one caller. Each checks the caller's rights.
type Service struct {
	cluster *backend.Cluster
	caller  *access.Caller
	applier *Applier
}

// New returns the service for a caller.
func New(cluster *backend.Cluster, caller *access.Caller, applier *Applier) Service {
	return Service{cluster, caller, applier}
}

func (s Service) groups() groups.Service { return groups.New(s.cluster, s.caller) }

func (s Service) snapshots() snapshots.Service { return snapshots.New(s.cluster, s.caller) }

func (s Service) auditLog() auditlog.Service { return auditlog.New(s.cluster, s.caller) }
