package plans

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"tidemark/internal/backend"
	"tidemark/internal/pace"
	"tidemark/kafka"
	"tidemark/offsets"
	"tidemark/offsets/reset"
)

const (
	liveAttempts       = 8 // to write one group, each of which removes its members
	rejoinPollInterval = 100 * time.Millisecond
)

// liveGroup is a running group that a plan writes by removing its members.
type liveGroup struct {
	cluster         *backend.Cluster
	plan            *reset.Plan
	checked         *offsets.ClusterState
	members         []offsets.Member // at the check
	rows, previewed []reset.Move
	removal         *kafka.Removal

	stored   []reset.Move // the rows as the database has them
	attempts int
	back     int // members, at the last read
}

func (g *liveGroup) name() string { return g.rows[0].Group }

// write empties the group and commits, again if a member was back first. It leaves each row with its result.
func (g *liveGroup) write(leased context.Context) {
	for {
		g.attempts++
		err := g.attempt(leased)
		if err == nil {
			return
		}
		cause := err.Error()
		if g.attempts > 1 {
			cause += fmt.Sprintf(", at the last of %d attempts", g.attempts)
		}
		reset.MarkAttemptFailed(g.rows, cause)
		unwritten := slices.ContainsFunc(g.rows, func(m reset.Move) bool { return m.Result == reset.Refused })
		if g.attempts == liveAttempts || !unwritten || !kafka.WorthAnotherRemoval(err) || leased.Err() != nil {
			return
		}
	}
}

func (g *liveGroup) attempt(ctx context.Context) error {
	last, err := g.removal.Empty(ctx)
	if err != nil {
		return err
	}
	reset.TakeLastCommits(g.plan, g.rows, g.previewed, g.checked, last)
	reset.MarkInFlight(g.rows)
	if err := g.save(ctx); err != nil {
		return errors.New("the old offsets could not be stored")
	}
	if !slices.ContainsFunc(g.rows, func(m reset.Move) bool { return m.InFlight() }) {
		return nil
	}
	return g.removal.Write(ctx, g.rows)
}

// save stores the rows. An attempt that finds the old offsets of the one before it loses no time to that.
func (g *liveGroup) save(ctx context.Context) error {
	if slices.Equal(g.rows, g.stored) {
		return nil
	}
	err := g.cluster.Store.SaveGroupMoves(ctx, g.plan, g.rows)
	if err == nil {
		g.stored = slices.Clone(g.rows)
	}
	g.cluster.LogFailure(ctx, "saving the rows of group "+g.name(), err)
	return err
}

// settle reads the group back at once, and again when its members are back or have had their time.
func (g *liveGroup) settle(ctx context.Context) {
	defer g.removal.Release(ctx)
	if !g.mayHaveWritten() {
		return
	}
	// The coordinator has just had the commit replicated, so it is believed without the delay of a second broker's word.
	first := g.removal.Read(ctx)
	g.readBack(first, slices.ContainsFunc(first.Members, func(m offsets.Member) bool { return len(m.Owns) > 0 }))
	_ = g.save(ctx) // for a crash, after which the targets may be long gone; the plan's end stores the rows anyway
	anySeen := g.awaitMembers(ctx)
	last := g.read(ctx)
	g.readBack(last, anySeen || len(last.Members) > 0)
}

// read reads the group as every read-back does, with a second broker's word on its coordinator.
func (g *liveGroup) read(ctx context.Context) *offsets.Group {
	state, err := g.cluster.Kafka.Read(ctx, offsets.Query{Groups: []string{g.name()}, SkipWatermarks: true})
	if err != nil {
		return &offsets.Group{Err: err}
	}
	return g.removal.WithoutPlaceholder(state.Group(g.name()))
}

func (g *liveGroup) readBack(group *offsets.Group, resumed bool) {
	for i := range g.rows {
		g.rows[i].ReadBackLive(group, resumed)
	}
}

// awaitMembers waits until the group has as many members as it had, and they have their partitions. It reports whether it saw any.
// The placeholder leaves once there is one, which then keeps the group from being empty.
func (g *liveGroup) awaitMembers(ctx context.Context) (anySeen bool) {
	for deadline := time.Now().Add(reset.RejoinWait); time.Now().Before(deadline); {
		if group := g.removal.Read(ctx); group.Err == nil {
			g.back = len(group.Members)
			if g.back > 0 {
				anySeen = true
				g.removal.Release(ctx)
			}
			if g.back >= len(g.members) && group.State == offsets.Stable {
				break
			}
		}
		if !pace.Sleep(ctx, rejoinPollInterval) {
			break
		}
	}
	return anySeen
}

func (g *liveGroup) mayHaveWritten() bool {
	return slices.ContainsFunc(g.rows, func(m reset.Move) bool { return m.Result.MayHaveWritten() })
}
