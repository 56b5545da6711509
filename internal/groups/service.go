// Package groups shows where groups stand, now and in the past.
package groups

import (
	"tidemark/internal/auditlog"
	"tidemark/internal/backend"
	"tidemark/offsets/access"
)

// Service offers the operations on groups of one cluster to one caller. Each checks the caller's rights.
type Service struct {
	cluster *backend.Cluster
	caller  *access.Caller
}

// New returns the service for a caller.
func New(cluster *backend.Cluster, caller *access.Caller) Service { return Service{cluster, caller} }

func (s Service) auditLog() auditlog.Service { return auditlog.New(s.cluster, s.caller) }
