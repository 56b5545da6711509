// Package shares makes and opens the links that show lag to people with no account.
package shares

import (
	"tidemark/internal/backend"
	"tidemark/internal/groups"
	"tidemark/offsets/access"
)

// Service offers the operations on the share links of one cluster to one caller. Each checks the caller's rights.
type Service struct {
	cluster *backend.Cluster
	caller  *access.Caller
}

// New returns the service for a caller.
func New(cluster *backend.Cluster, caller *access.Caller) Service { return Service{cluster, caller} }

func (s Service) groups() groups.Service { return groups.New(s.cluster, s.caller) }
