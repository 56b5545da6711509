package plans

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"tidemark/internal/human"
	"tidemark/kafka"
	"tidemark/offsets"
	"tidemark/offsets/reset"
	"tidemark/store"
)

// liveWriters is how many groups are emptied at once. Each then needs a connection to the database with no delay.
const liveWriters = 2

// liveGroups is the groups of a plan whose members are to be removed. A plan that is not live has none.
type liveGroups []*liveGroup

// splitByRemoval splits a checked plan's rows into those of the groups that can be written as they are, and the others.
func (a *Applier) splitByRemoval(
	plan *reset.Plan, moves, previewed []reset.Move, checked *offsets.ClusterState,
) (stopped [][]reset.Move, running liveGroups) {
	for rows := range reset.ByGroup(moves) {
		g := checked.Group(rows[0].Group)
		if plan.Live && reset.NeedsRemoval(rows, g) {
			running = append(running, &liveGroup{
				cluster: a.cluster, plan: plan, checked: checked, members: g.Members, rows: rows, previewed: previewed[:len(rows)],
				removal: a.cluster.Kafka.NewRemoval(plan.ID, g.Name, checked, a.viewedAssignment(g.Name)),
			})
		} else {
			stopped = append(stopped, rows)
		}
		if plan.Live {
			previewed = previewed[len(rows):]
		}
	}
	return stopped, running
}

func (a *Applier) viewedAssignment(group string) kafka.Assignment {
	if g := a.cluster.Monitor.View().Group(group); g != nil && g.Missed == nil {
		return kafka.Assignment{Group: &g.Group, Since: g.AssignedAt}
	}
	return kafka.Assignment{}
}

// intent is what is stored before the first write. It names the members before any is removed, so that no crash leaves them unnamed.
func (groups liveGroups) intent(plan *reset.Plan, moves []reset.Move, anyStopped bool) store.PlanChange {
	if len(groups) == 0 {
		return store.PlanChange{Moves: moves}
	}
	plan.Removed = map[string]int{}
	for _, g := range groups {
		plan.Removed[g.name()] = len(g.members)
	}
	plan.Detail = "Tidemark removes the members, commits, and gives them " + human.Duration(reset.RejoinWait) + " to come back."
	change := audited(plan, "removing-members", moves)
	if !anyStopped { // and each of the others stores its own rows
		change.Moves = nil
	}
	change.Entry.Detail = groups.list(func(g *liveGroup) []offsets.Member { return g.members })
	return change
}

// list names some members of each group.
func (groups liveGroups) list(membersOf func(*liveGroup) []offsets.Member) string {
	var sentences []string
	for _, g := range groups {
		if members := membersOf(g); len(members) > 0 {
			sentences = append(sentences, "From "+g.name()+": "+strings.Join(offsets.MemberLabels(members), ", ")+".")
		}
	}
	return strings.Join(sentences, " ")
}

// write writes the groups, and waits for their members. Nothing is written once leased has ended.
func (groups liveGroups) write(ctx, leased context.Context) {
	var wg sync.WaitGroup
	slots := make(chan struct{}, liveWriters)
	for _, g := range groups {
		slots <- struct{}{}
		wg.Go(func() {
			g.write(leased)
			<-slots
			g.settle(ctx)
		})
	}
	wg.Wait()
}

// auditLateRemovals names the members that joined after the check, and were removed too.
func (a *Applier) auditLateRemovals(ctx context.Context, plan *reset.Plan, moves []reset.Move, groups liveGroups) error {
	late := groups.list(func(g *liveGroup) []offsets.Member {
		named := offsets.MemberLabels(g.members)
		return slices.DeleteFunc(slices.Clone(g.removal.Removed), func(m offsets.Member) bool { return slices.Contains(named, m.Label()) })
	})
	if late == "" {
		return nil
	}
	entry := planEntry(plan, "removing-members")
	entry.Detail = "These had joined since, and were removed too. " + late
	return a.cluster.Store.Audit(ctx, entry, reset.Chosen(moves))
}

// account says what became of the members, to go before the plan's results.
func (groups liveGroups) account() string {
	var removed, back, attempts, unwritten int
	for _, g := range groups {
		if !g.mayHaveWritten() {
			unwritten++
		} else if len(g.removal.Removed) > 0 {
			removed, back, attempts = removed+len(g.members), back+g.back, max(attempts, g.attempts)
		}
	}
	var account string
	switch {
	case removed == 0:
	case back >= removed:
		account = fmt.Sprintf("Tidemark removed %s, and the group has %s again. ", human.Count(removed, "member"), human.Number(back))
	default:
		account = fmt.Sprintf("Tidemark removed %s, and %s came back within %s. ",
			human.Count(removed, "member"), human.Number(back), human.Duration(reset.RejoinWait))
	}
	if attempts > 1 {
		account += fmt.Sprintf("That took %d attempts, between which the consumers may have read on from their old commits. ", attempts)
	}
	if unwritten > 0 {
		i := slices.IndexFunc(groups, func(g *liveGroup) bool { return !g.mayHaveWritten() })
		account += groups[i].whyUnwritten(unwritten)
	}
	return account
}

// whyUnwritten says that nothing was written to the group, which is the first of some.
func (g *liveGroup) whyUnwritten(groups int) string {
	cause := g.rows[slices.IndexFunc(g.rows, func(m reset.Move) bool { return m.Chosen })].Cause
	if i := slices.IndexFunc(g.rows, func(m reset.Move) bool { return m.Result == reset.Refused }); i >= 0 {
		cause = g.rows[i].Cause
	}
	return fmt.Sprintf("Nothing was written to %s: %s. ", human.List([]string{g.name()}, groups), cause)
}
