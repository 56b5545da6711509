package alerts

import (
	"context"

	"tidemark/offsets"
	"tidemark/offsets/alert"
	"tidemark/offsets/audit"
	"tidemark/store"
)

// evaluateEntries tells of the entries that have come into the audit log since the rule last looked.
func (s Service) evaluateEntries(ctx context.Context, rule *alert.Rule, round *alert.Round) error {
	filter := store.AuditFilter{Only: store.Events, After: rule.LastEntry, Limit: 50_000}
	if rule.Condition.Kind == alert.Plans {
		filter.Only = store.PlanFailures
	}
	page, err := s.auditLog().Feed(ctx, filter)
	if err != nil {
		return err
	}
	for _, e := range page.Entries {
		round.LastEntry = e.ID
		if told, err := s.toldAlready(ctx, rule, e); err != nil {
			return err
		} else if told {
			continue
		}
		if e.GroupCount > len(e.Groups) {
			moves, _, err := s.auditLog().Moves(ctx, e, store.RowFilter{})
			if err != nil {
				return err
			}
			e.Groups, _ = offsets.Names(moves)
		}
		round.TellEntry(rule, e)
	}
	return nil
}

// toldAlready keeps a rule on plans from telling twice that a plan was overwritten, which its follow-up and an event may both record.
func (s Service) toldAlready(ctx context.Context, rule *alert.Rule, e *audit.Entry) (bool, error) {
	if rule.Condition.Kind != alert.Plans || !e.IsOverwrite() {
		return false, nil
	}
	earlier, err := s.auditLog().List(ctx, store.AuditFilter{
		Only: store.PlanFailures, Plan: e.Plan, Before: e.ID, Limit: 1,
	})
	return len(earlier) > 0 && earlier[0].IsOverwrite() && earlier[0].Action != e.Action, err
}
