package ops

import (
	"cmp"
	"slices"

	"tidemark/internal/human"
	"tidemark/internal/usererr"
	"tidemark/offsets"
	"tidemark/offsets/access"
	"tidemark/offsets/audit"
	"tidemark/offsets/overview"
)

// Desk offers the operations on one cluster to one actor. Each checks the actor's rights, and shows no more than those allow.
type Desk struct {
	*Cluster
	Actor  access.Actor
	Rights access.Rights
}

// As returns the cluster's operations for an actor.
func (c *Cluster) As(actor access.Actor) *Desk { return &Desk{c, actor, actor.Grants.On(c.Name)} }

// View returns what the actor may see of the cluster as it was last read.
func (d *Desk) View() *overview.View { return d.monitor.View().Within(d.Rights) }

// ReadView is View for callers who would take an empty one for an empty cluster: it fails until a read has succeeded.
func (d *Desk) ReadView() (*overview.View, error) {
	if err := d.Need(access.Viewer); err != nil {
		return nil, err
	}
	view := d.View()
	if view.ReadAt.IsZero() {
		return nil, usererr.Unavailable.Errorf("%s", cmp.Or(human.Error(view.Err), "The cluster has not been read yet."))
	}
	return view, nil
}

// Need refuses an actor who holds a role nowhere on the cluster.
func (d *Desk) Need(role access.Role) error {
	return refuseUnless(d.Rights.Somewhere(role), role, "cluster "+d.Name)
}

func (d *Desk) needOnGroups(role access.Role, groups ...string) error {
	if i := slices.IndexFunc(groups, func(name string) bool { return !d.Rights.OnGroup(role, name) }); i >= 0 {
		return refuseUnless(false, role, "group "+groups[i])
	}
	return d.Need(role)
}

func (d *Desk) needOnTopic(role access.Role, topic string) error {
	if offsets.IsInternal(topic) {
		role = access.Admin
	}
	return refuseUnless(d.Rights.OnTopic(role, topic), role, "topic "+topic)
}

func refuseUnless(allowed bool, role access.Role, what string) error {
	if allowed {
		return nil
	}
	return usererr.Forbidden.Errorf("This needs the %s role on %s.", role, what)
}

// needOnRows refuses rights that lack the operator role on any of some rows. It names no topic, which the actor may not know of.
func needOnRows[T interface{ Key() offsets.GroupPartition }](rights access.Rights, rows []T) error {
	if rights.Everywhere(access.Operator) {
		return nil
	}
	for run := range offsets.Runs(rows, func(item *T) [2]string { return [2]string{(*item).Key().Group, (*item).Key().Topic} }) {
		if row := run[0].Key(); !rights.On(access.Operator, row.Group, row.Topic) {
			return usererr.Forbidden.Errorf("This takes in offsets of %s on which you lack the operator role. Choose only the topics that are yours.", row.Group)
		}
	}
	return nil
}

func (d *Desk) entry(action, subject, detail string) *audit.Entry {
	return &audit.Entry{Cluster: d.Name, Actor: d.Actor.Name, Action: action, Subject: subject, Detail: detail}
}
