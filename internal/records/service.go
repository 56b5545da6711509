// Package records pages through, searches and downloads the records of topics. It joins no group and commits nothing.
package records

import (
	"tidemark/internal/backend"
	"tidemark/internal/groups"
	"tidemark/internal/topics"
	"tidemark/offsets/access"
	"tidemark/offsets/format"
)

// Service offers the operations on records of one cluster to one caller. Each checks the caller's rights.
type Service struct {
	cluster *backend.Cluster
	caller  *access.Caller
	slots   *Slots
	large   *largeReading
	formats format.Choice // of one topic, if the caller has loaded them
}

// New returns the service for a caller.
func New(cluster *backend.Cluster, caller *access.Caller, slots *Slots) Service {
	return Service{cluster: cluster, caller: caller, slots: slots, large: &largeReading{}}
}

// Knowing returns a service that does not load a topic's formats again, which Formats has just returned.
func (s Service) Knowing(formats format.Choice) Service {
	s.formats = formats
	return s
}

func (s Service) groups() groups.Service { return groups.New(s.cluster, s.caller) }

func (s Service) topics() topics.Service { return topics.New(s.cluster, s.caller) }
