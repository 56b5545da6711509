package reset

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"tidemark/internal/human"
	"tidemark/internal/usererr"
	"tidemark/offsets"
	"tidemark/offsets/mirror"
)

// Checkpoint is MirrorMaker's latest translation of a row's commit.
type Checkpoint struct {
	Offset   int64     `json:"offset"`
	Upstream int64     `json:"upstream" doc:"The commit that it translates."`
	Time     time.Time `json:"time" doc:"When it was written."`
	Unsafe   string    `json:"unsafe,omitempty" doc:"Why it could skip records, and so is never used."`
}

func (c *Checkpoint) usable() bool { return c != nil && c.Unsafe == "" }

// CheckpointQuery asks for the latest checkpoints of some rows.
type CheckpointQuery struct {
	Topic  string
	Rows   map[offsets.GroupPartition]bool // each with the group's name on the source, and the topic's here
	Needed bool                            // the plan goes by them, so they are worth waiting for
}

// checkpointKey returns the topic that would hold the row's checkpoints, and their key.
// The topic is empty unless MirrorMaker gives the saved topic the row's name, with a prefix or under the identity policy.
func (row *timestampTarget) checkpointKey(origin Origin) (topic string, key offsets.GroupPartition) {
	alias, named := mirror.AliasOf(row.Topic, row.saved.Topic)
	if row.Topic == row.saved.Topic && origin.Name != "" {
		alias, named = origin.Name, !strings.HasPrefix(row.Topic, mirror.RemoteTopic(origin.Name, ""))
	}
	if !named || row.Spread {
		return "", key
	}
	return mirror.CheckpointsTopic(alias), offsets.GroupPartition{Group: row.saved.Group, Partition: row.Partition}
}

// addCheckpoints gives the rows by time their checkpoints, and returns what there is to say of those.
func (d *Draft) addCheckpoints(ctx context.Context, origin Origin) (notes []string, _ error) {
	needed, byTopic := d.request.Options.UseCheckpoints, map[string][]*timestampTarget{}
	for i := range d.timed {
		if topic, _ := d.timed[i].checkpointKey(origin); topic != "" {
			byTopic[topic] = append(byTopic[topic], &d.timed[i])
		}
	}
	for _, topic := range slices.Sorted(maps.Keys(byTopic)) {
		err := d.readCheckpoints(ctx, CheckpointQuery{Topic: topic, Needed: needed}, origin, byTopic[topic])
		if err != nil {
			notes = append(notes, "Some of MirrorMaker's checkpoints may be missing. "+err.Error())
		}
	}
	hasCheckpoint := func(row timestampTarget) bool { return row.Checkpoint != nil }
	if needed && len(d.timed) > 0 && !slices.ContainsFunc(d.timed, hasCheckpoint) {
		cause := "None of MirrorMaker's checkpoints was found for these groups and topics. Go by record time instead."
		return nil, usererr.InField("use_checkpoints", usererr.NotFound.Errorf("%s", strings.Join(append(notes, cause), " ")))
	}
	return append(notes, d.checkpointNotes()...), nil
}

func (d *Draft) readCheckpoints(ctx context.Context, query CheckpointQuery, origin Origin, rows []*timestampTarget) error {
	query.Rows = make(map[offsets.GroupPartition]bool, len(rows))
	for _, row := range rows {
		_, key := row.checkpointKey(origin)
		query.Rows[key] = true
	}
	latest, err := d.loader.Checkpoints(ctx, query)
	for _, row := range rows {
		_, key := row.checkpointKey(origin)
		if c, found := latest[key]; found {
			row.Checkpoint = &Checkpoint{c.Downstream, c.Upstream, c.Time.UTC(), row.whyUnsafe(c, d.State.ClusterState)}
		}
	}
	return err
}

// whyUnsafe says why a checkpoint could skip records that the row's group has not read, if it could.
// One that is merely old only has more read again.
func (row *timestampTarget) whyUnsafe(c mirror.Checkpoint, state *offsets.ClusterState) string {
	end, reached := state.Log(row.Partition).End(), row.commitHere()
	switch {
	case c.Upstream > row.saved.Offset: // MirrorMaker has not seen a rewind, or the commit is an older one
		return fmt.Sprintf("it translates offset %s, which is ahead of the commit, %s",
			human.Number(c.Upstream), human.Number(row.saved.Offset))
	case end.Known && c.Downstream > end.Value:
		return "it lies past the end of this log"
	case reached.Known && c.Downstream > reached.Value: // as when one of the two topics has been re-created since
		return "it lies further on than the commit can, going by record time"
	case row.heldBack(state) && c.Downstream > row.ByTime.Value:
		return "it may lie past records that never reached the copy"
	}
	return ""
}

func (d *Draft) checkpointNotes() []string {
	unsafe := d.noteOnTimed(func(row *timestampTarget) bool { return row.Checkpoint != nil && !row.Checkpoint.usable() },
		"On %s MirrorMaker's checkpoint could skip unread records, so it is not used.")
	if !d.request.Options.UseCheckpoints {
		return unsafe
	}
	return slices.Concat(
		d.noteOnTimed(func(row *timestampTarget) bool { return row.Checkpoint.usable() },
			"On %s the target is MirrorMaker's checkpoint. None of those translates a later offset than the group's commit."),
		d.noteOnTimed(func(row *timestampTarget) bool {
			return row.Checkpoint.usable() && !row.commitHere().Known && (!row.ByTime.Known || row.Checkpoint.Offset > row.ByTime.Value)
		}, "On %s record times cannot confirm the checkpoint. If a topic was re-created after it was written, it can skip records."),
		unsafe,
		d.noteOnTimed(func(row *timestampTarget) bool { return row.Checkpoint == nil }, "On %s there is no checkpoint."),
	)
}
