package reset_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	. "tidemark/offsets"
	"tidemark/offsets/access"
	"tidemark/offsets/mirror"
	. "tidemark/offsets/reset"
	"tidemark/offsets/snapshot"
)

// modelRecord is the same in every log that holds it, but for its offset.
type modelRecord struct {
	id                int
	offset, timestamp int64
}

type modelLog []modelRecord

// drawLog gives records offsets with gaps, as transaction markers leave them.
func drawLog(t *rapid.T, records []modelRecord) modelLog {
	log, offset := slices.Clone(records), rapid.Int64Range(0, 5).Draw(t, "start")
	for i := range log {
		log[i].offset = offset
		offset += rapid.Int64Range(1, 2).Draw(t, "step")
	}
	return log
}

// drawRecords draws records whose timestamps tie, and are out of order.
func drawRecords(t *rapid.T, firstID int) (records []modelRecord) {
	for i := range rapid.IntRange(1, 12).Draw(t, "records") {
		records = append(records, modelRecord{id: firstID + i, timestamp: int64(10+i) + rapid.Int64Range(-2, 2).Draw(t, "skew")})
	}
	return records
}

func (l modelLog) watermarks() Range { return Range{Start: l[0].offset, End: l[len(l)-1].offset + 1} }

// offsetAfter returns the commit of a group that has read n records.
func (l modelLog) offsetAfter(n int) int64 {
	if n == len(l) {
		return l.watermarks().End
	}
	return l[n].offset
}

func (l modelLog) firstAt(timestamp int64) (modelRecord, bool) {
	i := slices.IndexFunc(l, func(r modelRecord) bool { return r.timestamp >= timestamp })
	return l[max(i, 0)], i >= 0
}

// modelLoader has the group "g" on one partition of another cluster, whose commit is after some of its records.
type modelLoader struct {
	stubLoader
	there, here modelLog
	topicThere  string
	committed   int
	answers     bool // or else the group may have read on
	mirrors     bool // there is a copy of here, under the same name
	checkpoint  *mirror.Checkpoint
}

func (l modelLoader) CommitsOn(context.Context, string, []string) (Commits, []string, error) {
	saved := snapshot.Saved{
		Group: "g", Topic: l.topicThere, Commit: At(l.there.offsetAfter(l.committed)),
		Resume: snapshot.Resume{By: snapshot.FirstUnread, Timestamp: l.there[min(l.committed, len(l.there)-1)].timestamp, Partitions: 1},
	}
	if l.committed == len(l.there) {
		saved.Resume.By = snapshot.LastRead
	}
	commits := Commits{ClusterID: "other", Offsets: []snapshot.Saved{saved}}
	if l.answers {
		commits.Running = map[string]bool{"g": false}
	}
	return commits, nil, nil
}

func (l modelLoader) Origin(context.Context, string, string) (Origin, error) {
	return Origin{Name: "east", Mirrors: l.mirrors}, nil
}
func (modelLoader) ExistingTopics(context.Context, []string) (map[string]bool, error) {
	return nil, nil
}

// FillResumeTimes fills in those of commits here.
func (l modelLoader) FillResumeTimes(_ context.Context, set snapshot.Set) error {
	for i := range set.Offsets {
		saved := &set.Offsets[i]
		next := slices.IndexFunc(l.here, func(r modelRecord) bool { return r.offset >= saved.Offset })
		if saved.Resume.By == "" && next >= 0 {
			saved.Resume = snapshot.Resume{By: snapshot.FirstUnread, Timestamp: l.here[next].timestamp}
		}
	}
	return nil
}

func (l modelLoader) OffsetsForTimes(_ context.Context, times map[Partition]time.Time) map[Partition]TimeOffset {
	found := map[Partition]TimeOffset{}
	for p, at := range times {
		if r, exists := l.here.firstAt(at.UnixMilli()); exists {
			found[p] = TimeOffset{Offset: Some(r.offset), Time: time.UnixMilli(r.timestamp)}
		}
	}
	return found
}

func (l modelLoader) Originals(_ context.Context, _ string, copies []Copy) (map[Copy]Original, error) {
	originals := map[Copy]Original{}
	for _, c := range copies {
		there, _ := l.there.firstAt(c.Origin.Timestamp)
		if here, _ := l.here.firstAt(c.Origin.Timestamp); l.answers {
			originals[c] = Original{Offset: Some(there.offset), Same: Some(there.id == here.id)}
		}
	}
	return originals, nil
}

func (l modelLoader) Checkpoints(context.Context, CheckpointQuery) (map[GroupPartition]mirror.Checkpoint, error) {
	if l.checkpoint == nil {
		return nil, nil
	}
	return map[GroupPartition]mirror.Checkpoint{l.checkpoint.GroupPartition: *l.checkpoint}, nil
}

func (l modelLoader) move(t *rapid.T, options Options) Move {
	r := &Request{
		Strategy: FromCluster{"east"}, Groups: []string{"g"}, Options: options,
		TopicMap: mirror.TopicMap{{From: l.topicThere, To: topic}},
	}
	draft, err := Preview(context.Background(), r, l, access.Actor{Grants: access.Everything()}.On("default"))
	if err != nil {
		t.Fatal(err)
	}
	return draft.Moves[0]
}

// check holds a move against the records that the group is done with, and those that it may have read besides.
func (l modelLoader) check(t *rapid.T, m Move, done, alsoRead []modelRecord) {
	among := func(records []modelRecord, r modelRecord) bool {
		return slices.ContainsFunc(records, func(other modelRecord) bool { return other.id == r.id })
	}
	var again int64
	for _, r := range l.here {
		if r.offset < m.To.Value.Offset && !among(done, r) {
			t.Fatalf("%+v is skipped by a move to %d", r, m.To.Value.Offset)
		}
		if r.offset >= m.To.Value.Offset && (among(done, r) || among(alsoRead, r)) {
			again++
		}
	}
	switch reread := m.Translation.OfGroup; {
	case reread.AtMost == nil && reread.Unknown == "":
		t.Fatal("the bound is unknown for no cause")
	case reread.AtMost != nil && again > *reread.AtMost:
		t.Fatalf("%d records are read again, and the group %s", again, reread.Words())
	}
}

func TestFailoverSkipsNothingAndStaysWithinItsBound(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		records := drawRecords(t, 0)
		kept, copied := rapid.IntRange(0, len(records)-1).Draw(t, "first kept"), rapid.IntRange(1, len(records)).Draw(t, "copied")
		whole := drawLog(t, records)
		l := modelLoader{
			there: whole[kept:], here: drawLog(t, records[:copied]), topicThere: topic, answers: rapid.Bool().Draw(t, "answers"),
		}
		l.committed = rapid.IntRange(0, len(l.there)).Draw(t, "committed")
		l.now = cluster([]Range{l.here.watermarks()}, -1)
		checkpointed := rapid.IntRange(0, len(records)).Draw(t, "read at the checkpoint") // before the commit, or before a rewind
		l.checkpoint = &mirror.Checkpoint{
			Group: "g", Topic: topic, Upstream: whole.offsetAfter(checkpointed),
			Downstream: l.here.offsetAfter(rapid.IntRange(0, min(checkpointed, copied)).Draw(t, "translated")),
		}
		var readSince []modelRecord
		if !l.answers {
			readSince = records
		}
		m := l.move(t, Options{ByTime: true, UseCheckpoints: rapid.Bool().Draw(t, "checkpoints")})
		l.check(t, m, records[:kept+l.committed], readSince)
	})
}

func TestFailingBackSkipsNothingThatTheCopyLacked(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		records := drawRecords(t, 0)
		copied := rapid.IntRange(0, len(records)).Draw(t, "copied")
		onCopy := slices.Concat(records[:copied], drawRecords(t, 100)) // with those that producers wrote to it
		l := modelLoader{there: drawLog(t, onCopy), here: drawLog(t, records), topicThere: "default." + topic, answers: true}
		l.committed = rapid.IntRange(0, len(onCopy)).Draw(t, "committed")
		before := rapid.IntRange(0, len(records)).Draw(t, "read before the failover")
		l.now = cluster([]Range{l.here.watermarks()}, l.here.offsetAfter(before))

		m := l.move(t, Options{ByTime: true})
		l.check(t, m, slices.Concat(records[:before], onCopy[:l.committed]), nil)
	})
}

// gapless gives records the offsets that they have without transactions.
func gapless(records []modelRecord) modelLog {
	log := slices.Clone(records)
	for i := range log {
		log[i].offset = int64(i)
	}
	return log
}

func TestFailingBackSkipsNothingWhereTheCopyIsMirroredBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		records, written := drawRecords(t, 0), drawRecords(t, 100)
		later := rapid.Int64Range(0, 20).Draw(t, "how much later producers wrote to the copy")
		for i := range written {
			written[i].timestamp += later
		}
		copied := rapid.IntRange(0, len(records)).Draw(t, "copied")
		onCopy := slices.Concat(records[:copied], written)
		l := modelLoader{
			there: gapless(onCopy), here: gapless(slices.Concat(records, written)), topicThere: topic, answers: true, mirrors: true,
		}
		l.committed = rapid.IntRange(0, len(onCopy)).Draw(t, "committed")
		before := rapid.IntRange(0, len(records)).Draw(t, "read before the failover")
		l.now = cluster([]Range{l.here.watermarks()}, l.here.offsetAfter(before))

		m := l.move(t, Options{ByTime: true})
		l.check(t, m, slices.Concat(records[:before], onCopy[:l.committed]), nil)
		found, _ := l.here.firstAt(onCopy[min(l.committed, len(onCopy)-1)].timestamp)
		if copied == len(records) && m.To.Value.Offset != found.offset {
			t.Fatalf("the copy lacks nothing, yet the group goes to %d and not to %d", m.To.Value.Offset, found.offset)
		}
	})
}
