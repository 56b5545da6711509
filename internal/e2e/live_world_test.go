package e2e

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/plans"
	. "tidemark/internal/testenv"
	"tidemark/offsets/follow"
	"tidemark/offsets/reset"
	"tidemark/store"
)

func (w *world) submitLive(plan *reset.Plan) *reset.Plan {
	w.t.Helper()
	plan, err := w.svc.Plans().Submit(w.t.Context(), plans.Submission{Plan: plan.ID, Live: true})
	Check(w.t, err)
	return plan
}

// moveLive applies a plan live, and checks how it ends.
func (w *world) moveLive(plan *reset.Plan, want reset.State) *reset.Plan {
	w.t.Helper()
	if plan = w.submitLive(plan); plan.State == reset.Previewed {
		Equal(w.t, "the state after "+plan.Detail, plan.State, want)
		return plan
	}
	return w.await(plan, want)
}

func (w *world) followUp(plan *reset.Plan) *follow.Report {
	w.t.Helper()
	_, report, err := w.svc.Plans().FollowUp(w.t.Context(), plan.ID, store.FollowUpFilter{})
	Check(w.t, err)
	return report
}

// awaitFollowUp waits until a plan's follow-up has ended.
func (w *world) awaitFollowUp(plan *reset.Plan) *follow.Report {
	w.t.Helper()
	Eventually(w.t, "the follow-up to end", func() bool { return w.reload(plan).FollowUp != reset.Following })
	return w.followUp(plan)
}

// members lists the client ids of a classic group's members, as Kafka has them.
func (w *world) members(group string) (clients []string) {
	w.t.Helper()
	described, err := w.Admin.DescribeGroups(w.t.Context(), group)
	Check(w.t, err)
	for _, m := range described[group].Members {
		clients = append(clients, m.ClientID)
	}
	slices.Sort(clients)
	return clients
}

func (w *world) expectMembers(group string, want ...string) {
	w.t.Helper()
	Equal(w.t, "the members", fmt.Sprint(w.members(group)), fmt.Sprint(want))
}

// blockOldOffsets has PostgreSQL hold up the storing of rows that are about to be written, which in a live move comes between
// the removal and the commit. It returns a function that waits until a plan has got there, and one that lets it go on.
func (w *world) blockOldOffsets() (await, resume func()) {
	w.t.Helper()
	conn, err := pgx.Connect(w.t.Context(), w.database)
	Check(w.t, err)
	resume = func() { _ = conn.Close(context.Background()) }
	w.t.Cleanup(resume)
	_, err = conn.Exec(w.t.Context(), `
		SELECT pg_advisory_lock(14);
		CREATE FUNCTION blocked() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_advisory_xact_lock(14); RETURN NEW; END';
		CREATE TRIGGER blocked BEFORE INSERT ON plan_moves FOR EACH ROW WHEN ('unconfirmed' = ANY(NEW.results)) EXECUTE FUNCTION blocked()`)
	Check(w.t, err)
	return func() {
		Eventually(w.t, "the members to be removed", func() (waiting bool) {
			Check(w.t, conn.QueryRow(w.t.Context(), `SELECT EXISTS (SELECT FROM pg_locks WHERE locktype = 'advisory' AND objid = 14
				AND NOT granted AND database = (SELECT oid FROM pg_database WHERE datname = current_database()))`).Scan(&waiting))
			return waiting
		})
	}, resume
}

// pauseBeforeCommit applies a plan live, as far as the removal of its members.
func (w *world) pauseBeforeCommit(plan *reset.Plan) (resume func()) {
	w.t.Helper()
	await, resume := w.blockOldOffsets()
	w.submitLive(plan)
	await()
	return resume
}
