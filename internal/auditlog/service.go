// Package auditlog reads the audit log. Each entry is written by the feature that it is about, in the transaction of the change.
package auditlog

import (
	"tidemark/internal/backend"
	"tidemark/offsets/access"
)

// Service offers the operations on the audit log of one cluster to one caller. Each checks the caller's rights.
type Service struct {
	cluster *backend.Cluster
	caller  *access.Caller
}

// New returns the service for a caller.
func New(cluster *backend.Cluster, caller *access.Caller) Service { return Service{cluster, caller} }
