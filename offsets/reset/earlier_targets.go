package reset

import (
	"cmp"
	"context"

	"tidemark/offsets"
	"tidemark/offsets/access"
)

// The strategies whose rows are those of an earlier plan or event share what follows. The request's scope only narrows those.

// noteMovedSince is stored with the rows that it is about, and counted by Summarize, so its words must not change.
const noteMovedSince = "has moved since"

// earlierTargets reads the groups of some moves that were made on the cluster with an id.
// It returns a target for each move that aim takes.
func (d *Draft) earlierTargets(ctx context.Context, clusterID string, moves []Move, aim earlierAim) ([]target, error) {
	if err := access.NeedOperatorOn(d.caller.Rights, moves); err != nil {
		return nil, err
	}
	if err := readRows(ctx, d, Chosen(moves)); err != nil {
		return nil, err
	}
	if err := d.allowOwnGroups(ctx, Commits{ClusterID: clusterID}); err != nil {
		return nil, err
	}
	var targets []target
	inScope := d.request.Matcher()
	for i := range moves {
		m := &moves[i]
		if t, taken := aim(m, d.State.Group(m.Group)); taken && inScope(m.GroupPartition) {
			t.problem = cmp.Or(t.problem, d.State.expectTypeOf(m))
			t.GroupPartition, t.saved, t.cluster, t.topicID = m.GroupPartition, true, clusterID, m.TopicID
			targets = append(targets, t)
		}
	}
	return targets, nil
}

// earlierAim returns the target for an earlier move, given its group as that is now, and whether the plan takes the row at all.
type earlierAim func(m *Move, now *offsets.Group) (t target, taken bool)

// toOldOffset leads back to the old offset of a row that was written, or may have been.
func toOldOffset(m *Move, now *offsets.Group) (target, bool) {
	t := target{to: m.From.Value, delete: !m.From.Known}
	switch commit := offsets.OffsetOf(now.CommitOn(m.Partition)); {
	case now.Err != nil, commit == offsets.OffsetOf(m.To):
	case commit == offsets.OffsetOf(m.From):
		t.unchosen = "is back at its old offset already"
	default:
		t.unchosen = noteMovedSince
	}
	return t, m.Result.MayHaveWritten()
}
