package groups

import (
	"cmp"
	"context"
	"io"
	"slices"

	"tidemark/internal/backend"
	"tidemark/internal/human"
	"tidemark/internal/usererr"
	"tidemark/offsets"
	"tidemark/offsets/access"
	"tidemark/offsets/files"
	"tidemark/offsets/overview"
)

// View returns what the actor may see of the cluster as it was last read.
func (s Service) View() *overview.View { return s.cluster.Monitor.View().Within(s.caller.Rights) }

// LoadedView is View for callers who would take an empty one for an empty cluster: it fails until a read has succeeded.
func (s Service) LoadedView() (*overview.View, error) {
	if err := s.caller.Need(access.Viewer); err != nil {
		return nil, err
	}
	view := s.View()
	if view.ReadAt.IsZero() {
		return nil, usererr.Unavailable.Errorf("%s", cmp.Or(human.Error(view.Err), "The cluster has not been read yet."))
	}
	return view, nil
}

// Get reads one group afresh. If that fails, it returns the group from the view, marked as missed.
func (s Service) Get(ctx context.Context, name string) (*overview.Group, error) {
	if err := s.caller.NeedOnGroups(access.Viewer, name); err != nil {
		return nil, err
	}
	last := s.View().Group(name)
	if last != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, backend.OptionalTimeout)
		defer cancel()
	}
	g, err := s.cluster.Monitor.RefreshGroup(ctx, name, backend.OptionalTimeout/2)
	if err != nil && last != nil && !usererr.NotFound.Is(err) {
		return last.Stale(cmp.Or(last.Missed, err)), nil
	} else if err != nil {
		return nil, err
	}
	g = s.cluster.Monitor.View().Narrow(g, s.caller.Rights)
	if g == nil {
		return nil, usererr.NotFound.Errorf("There is no group named %s.", name)
	}
	return g, nil
}

// ExportLag returns a table of the positions of one group, read afresh, or else of those that the filter lets through.
func (s Service) ExportLag(ctx context.Context, group offsets.Maybe[string], filter overview.Filter) (files.Download, error) {
	var groups []*overview.Group
	if group.Known {
		g, err := s.Get(ctx, group.Value)
		if err != nil {
			return files.Download{}, err
		}
		groups = append(groups, g)
	} else {
		view, err := s.LoadedView()
		if err != nil {
			return files.Download{}, err
		}
		filter.Skip, filter.Limit = 0, len(view.Groups)
		groups, _ = view.List(filter)
	}
	return files.Download{Name: "lag.csv", Write: func(w io.Writer) error {
		sheet := files.NewLagSheet(w)
		for _, g := range groups {
			sheet.Add(&g.Group, g.Shortfall())
		}
		return sheet.Close()
	}}, nil
}

// Running keeps those of some groups that the latest timed read found running. It reuses the list's memory.
func (s Service) Running(names []string) []string {
	view := s.View()
	return slices.DeleteFunc(names, func(name string) bool {
		g := view.Group(name)
		return g == nil || g.Missed != nil || !g.Running()
	})
}
