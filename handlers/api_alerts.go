package handlers

import (
	"cmp"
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
		ID: r.ID, Name: r.Name, Condition: r.Condition, Destination: r.Destination, ToOwners: r.ToOwners,
		SilencedUntil: ifAhead(r.Silenced), Silences: silences, Idle: idle, Declared: r.Declared,
	}
}

func wireDestination(d alert.Destination) api.Destination {
	return api.Destination{ID: d.ID, Name: d.Name, Kind: d.Kind, Slack: d.Kind == alert.Slack, Declared: d.Declared, Problem: d.Problem}
}

func (s *server) apiAlerts(ctx context.Context, svc *cluster.Services, _ *struct{}) (*reply[api.Alerting], error) {
	a, err := svc.Alerts().Overview(ctx)
	return &reply[api.Alerting]{api.Alerting{
		Alerts: each(a.Alerts, func(held alert.Alert) api.Alert {
			return api.Alert{
				Rule: held.Rule, Group: held.Group, Firing: held.Firing, Since: held.Since.UTC(), Evidence: held.Evidence,
				SentTo: nonZero(held.SentTo), SilencedUntil: ifAhead(a.Rule(held.Rule).Silences[held.Group]),
			}
		}),
		Rules:        each(a.Rules, func(r *alert.Rule) api.Rule { return wireRule(r, a.Idle[r.ID]) }),
		Destinations: each(a.Destinations, wireDestination),
	}}, err
}

func saveRule(ctx context.Context, svc *cluster.Services, id int64, in api.NewRule) (*reply[api.Rule], error) {
	rule := &alert.Rule{ID: id, Name: in.Name, Condition: in.Condition, Destination: in.Destination, ToOwners: in.ToOwners}
	err := svc.Alerts().SaveRule(ctx, rule)
	return &reply[api.Rule]{wireRule(rule, false)}, err
}

func (s *server) apiAddRule(ctx context.Context, svc *cluster.Services, in *struct{ Body api.NewRule }) (*reply[api.Rule], error) {
	return saveRule(ctx, svc, 0, in.Body)
}

func (s *server) apiReplaceRule(ctx context.Context, svc *cluster.Services, in *struct {
	ExistingID
	Body api.NewRule
}) (*reply[api.Rule], error) {
	return saveRule(ctx, svc, in.ID, in.Body)
}

// ExistingID is the id of something to replace. With 0, it would be added.
type ExistingID struct {
	ID int64 `path:"id" minimum:"1"`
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

func (s *server) apiDestinations(ctx context.Context, svc *cluster.Services, _ *struct{}) (*reply[[]api.Destination], error) {
	all, err := svc.Alerts().Destinations(ctx)
	return &reply[[]api.Destination]{each(all, wireDestination)}, err
}

func (s *server) apiAddDestination(
	ctx context.Context, svc *cluster.Services, in *struct{ Body api.NewDestination },
) (*reply[api.Destination], error) {
	d := in.Body
	if d.Slack && cmp.Or(d.Kind, alert.Slack) != alert.Slack {
		return nil, usererr.InField("slack", usererr.Invalid.Errorf("A destination cannot be both slack and %s.", d.Kind))
	}
	if d.Slack {
		d.Kind = alert.Slack
	}
	to, err := svc.Alerts().AddDestination(ctx, d.Name, alert.Endpoint{
		Kind: cmp.Or(d.Kind, alert.Webhook), URL: d.URL, Headers: d.Headers, RoutingKey: d.RoutingKey, From: d.From, To: d.To,
	})
	return &reply[api.Destination]{wireDestination(to)}, err
}

func (s *server) apiDeleteDestination(ctx context.Context, svc *cluster.Services, in *ByID) (*struct{}, error) {
	return &struct{}{}, svc.Alerts().DeleteDestination(ctx, in.ID)
}

func (s *server) apiTestDestination(ctx context.Context, svc *cluster.Services, in *ByID) (*struct{}, error) {
	return &struct{}{}, svc.Alerts().TestDestination(ctx, in.ID)
}
