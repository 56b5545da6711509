package reset

import (
	"cmp"
	"context"
	"time"

	"tidemark/offsets"
	"tidemark/offsets/access"
)

// Draft is what a request would do.
type Draft struct {
	Title       string
	Moves       []Move   // in order
	Notes       []string // what the user should know of the targets
	State       FreshState
	ByTimestamp bool  // targets were found by the timestamps of records
	UndoOf      int64 // the plan that it undoes, or 0

	SuggestedMap []string          // as in Plan
	timed        []timestampTarget // the rows whose saved commits were found by time, in order

	request *Request
	loader  Loader
	caller  *access.Caller
}

// annotator is a strategy that has more to say once its rows are known.
type annotator interface {
	annotate(context.Context, *Draft) error
}

// Preview works out a request's rows, and what stands in the way of each. It may turn on the request's CreateGroup.
func Preview(ctx context.Context, r *Request, loader Loader, caller *access.Caller) (*Draft, error) {
	d := &Draft{request: r, loader: loader, caller: caller}
	if err := cmp.Or(caller.NeedOnGroups(access.Operator, r.Groups...), r.validate(), d.checkNamedTopics()); err != nil {
		return nil, err
	}
	r.Options.CreateGroup = r.Options.CreateGroup || r.Options.CreateShareGroup
	targets, err := r.Strategy.targets(ctx, d)
	switch {
	case err != nil:
		return nil, err
	case len(targets) == 0:
		return nil, invalid("topics", "There is nothing to move: no offset matches this choice of groups and partitions.")
	case len(targets) > offsets.MaxRows:
		return nil, offsets.ErrTooManyRows
	}
	if r.Options.CreateShareGroup {
		for i := range d.State.Groups {
			d.State.expectShareGroup(d.State.Groups[i].Name)
		}
	}
	d.Moves = r.moves(targets, d.State)
	if err := access.NeedOperatorOn(caller.Rights, d.Moves); err != nil {
		return nil, err
	}
	if strategy, ok := r.Strategy.(annotator); ok {
		return d, strategy.annotate(ctx, d)
	}
	return d, nil
}

// checkNamedTopics refuses a topic that is not the caller's, before Kafka can tell whether it exists.
func (d *Draft) checkNamedTopics() error {
	if d.caller.Rights.Everywhere(access.Operator) {
		return nil
	}
	for _, choice := range d.request.Topics {
		if err := d.caller.NeedOnTopic(access.Operator, choice.Topic); err != nil {
			return err
		}
	}
	return nil
}

// moves holds the targets, as the user has edited them, against the logs and the groups.
func (r *Request) moves(targets []target, now FreshState) []Move {
	edits := mergeEdits(r.Edits)
	moves := make([]Move, len(targets))
	for i, t := range targets {
		edit, edited := edits[t.GroupPartition]
		if edit.Offset != nil {
			t = target{GroupPartition: t.GroupPartition, to: offsets.At(*edit.Offset)}
		}
		m := t.resolve(now.ClusterState, r.Options)
		m.Chosen = (t.unchosen == "" || r.Options.IncludeMoved) && !r.filtersOut(t.GroupPartition)
		if r.leavesOutInternal(&m, now.Group(m.Group)) {
			m.Chosen, t.unchosen = false, noteInternal
		}
		if edited {
			m.Chosen = edit.Chosen
		}
		if m.Note == "" || !m.Chosen && t.unchosen != "" {
			m.Note = t.unchosen
		}
		if m.Note == "" && m.redelivered() > 0 {
			m.Note = noteRedelivers
		}
		moves[i] = m
	}
	if DeletesGroups(r.Strategy.Name()) {
		chooseWholeGroups(moves)
		blockDeletions(moves, now)
	} else {
		blockGroups(moves, now, r.Options)
	}
	if r.Options.SkipUnmovable {
		unchooseUnmovable(moves, now, r.Options)
	}
	return moves
}

func unchooseUnmovable(moves []Move, now FreshState, options Options) {
	for rows := range ByGroup(moves) {
		mayRun := options.WhenStopped || options.Live && whyMembersStay(now.Group(rows[0].Group)) == ""
		for i := range rows {
			obstacle := rows[i].Obstacle
			if obstacle == Unmovable || obstacle == External || obstacle.EndsWithConsumers() && !mayRun {
				rows[i].Chosen = false
			}
		}
	}
}

// lookUp finds the first record from a time on, on each of some partitions. The log ends were read first, so
// a partition with no such record goes to an end that no newer record lies before.
func (d *Draft) lookUp(ctx context.Context, times map[offsets.Partition]time.Time) map[offsets.Partition]offsets.TimeOffset {
	found := d.loader.OffsetsForTimes(ctx, times)
	for p, at := range found {
		if watermarks := &d.State.Log(p).Watermarks; watermarks.Known && at.Offset.Known {
			watermarks.Value.End = max(watermarks.Value.End, at.Offset.Value+1) // the record came after the end was read
		}
	}
	return found
}
