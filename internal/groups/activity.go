package groups

import (
	"cmp"
	"context"
	"errors"
	"time"

	"tidemark/internal/backend"
	"tidemark/internal/usererr"
	"tidemark/offsets"
	"tidemark/offsets/commitlog"
	"tidemark/offsets/overview"
)

// maxRebalances is how many of a group's latest rebalances a chart shows, and a warning counts.
const maxRebalances = 500

// Activity returns what the database holds of a group that Get has returned.
func (s Service) Activity(ctx context.Context, g *overview.Group) (activity overview.Activity, err error) {
	ctx, cancel := context.WithTimeout(ctx, backend.OptionalTimeout)
	defer cancel()
	if activity.Activity, err = s.loggedActivity(ctx, g); err != nil {
		return activity, err
	}
	activity.HistoryCut, err = s.HistoryCut(ctx, g.Name)
	return activity, err
}

// loggedActivity returns what __consumer_offsets tells of a group.
// It is empty where that log is not followed, and while PostgreSQL does not answer.
func (s Service) loggedActivity(ctx context.Context, g *overview.Group) (commitlog.Activity, error) {
	if !s.cluster.Monitor.View().CommitLog.Followed() || offsets.CheckGroupName(g.Name) != nil {
		return commitlog.Activity{}, nil //nolint:nilerr // Nothing is stored under such a name.
	}
	now := time.Now()
	times, timesErr := s.cluster.Store.CommitTimes(ctx, s.cluster.Name, g.Name)
	recent, err := s.rebalances(ctx, g.Name, offsets.Window{From: now.Add(-commitlog.ChurnWindow), To: now.Add(offsets.ClockSkew)})
	if err = cmp.Or(timesErr, err); usererr.Unavailable.Is(err) || errors.Is(err, context.DeadlineExceeded) {
		return commitlog.Activity{}, nil
	}
	return commitlog.Activity{Times: times, Churn: commitlog.Churn(recent, now)}, err
}

func (s Service) rebalances(ctx context.Context, group string, window offsets.Window) ([]commitlog.Rebalance, error) {
	if storable := offsets.CheckGroupName(group) == nil; !storable {
		return nil, nil
	}
	return s.cluster.Store.Rebalances(ctx, s.cluster.Name, group, window, maxRebalances)
}
