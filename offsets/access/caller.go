package access

import (
	"slices"

	"tidemark/internal/usererr"
	"tidemark/offsets"
	"tidemark/offsets/audit"
	"tidemark/offsets/snapshot"
)

// Caller is an actor on one cluster. Its methods return an error, for the user, that names the role which is lacking.
type Caller struct {
	Actor   Actor
	Cluster string
	Rights  Rights
}

// On returns the actor as a caller on a cluster.
func (a Actor) On(cluster string) *Caller {
	return &Caller{Actor: a, Cluster: cluster, Rights: a.Grants.On(cluster)}
}

// Denied is the error for somebody who lacks a role on something.
func Denied(role Role, what string) error {
	return usererr.Forbidden.Errorf("This needs the %s role on %s.", role, what)
}

// Need refuses a caller who holds a role nowhere on the cluster.
func (c *Caller) Need(role Role) error {
	if !c.Rights.Somewhere(role) {
		return Denied(role, "cluster "+c.Cluster)
	}
	return nil
}

// NeedOnGroups refuses a caller who lacks a role on any of some groups or, if there are none, on the cluster.
func (c *Caller) NeedOnGroups(role Role, groups ...string) error {
	for _, name := range groups {
		if !c.Rights.OnGroup(role, name) {
			return Denied(role, "group "+name)
		}
	}
	return c.Need(role)
}

// NeedOnTopic refuses a caller who lacks a role on a topic.
func (c *Caller) NeedOnTopic(role Role, topic string) error {
	if offsets.IsInternal(topic) {
		role = Admin
	}
	if !c.Rights.OnTopic(role, topic) {
		return Denied(role, "topic "+topic)
	}
	return nil
}

// NeedToSetFormats refuses a caller who may not change how everybody sees a topic's records.
func (c *Caller) NeedToSetFormats(topic string) error {
	if err := c.NeedOnTopic(Operator, topic); err != nil || c.Rights.SetsFormats(topic) {
		return err
	}
	return Denied(Operator, "topic "+topic+" itself, and yours is only on some groups")
}

// NeedOperatorOn refuses rights that lack the operator role on any of some rows. It names no topic, which the actor may not know of.
func NeedOperatorOn[T offsets.Row](rights Rights, rows []T) error {
	if rights.Everywhere(Operator) {
		return nil
	}
	for run := range offsets.ByGroupAndTopic(rows) {
		if row := run[0].Key(); !rights.On(Operator, row.Group, row.Topic) {
			return usererr.Forbidden.Errorf(
				"This takes in offsets of %s on which you lack the operator role. Choose only the topics that are yours.", row.Group)
		}
	}
	return nil
}

// Operates reports whether a group is among those that "all groups" means to the caller.
func (c *Caller) Operates(g *offsets.Group) bool {
	onTopic := func(p offsets.Position) bool { return c.Rights.On(Operator, g.Name, p.Log.Topic) }
	return c.Rights.OnWholeGroup(Operator, g.Name) || slices.ContainsFunc(g.Positions, onTopic)
}

// Within keeps the commits on which the caller has a role. It reuses the set's memory.
func (c *Caller) Within(role Role, set snapshot.Set) snapshot.Set {
	if !c.Rights.Everywhere(role) {
		set.Offsets = slices.DeleteFunc(set.Offsets, func(s snapshot.Saved) bool { return !c.Rights.On(role, s.Group, s.Topic) })
	}
	return set
}

// AuditEntry returns the entry for something that the caller does.
func (c *Caller) AuditEntry(action, subject, detail string) *audit.Entry {
	return &audit.Entry{Cluster: c.Cluster, Actor: c.Actor.Name, Action: action, Subject: subject, Detail: detail}
}
