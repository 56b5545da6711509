package e2e

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"tidemark/internal/api"
	"tidemark/internal/human"
	. "tidemark/internal/testenv"
	"tidemark/offsets"
	"tidemark/offsets/reset"
)

// held asks Kafka, through franz-go, for a group's commits, once they are known to be the latest.
func (c *campaign) held(s *subject) map[offsets.Partition]kadm.Offset {
	if s.share {
		return c.heldStartOffsets(s.name)
	}
	group, commits := s.name, map[offsets.Partition]kadm.Offset{}
	Eventually(c.t, "the commits of "+group, func() bool {
		fetched, err := c.Admin.FetchOffsets(kadm.RequireStable(c.t.Context()), group)
		if err = errors.Join(err, fetched.Error()); err != nil {
			c.t.Logf("fetching the commits of %s: %v", group, err)
			return false
		}
		fetched.Each(func(o kadm.OffsetResponse) { commits[offsets.Partition{Topic: o.Topic, ID: o.Partition}] = o.Offset })
		return true
	})
	return commits
}

func (c *campaign) heldStartOffsets(group string) map[offsets.Partition]kadm.Offset {
	starts := map[offsets.Partition]kadm.Offset{}
	request := kmsg.DescribeShareGroupOffsetsRequest{Groups: []kmsg.DescribeShareGroupOffsetsRequestGroup{{GroupID: group}}}
	Eventually(c.t, "the start offsets of "+group, func() bool {
		response, err := request.RequestWith(c.t.Context(), c.Client)
		if err != nil || response.Groups[0].ErrorCode != 0 {
			return false
		}
		for _, topic := range response.Groups[0].Topics {
			for _, p := range topic.Partitions {
				if p.ErrorCode != 0 {
					return false
				}
				if p.StartOffset >= 0 {
					starts[offsets.Partition{Topic: topic.Topic, ID: p.Partition}] = kadm.Offset{At: p.StartOffset}
				}
			}
		}
		return true
	})
	return starts
}

// awaitRecovery waits until no plan is under way, both processes read the whole cluster, and just one of them leads.
func (c *campaign) awaitRecovery() {
	Eventually(c.t, "every plan to be settled", func() bool {
		return holds(
			c.postgres.URL, "NOT EXISTS (SELECT FROM plans WHERE state IN ('applying', 'queued')) AND NOT EXISTS (TABLE group_holds)",
		)
	})
	Eventually(c.t, "both processes to recover", func() bool {
		leaders := 0
		for i, p := range c.programs {
			list, err := api.Fetch[api.Groups](c.t.Context(), c.client(i), api.Get("/groups", url.Values{"q": {c.topics[0]}}))
			if err != nil || len(list.Problems) > 0 || slices.ContainsFunc(list.Items, func(g api.Group) bool { return g.Problem != "" }) {
				return false
			}
			if (&terminal{site: p.site, token: adminToken}).leads() {
				leaders++
			}
		}
		return leaders == 1
	})
}

func offsetIn(commits map[offsets.Partition]kadm.Offset, p offsets.Partition) string {
	if commit, found := commits[p]; found {
		return human.Number(commit.At)
	}
	return "none"
}

func shown(offset *int64) string {
	if offset == nil {
		return "none"
	}
	return human.Number(*offset)
}

// written reloads a group's plans, and returns those that may have written, in the order in which they ended.
func (c *campaign) written(s *subject) (plans []*api.Plan) {
	for _, plan := range s.plans {
		plan = c.reload(plan)
		if plan.State.Undoable() {
			plans = append(plans, plan)
		}
	}
	slices.SortFunc(plans, func(a, b *api.Plan) int { return a.EndedAt.Compare(*b.EndedAt) })
	return plans
}

// checkRecorded waits until the stored plans and the audit log account for what the broker holds.
// A late commit takes a moment to be recorded.
func (c *campaign) checkRecorded(s *subject) {
	var mismatch string
	defer func() {
		if mismatch != "" {
			c.t.Logf("%s: %s\n%s", s.name, mismatch, asJSON(c.t, c.written(s)))
		}
	}()
	Eventually(c.t, "the record of "+s.name, func() bool { mismatch = c.mismatch(s); return mismatch == "" })
}

func (c *campaign) mismatch(s *subject) string {
	plans, now := c.written(s), c.held(s)
	audited := map[string]bool{}
	entries := insist[api.List[api.Entry]](c, func() api.Call { return api.Get("/audit", url.Values{"group": {s.name}}) })
	for _, entry := range entries.Items {
		for _, m := range entry.Moves {
			audited[fmt.Sprint(entry.Plan, m.GroupPartition, shown(m.From), shown(m.To), m.Result)] = true
		}
	}
	for _, topic := range c.topics {
		for id := range int32(campaignPartitions) {
			row := row(s.name, topic, id)
			at := offsetIn(s.start, row.Partition)
			possible := []string{at}
			for _, offset := range s.consumed[row.Partition] {
				possible = append(possible, human.Number(offset))
			}
			for _, plan := range plans {
				i := slices.IndexFunc(plan.Moves, func(m api.Move) bool { return m.GroupPartition == row && m.Result.MayHaveWritten() })
				if i < 0 {
					continue
				}
				m := plan.Moves[i]
				switch {
				case !audited[fmt.Sprint(plan.ID, row, shown(m.From), shown(m.To), m.Result)]:
					return fmt.Sprintf("plan %d has no audit entry for %s", plan.ID, row.Partition)
				case !slices.Contains(possible, shown(m.From)) || s.consumed[row.Partition] == nil && shown(m.From) != at:
					return fmt.Sprintf("plan %d saved %s for %s, which was at %s", plan.ID, shown(m.From), row.Partition, at)
				case m.Result == reset.Acknowledged && KafkaBefore("4.0") && offsetIn(now, row.Partition) == at && c.inCommitLog(m):
					c.counts["commits that the coordinator went back on"]++
				case m.Result == reset.MovedOn && reset.DeletesGroups(plan.Strategy) && s.consumed != nil:
					at = shown(m.To) // A consumer creates the group again by joining it, whichever partitions it commits on.
				case s.consumed[row.Partition] == nil && m.Result != reset.Verified && m.Result != reset.NoAnswer:
					return fmt.Sprintf("plan %d is %s on %s, where no consumer committed", plan.ID, m.Result, row.Partition)
				case m.Result != reset.NoAnswer: // which stands for a write that has not been seen
					at = shown(m.To)
				}
				possible = append(possible, shown(m.To))
			}
			if is := offsetIn(now, row.Partition); !slices.Contains(possible, is) || s.consumed[row.Partition] == nil && is != at {
				return fmt.Sprintf("%s is at %s, and the plans say %s", row.Partition, is, at)
			}
		}
	}
	return ""
}

// undoAll undoes a group's plans, the last one first, and checks that it is back at the start, with its metadata and epochs.
func (c *campaign) undoAll(s *subject) {
	if len(s.consumed) > 0 {
		return
	}
	for _, plan := range slices.Backward(c.written(s)) {
		if !slices.ContainsFunc(plan.Moves, func(m api.Move) bool { return m.Group == s.name && m.Result.MayHaveWritten() }) {
			continue
		}
		Eventually(c.t, "an undo that is not refused", func() bool { // as one is for a moment after an election
			undo := c.preview(api.PlanRequest{Strategy: "undo", UndoOf: plan.ID, Groups: []string{s.name}})
			if undo.Summary.Chosen == 0 {
				return true
			}
			undo = insist[api.Plan](c, func() api.Call { return api.Post(fmt.Sprintf("/plans/%d/apply", undo.ID), nil, api.Submission{}) })
			if undo.State != reset.Previewed {
				Equal(c.t, "the undo: "+undo.Detail, undo.State, reset.Applied)
				c.counts["undos"]++
			}
			return undo.State == reset.Applied
		})
	}
	if now := c.held(s); !maps.Equal(now, s.start) {
		c.t.Fatalf("%s began at %v, and after its undos is at %v\n%s", s.name, s.start, now, asJSON(c.t, c.written(s)))
	}
}

func (c *campaign) countPlan(plan *api.Plan) {
	c.counts["plans"]++
	c.counts["plans by strategy: "+plan.Strategy]++
	kind := "plans: " + string(plan.State)
	if preamble, _, _ := strings.Cut(plan.Detail, "."); strings.Contains(preamble, "interrupted") ||
		strings.Contains(preamble, "read back again") {
		kind += " (" + preamble + ")"
	}
	c.counts[kind]++
}
