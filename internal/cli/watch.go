package cli

import (
	"context"
	"fmt"
	"time"

	"tidemark/internal/api"
	"tidemark/internal/human"
	"tidemark/internal/pace"
	"tidemark/offsets/follow"
	"tidemark/offsets/reset"
)

const (
	watchInterval = 500 * time.Millisecond
	// A watch tells of this many groups and of so many partitions of each. JSON has all the partitions.
	watchedGroups, watchedPartitions = 20, 50
	paceEvery                        = 5 * time.Second // how often it says how far a replay has come
)

type plansWatchCommand struct {
	Connection
	ID int64 `arg:""`
}

func (c *plansWatchCommand) Run(ctx context.Context, console Console) error {
	s := c.open(console)
	plan, err := fetch[api.Plan](ctx, s, "Loading", api.Get(planPath(c.ID), query("limit", "1")))
	if err == nil && (waits(plan) || plan.State == reset.Applying) {
		s.say("Plan %d is %s.", plan.ID, plan.State)
		plan, err = s.await(ctx, c.ID)
	}
	if err != nil {
		return err
	}
	var incomplete error
	if plan.State != reset.Applied {
		incomplete = fmt.Errorf("plan %d is not applied (%s): %s", plan.ID, plan.State, plan.Detail)
	}
	if plan.FollowUp == "" {
		if incomplete == nil {
			return s.nothingToWatch(plan)
		}
		return incomplete
	}
	s.say("Plan %d: %s. %s", plan.ID, plan.Title, plan.Detail)
	report, err := s.watch(ctx, c.ID)
	if err == nil && s.json {
		err = printJSON(s, report)
	}
	switch {
	case err != nil:
		return err
	case report.Outcome != reset.FollowUpDone:
		return fmt.Errorf("plan %d was not seen through (%s): %s", plan.ID, report.Outcome, report.Detail)
	}
	return incomplete
}

// nothingToWatch ends the watch of an applied plan that is not followed.
func (s *session) nothingToWatch(plan *api.Plan) error {
	if sum := plan.Summary; sum.ReadAgain+sum.Skipped > 0 || sum.FirstCommits > 0 {
		return fmt.Errorf("plan %d was applied before Tidemark followed plans", plan.ID)
	}
	s.say("Plan %d skips and replays nothing, so there is nothing to follow.", plan.ID)
	return nil
}

// watch prints what is seen of a plan's groups until their follow-up ends. It rides out a restart of the server.
func (s *session) watch(ctx context.Context, id int64) (*api.FollowUp, error) {
	n := narrator{session: s, told: map[string]bool{}}
	for answered := time.Now(); ; {
		report, err := api.Fetch[api.FollowUp](ctx, &s.client, api.Get(planPath(id)+"/follow-up", query("limit", decimal(watchedGroups))))
		if err == nil {
			answered = time.Now()
			n.tell(report)
			if report.Outcome != reset.Following {
				return report, nil
			}
		} else if time.Since(answered) > outageRiddenOut {
			return nil, err
		}
		if !pace.Sleep(ctx, watchInterval) {
			return nil, ctx.Err()
		}
	}
}

// narrator prints each piece of news once.
type narrator struct {
	*session
	told    map[string]bool
	pacedAt time.Time
}

func (n *narrator) tell(report *api.FollowUp) {
	for _, g := range report.Groups {
		for _, m := range g.Members {
			n.once(m.Since, g.Name, m.Label+" has joined, as "+m.ID+".")
		}
		for _, p := range g.Partitions[:min(len(g.Partitions), watchedPartitions)] {
			n.tellPartition(g.Name, &p)
		}
	}
	if report.Outcome != reset.Following || time.Since(n.pacedAt) > paceEvery {
		n.pacedAt = time.Now()
		n.once(n.pacedAt, "", report.Detail)
	}
}

func (n *narrator) tellPartition(group string, p *follow.MovedPartition) {
	if p.First != nil {
		n.once(p.First.At, group, fmt.Sprintf("%s: the first commit seen is %s, after the target %s.",
			p.Partition, human.Number(p.First.Offset), human.Number(p.To)))
	}
	if !p.DoneAt.IsZero() && p.ReplaySize() > 0 {
		n.once(p.DoneAt, group, fmt.Sprintf("%s: it has passed its old position, %s.", p.Partition, human.Number(*p.From)))
	}
}

func (n *narrator) once(at time.Time, group, news string) {
	if group != "" {
		news = group + ": " + news
	}
	if n.told[news] {
		return
	}
	n.told[news] = true
	out := n.Out
	if n.json {
		out = n.Err
	}
	_, _ = fmt.Fprintln(out, utc(at), Printable(news))
}
