// Package alerts keeps alert rules and their destinations, holds each view against the rules, and sends the notices.
package alerts

import (
	"tidemark/internal/auditlog"
	"tidemark/internal/backend"
	"tidemark/internal/groups"
	"tidemark/offsets/access"
)

// Service offers the operations on the alert rules of one cluster to one caller. Each checks the caller's rights.
type Service struct {
	cluster *backend.Cluster
	caller  *access.Caller
}

// New returns the service for a caller.
func New(cluster *backend.Cluster, caller *access.Caller) Service { return Service{cluster, caller} }

func (s Service) groups() groups.Service { return groups.New(s.cluster, s.caller) }

func (s Service) auditLog() auditlog.Service { return auditlog.New(s.cluster, s.caller) }
