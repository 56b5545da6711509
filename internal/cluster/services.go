package cluster

import (
	"tidemark/internal/alerts"
	"tidemark/internal/auditlog"
	"tidemark/internal/groups"
	"tidemark/internal/plans"
	"tidemark/internal/records"
	"tidemark/internal/shares"
	"tidemark/internal/snapshots"
	"tidemark/internal/topics"
	"tidemark/offsets/access"
	"tidemark/offsets/leader"
)

// Services is all that one actor can do on one cluster. It leads to no other actor's rights, and to none of the cluster's own work.
type Services struct {
	*access.Caller
	cluster *Cluster
}

// For returns the cluster's services for an actor.
func (c *Cluster) For(actor access.Actor) *Services { return &Services{actor.On(c.backend.Name), c} }

// Policy returns what may be done to the cluster.
func (s *Services) Policy() access.Policy { return s.cluster.backend.Policy }

// Leading reports whether this process is the one that writes the cluster's history, sends its alerts and runs its queue.
func (s *Services) Leading() bool { return s.cluster.leading.Load() }

// Leader returns whether any process does that work. Only an admin is told why not, since an error may name hosts and users.
func (s *Services) Leader() leader.Status {
	status := s.cluster.watcher.latest()
	if status.Cause != "" && s.Need(access.Admin) != nil {
		status.Cause = "An admin can see the cause."
	}
	return status
}

// Groups returns the service for groups and their history.
func (s *Services) Groups() groups.Service { return groups.New(s.cluster.backend, s.Caller) }

// Topics returns the service for topics.
func (s *Services) Topics() topics.Service { return topics.New(s.cluster.backend, s.Caller) }

// Records returns the service for records.
func (s *Services) Records() records.Service {
	return records.New(s.cluster.backend, s.Caller, s.cluster.searchSlots)
}

// Plans returns the service for plans.
func (s *Services) Plans() plans.Service {
	return plans.New(s.cluster.backend, s.Caller, s.cluster.applier)
}

// Snapshots returns the service for snapshots.
func (s *Services) Snapshots() snapshots.Service { return snapshots.New(s.cluster.backend, s.Caller) }

// AuditLog returns the service for the audit log.
func (s *Services) AuditLog() auditlog.Service { return auditlog.New(s.cluster.backend, s.Caller) }

// Alerts returns the service for alert rules and destinations.
func (s *Services) Alerts() alerts.Service { return alerts.New(s.cluster.backend, s.Caller) }

// Shares returns the service for share links.
func (s *Services) Shares() shares.Service { return shares.New(s.cluster.backend, s.Caller) }
