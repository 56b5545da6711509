package handlers

import (
	"cmp"
	"context"
	"time"

	"tidemark/internal/api"
	"tidemark/internal/cluster"
	"tidemark/internal/groups"
	"tidemark/internal/parse"
	"tidemark/internal/usererr"
	"tidemark/offsets/audit"
	"tidemark/offsets/commitlog"
	"tidemark/offsets/history"
)

// ChartFilter asks for a group's history.
type ChartFilter struct {
	Name      string `query:"name" required:"true"`
	Topic     string `query:"topic"`
	Partition string `query:"partition" doc:"Of the topic."`
	Range     string `query:"range" doc:"How far back, like 6h or 90d. 1h if neither this nor from is given."`
	From      string `query:"from" doc:"A time, or a while ago like 2h."`
	To        string `query:"to" doc:"Now, if not given."`
}

func (f ChartFilter) query() (q history.ChartQuery, err error) {
	q = history.ChartQuery{Group: f.Name, Topic: f.Topic}
	if q.Partition, err = partitionField(f.Partition); err != nil {
		return q, err
	}
	if q.From, err = utcTime("from", f.From); err != nil {
		return q, err
	}
	if q.To, err = endIn(time.UTC, "to", f.To, q.From); err != nil {
		return q, err
	}
	length, err := parse.Duration(cmp.Or(f.Range, "1h"))
	q.To = cmp.Or(q.To, time.Now())
	q.From = cmp.Or(q.From, q.To.Add(-length))
	return q, usererr.InField("range", err)
}

func (s *server) apiHistory(ctx context.Context, svc *cluster.Services, in *ChartFilter) (*reply[api.History], error) {
	q, err := in.query()
	if err != nil {
		return nil, err
	}
	chart, err := svc.Groups().Chart(ctx, q)
	return &reply[api.History]{wireHistory(q, chart)}, err
}

func wireHistory(q history.ChartQuery, chart groups.Chart) api.History {
	return api.History{
		From: q.From.UTC(), To: q.To.UTC(), StepSeconds: chart.Step.Seconds(), Cut: chart.Cut,
		Points: each(chart.Points, func(p history.ChartPoint) api.Point {
			return api.Point{
				Time: p.At.UTC(), Lag: p.Lag.Pointer(), LagSeconds: seconds(p.Age),
				Committed: p.Committed.Pointer(), LogEnd: p.End.Pointer(),
			}
		}),
		Rebalances: each(chart.Rebalances, func(r commitlog.Rebalance) api.TimelineEntry {
			return api.TimelineEntry{Rebalance: r, Detail: r.Sentence()}
		}),
		Marks: each(chart.Marks, func(e *audit.Entry) api.Mark {
			return api.Mark{Entry: e.ID, Time: e.Time.UTC(), Action: e.Action, Subject: e.Subject}
		}),
	}
}

func (s *server) apiGoneGroups(ctx context.Context, svc *cluster.Services, in *RowWindow) (*reply[api.GoneGroups], error) {
	groups, total, err := svc.Groups().ListGone(ctx, in.slice())
	return &reply[api.GoneGroups]{api.GoneGroups{Total: total, Items: each(groups, func(g history.GoneGroup) api.GoneGroup {
		return api.GoneGroup{Name: g.Name, Topics: g.Topics, LastSeen: g.LastSeen.UTC()}
	})}}, err
}
