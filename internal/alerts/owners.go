package alerts

import (
	"cmp"
	"context"
	"slices"

	"tidemark/internal/usererr"
	"tidemark/offsets/access"
	"tidemark/offsets/overview"
	"tidemark/offsets/owner"
)

// Owners lists the assignments of owners. An actor with limits gets those that match a group within them.
func (s Service) Owners(ctx context.Context) ([]owner.Counted, error) {
	if err := s.caller.Need(access.Operator); err != nil {
		return nil, err
	}
	directory, err := s.cluster.Store.Owners(ctx, s.cluster.Name)
	groups := s.groups().View().Groups
	var all []owner.Counted
	for _, a := range directory {
		counted := owner.Counted{Assignment: a, Matches: count(groups, a.Groups)}
		if counted.Matches > 0 || s.caller.Rights.Everywhere(access.Viewer) {
			all = append(all, counted)
		}
	}
	return all, err
}

func count(groups []*overview.Group, patterns access.Patterns) (n int) {
	for _, g := range groups {
		if patterns.Match(g.Name) {
			n++
		}
	}
	return n
}

// needAllGroups refuses an operator with limits, who could otherwise divert or mute another team's alerts.
func (s Service) needAllGroups() error {
	if !s.caller.Rights.Everywhere(access.Operator) {
		return access.Denied(access.Operator, "every group and topic of cluster "+s.cluster.Name)
	}
	return nil
}

func (s Service) editableOwner(ctx context.Context, id int64) (owner.Assignment, error) {
	directory, err := s.cluster.Store.Owners(ctx, s.cluster.Name)
	switch i := slices.IndexFunc(directory, func(a owner.Assignment) bool { return a.ID == id }); {
	case i < 0:
		return owner.Assignment{}, cmp.Or(err, usererr.NotFound.Errorf("There is no owner %d.", id))
	case directory[i].Declared:
		return owner.Assignment{}, usererr.Conflict.Errorf("The settings file gives %s an owner. Change it there.", directory[i].Groups)
	default:
		return directory[i], nil
	}
}

// SaveOwner replaces an assignment or, if it has no id, the one with the same patterns. If there is none, it adds it.
func (s Service) SaveOwner(ctx context.Context, a owner.Assignment) (owner.Counted, error) {
	if err := cmp.Or(s.needAllGroups(), a.Prepare(a.Destination != 0)); err != nil {
		return owner.Counted{}, err
	}
	if a.ID != 0 {
		if _, err := s.editableOwner(ctx, a.ID); err != nil {
			return owner.Counted{}, err
		}
	}
	destinations, err := s.cluster.Store.Destinations(ctx)
	if err != nil {
		return owner.Counted{}, err
	}
	defer s.cluster.Monitor.ReloadOwners(ctx)
	entry := s.caller.AuditEntry("owner.set", a.Groups.String(), a.Describe(destinations.Find(a.Destination).Name))
	err = s.cluster.Store.SaveOwner(ctx, &a, entry)
	return owner.Counted{Assignment: a, Matches: count(s.groups().View().Groups, a.Groups)}, err
}

// DeleteOwner deletes an assignment.
func (s Service) DeleteOwner(ctx context.Context, id int64) error {
	if err := s.needAllGroups(); err != nil {
		return err
	}
	a, err := s.editableOwner(ctx, id)
	if err != nil {
		return err
	}
	defer s.cluster.Monitor.ReloadOwners(ctx)
	return s.cluster.Store.DeleteOwner(ctx, id, s.caller.AuditEntry("owner.deleted", a.Groups.String(), ""))
}
