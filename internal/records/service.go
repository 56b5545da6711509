// Package records pages through, searches and downloads the records of topics. It joins no group and commits nothing.
package records

import (
	"tidemark/internal/backend"
	"tidemark/internal/groups"
	"tidemark/internal/topics"
	"tidemark/offsets/access"
)

// Service offers the operations on records of one cluster to one caller. Each checks the caller's rights.
type Service struct {
	cluster *backend.Cluster
	caller  *access.Caller
	slots   *Slots
}

// New returns the service for a caller.
func New(cluster *backend.Cluster, caller *access.Caller, slots *Slots) Service {
	return Service{cluster, caller, slots}
}

func (s Service) groups() groups.Service { return groups.New(s.cluster, s.caller) }

func (s Service) topics() topics.Service { return topics.New(s.cluster, s.caller) }
