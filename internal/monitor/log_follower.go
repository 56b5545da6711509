package monitor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"tidemark/internal/human"
	"tidemark/internal/pace"
	"tidemark/internal/usererr"
	"tidemark/kafka"
	"tidemark/offsets"
	"tidemark/offsets/change"
	"tidemark/offsets/commitlog"
	"tidemark/store"
)

const (
	maxLogPoll      = 500 * time.Millisecond
	retryUnfollowed = 6                // intervals, after which a log that is hidden or denied is tried again
	maxTrouble      = 15 * time.Minute // for which the log is waited for, while timed reads succeed
)

// unfollowable is a reason why the log cannot be followed, so that the timed reads have to do.
type unfollowable struct{ error }

// logFollower takes a cluster's __consumer_offsets into the audit log, from the stored place on. A cluster has one at a time.
type logFollower struct {
	*Monitor
	progress   *commitlog.Progress
	classifier *change.LogClassifier
	logs       []*commitlog.Log // by partition
	topics     topicLog

	pending      []commitlog.Change // read, and yet to be classified
	unsaved      store.CommitLogUpdate
	caughtUp     []bool // once, by partition
	timesSaved   bool   // those of every group
	compaction   bool   // has been reported since the log was last caught up with
	savedAt      time.Time
	established  bool // every partition has answered, in this run or an earlier one
	untroubledAt time.Time
}

// FollowLog follows __consumer_offsets until ctx ends, wherever it may.
func (m *Monitor) FollowLog(ctx context.Context) {
	defer m.loggedUpTo.Store(nil)
	for logged := ""; ctx.Err() == nil; {
		f := &logFollower{Monitor: m}
		err := f.run(ctx)
		m.loggedUpTo.Store(nil)
		pause := min(m.interval, time.Second)
		if problem, isFinal := errors.AsType[unfollowable](err); isFinal {
			err, pause = f.giveUp(ctx, problem), retryUnfollowed*m.interval
		}
		if ctx.Err() == nil && err != nil && !usererr.Unavailable.Is(err) && err.Error() != logged {
			slog.WarnContext(ctx, "following "+commitlog.Topic+" failed, and starts over", "cluster", m.archive.Cluster, "error", err)
		}
		logged = human.Error(err)
		pace.Sleep(ctx, pause)
	}
}

// LoggedUpTo returns the time up to which this process has taken __consumer_offsets into the audit log.
// It is zero unless the process follows the log, and keeps up with it.
func (m *Monitor) LoggedUpTo() time.Time {
	if at := m.loggedUpTo.Load(); at != nil && !change.Late(*at, time.Now(), m.interval) {
		return *at
	}
	return time.Time{}
}

func (f *logFollower) run(ctx context.Context) error {
	if err := f.start(ctx); err != nil {
		return err
	}
	for {
		more, err := f.fetch(ctx)
		if err == nil {
			err = f.record(ctx)
		}
		if err != nil {
			return err
		}
		if !more && !pace.Sleep(ctx, min(f.interval/3, maxLogPoll)) {
			return ctx.Err()
		}
	}
}

// start goes on from the stored place, or else from the log's end. Either way the log is read from its start,
// since only its earlier records tell what a later one changes.
func (f *logFollower) start(ctx context.Context) (err error) {
	db, cluster := f.archive.Store, f.archive.Cluster
	if f.progress, err = db.CommitLogProgress(ctx, cluster); err != nil {
		return err
	}
	held, err := db.LoggedJumps(ctx, cluster)
	if err != nil {
		return err
	}
	f.classifier = change.NewLogClassifier(f.interval, held)
	began := now()
	state, err := f.reader.Kafka.Read(ctx, offsets.Query{Topics: []string{commitlog.Topic}})
	if err != nil {
		return err
	}
	topic, known := state.Topics[commitlog.Topic], f.progress.Followed() && f.progress.ClusterID == state.ClusterID
	switch {
	case topic != nil && kafka.Denied(topic.Err):
		return unfollowable{kafka.ErrCommitLogDenied}
	case topic == nil && !known:
		return unfollowable{errors.New("the cluster shows no topic " + commitlog.Topic)}
	case topic == nil || topic.Err != nil:
		return usererr.Unavailable.Errorf("%s cannot be read.", commitlog.Topic)
	}
	resuming := known && f.progress.TopicID == topic.ID && len(f.progress.Partitions) == len(topic.Logs)
	if !resuming {
		if i := slices.IndexFunc(topic.Logs, func(log offsets.Log) bool { return log.Err != nil }); i >= 0 {
			return unfollowable{errors.New(topic.Logs[i].String() + " cannot be read: " + topic.Logs[i].Err.Error())}
		}
		f.progress = commitlog.Begin(state.ClusterID, topic, began, f.progress.Revision)
	}
	if f.progress.Since.After(began) { // the clock has been set back
		f.progress.Since = began
	}
	f.established, f.untroubledAt = resuming, began
	f.logs, f.caughtUp = make([]*commitlog.Log, len(topic.Logs)), make([]bool, len(topic.Logs))
	for i, log := range topic.Logs {
		place := f.progress.Partitions[i].Place
		if log.Watermarks.Known { // after an unclean election, the log may end before the place
			place = min(place, log.Watermarks.Value.End)
		}
		f.logs[i] = commitlog.NewLog(log.Watermarks.Value.Start, place, resuming)
	}
	return f.topics.start(ctx, f.archive, resuming, f.progress.ReadAt())
}

// fetch reads on in each partition, and reports whether there is more to read at once.
func (f *logFollower) fetch(ctx context.Context) (more bool, err error) {
	from, began := make([]int64, len(f.logs)), now()
	for i, log := range f.logs {
		from[i] = log.Next
	}
	chunks := f.reader.Kafka.FetchCommitLog(ctx, from)
	f.progress.Behind, f.progress.Trouble = 0, ""
	for i := range chunks {
		chunk := &chunks[i]
		switch {
		case errors.Is(chunk.Err, kafka.ErrCommitLogDenied):
			return false, unfollowable{chunk.Err}
		case errors.Is(chunk.Err, kafka.ErrOutOfRange):
			return false, chunk.Err
		case chunk.Err != nil:
			f.progress.Trouble = fmt.Sprintf("%s/%d cannot be read: %s.", commitlog.Topic, i, chunk.Err)
			continue
		}
		f.takeIn(i, chunk, began)
		f.progress.Behind += max(chunk.End-chunk.Next, 0)
		more = more || chunk.Next < chunk.End && chunk.Next > from[i]
	}
	return more, cmp.Or(ctx.Err(), f.checkTrouble(began))
}

// checkTrouble gives up on a log that has never been read whole, or that has been unreadable for long while the rest of Kafka answers.
func (f *logFollower) checkTrouble(now time.Time) error {
	if f.progress.Trouble == "" || !f.View().Current() {
		f.untroubledAt = now
	}
	if f.progress.Trouble != "" && (!f.established || now.Sub(f.untroubledAt) > maxTrouble) {
		return unfollowable{errors.New(strings.TrimSuffix(f.progress.Trouble, "."))}
	}
	f.established = true
	return nil
}

// takeIn replays a chunk of one partition, whose fetch began at a time.
func (f *logFollower) takeIn(partition int, chunk *kafka.CommitLogChunk, began time.Time) {
	log, position := f.logs[partition], &f.progress.Partitions[partition]
	for record := range chunk.Records() {
		log.Apply(record)
	}
	log.SkipTo(chunk.Next)
	news, seen := log.TakeNews(), offsets.Window{From: position.ReadAt, To: time.Now()}
	for _, c := range news.Changes {
		if offsets.CheckGroupName(c.Group) == nil {
			c.Seen = seen
			f.pending = append(f.pending, c)
		}
	}
	for _, r := range news.Rebalances {
		if offsets.CheckGroupName(r.Group) == nil {
			f.unsaved.Rebalances = append(f.unsaved.Rebalances, r)
		}
	}
	if news.Compacted {
		f.reportCompaction(seen)
	}
	f.progress.Unknown, position.Place = f.progress.Unknown+int64(news.Unknown), log.Place()
	if chunk.Next >= chunk.End {
		log.CaughtUp()
		position.ReadAt, f.caughtUp[partition] = began, true
	}
}

func (f *logFollower) reportCompaction(stretch offsets.Window) {
	if !f.compaction {
		f.compaction, f.unsaved.Events = true, append(f.unsaved.Events, change.CompactedEvent(stretch))
	}
}

// record classifies what has been read, and saves that with the place. The logs have moved on, so it tries until that works.
func (f *logFollower) record(ctx context.Context) error {
	for {
		err := f.classifyPending(ctx)
		if err == nil {
			err = f.save(ctx)
		}
		if err == nil || !usererr.Unavailable.Is(err) || !pace.Sleep(ctx, time.Second) {
			return err
		}
	}
}

// save stores the place at once if anything was found, and otherwise at every interval, together with the commit times.
func (f *logFollower) save(ctx context.Context) error {
	due := time.Since(f.savedAt) >= f.interval
	if f.archive.Store.CheckRoom() != nil { // they are history, and the events are not
		f.unsaved.Rebalances = nil
	}
	allRead := !slices.Contains(f.caughtUp, false)
	if allRead && (due || !f.timesSaved) {
		for _, log := range f.logs {
			f.unsaved.Times = append(f.unsaved.Times, log.TakeTimes()...)
		}
		f.unsaved.Times = slices.DeleteFunc(f.unsaved.Times, func(t commitlog.CommitTimes) bool {
			return offsets.CheckGroupName(t.Group) != nil
		})
		f.unsaved.AllTimes, due = !f.timesSaved, true
	}
	if due || f.unsaved.Any() || len(f.unsaved.Rebalances) > 0 {
		if err := f.archive.Store.SaveCommitLog(ctx, f.archive.Cluster, f.progress, &f.unsaved); err != nil {
			return err
		}
		f.timesSaved, f.unsaved = f.timesSaved || f.unsaved.AllTimes, store.CommitLogUpdate{}
	}
	if due {
		f.savedAt = time.Now()
	}
	f.loggedUpTo.Store(new(f.progress.ReadAt()))
	f.compaction = f.compaction && (!allRead || f.progress.Behind > 0)
	return nil
}

// giveUp stores why the log is not followed, from the last stored place on. Whatever was held back can no longer be cleared up.
func (f *logFollower) giveUp(ctx context.Context, problem error) error {
	db, cluster := f.archive.Store, f.archive.Cluster
	stored, err := db.CommitLogProgress(ctx, cluster)
	if err != nil || stored.Problem == problem.Error() {
		return err
	}
	held, err := db.LoggedJumps(ctx, cluster)
	if err != nil {
		return err
	}
	slog.InfoContext(ctx, "moves made elsewhere are found by timed reads alone", "cluster", cluster, "cause", problem.Error())
	stored.Problem, stored.Trouble, stored.Behind = problem.Error(), "", 0
	update := &store.CommitLogUpdate{Events: held, Released: held, AllTimes: true}
	return db.SaveCommitLog(ctx, cluster, stored, update)
}
