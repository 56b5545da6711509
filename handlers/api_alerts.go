package handlers

import (
	"context"
	"maps"
	"slices"
	"time"

	"tidemark/internal/api"
	"tidemark/internal/cluster"
	"tidemark/internal/parse"
	"tidemark/internal/usererr"
	"tidemark/offsets"
	"tidemark/offsets/alert"
)

func ifAhead(t time.Time) *time.Time {
	return offsets.Maybe[time.Time]{Value: t.UTC(), Known: t.After(time.Now())}.Pointer()
}

func wireRule(r *alert.Rule, idle bool) api.Rule {
	silences := each(slices.Sorted(maps.Keys(r.Silences)), func(group string) api.GroupSilence {
		return api.GroupSilence{Group: group, Until: r.Silences[group].UTC()}
	})
	return api.Rule{
		ID: r.ID, NewRule: api.NewRule{Name: r.Name, Condition: r.Condition, Destination: r.Destination},
		SilencedUntil: ifAhead(r.Silenced), Silences: silences, Idle: idle,
	}
}

func wireDestination(d alert.Destination) api.Destination {
	return api.Destination{ID: d.ID, Name: d.Name, Slack: d.Slack, Problem: d.Problem}
}

func (s *server) apiAlerts(ctx context.Context, svc *cluster.Services, _ *struct{}) (*reply[api.Alerting], error) {
	a, err := svc.Alerts().Overview(ctx)
	return &reply[api.Alerting]{api.Alerting{
		Alerts: each(a.Alerts, func(held alert.Alert) api.Alert {
			return api.Alert{
				Rule: held.Rule, Group: held.Group, Firing: held.Firing, Since: held.Since.UTC(), Evidence: held.Evidence,
				SilencedUntil: ifAhead(a.Rule(held.Rule).Silences[held.Group]),
			}
		}),
		Rules:        each(a.Rules, func(r *alert.Rule) api.Rule { return wireRule(r, a.Idle[r.ID]) }),
		Destinations: each(a.Destinations, wireDestination),
	}}, err
}

func (s *server) apiAddRule(ctx context.Context, svc *cluster.Services, in *struct{ Body api.NewRule }) (*reply[api.Rule], error) {
	rule := &alert.Rule{Name: in.Body.Name, Condition: in.Body.Condition, Destination: in.Body.Destination}
	err := svc.Alerts().AddRule(ctx, rule)
	return &reply[api.Rule]{wireRule(rule, false)}, err
}

func (s *server) apiDeleteRule(ctx context.Context, svc *cluster.Services, in *ByID) (*struct{}, error) {
	return &struct{}{}, svc.Alerts().DeleteRule(ctx, in.ID)
}

func (s *server) apiSilence(ctx context.Context, svc *cluster.Services, in *struct {
	ByID
	Body api.Silence
}) (*struct{}, error) {
	length, err := parse.Duration(in.Body.For)
	if err != nil {
		return nil, usererr.InField("for", err)
	}
	return &struct{}{}, svc.Alerts().Silence(ctx, in.ID, in.Body.Group, length)
}

func (s *server) apiAddDestination(
	ctx context.Context, svc *cluster.Services, in *struct{ Body api.NewDestination },
) (*reply[api.Destination], error) {
	to := alert.Destination{Name: in.Body.Name, URL: in.Body.URL, Slack: in.Body.Slack}
	err := svc.Alerts().AddDestination(ctx, &to)
	return &reply[api.Destination]{wireDestination(to)}, err
}

func (s *server) apiDeleteDestination(ctx context.Context, svc *cluster.Services, in *ByID) (*struct{}, error) {
	return &struct{}{}, svc.Alerts().DeleteDestination(ctx, in.ID)
}

func (s *server) apiTestDestination(ctx context.Context, svc *cluster.Services, in *ByID) (*struct{}, error) {
	return &struct{}{}, svc.Alerts().TestDestination(ctx, in.ID)
}
