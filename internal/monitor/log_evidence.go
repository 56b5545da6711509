package monitor

import (
	"cmp"
	"context"
	"slices"
	"time"

	"tidemark/internal/usererr"
	"tidemark/offsets"
	"tidemark/offsets/access"
	"tidemark/offsets/change"
	"tidemark/offsets/commitlog"
	"tidemark/offsets/history"
)

// classifyPending takes the changes that have been read through the classifier.
func (f *logFollower) classifyPending(ctx context.Context) error {
	if err := f.fillInCompacted(ctx); err != nil {
		return err
	}
	evidence, err := f.gatherEvidence(ctx)
	if err != nil {
		return err
	}
	f.unsaved.Add(f.classifier.Classify(f.pending, evidence, f.progress.ReadAt()))
	f.pending = nil
	return nil
}

// gatherEvidence asks PostgreSQL and Kafka only if a change calls for that.
func (f *logFollower) gatherEvidence(ctx context.Context) (_ *change.Evidence, err error) {
	f.topics.note(f.View().Topics)
	evidence, since, deletions := &change.Evidence{Recreated: f.topics.recreated}, time.Now(), false
	var groups, topics []string
	for i := range f.pending {
		c := &f.pending[i]
		if !f.classifier.Needs(c) {
			continue
		}
		groups, since = append(groups, c.Group), slices.MinFunc([]time.Time{since, change.EvidenceSince(c)}, time.Time.Compare)
		for steps := range offsets.Runs(c.Steps, func(s *commitlog.Step) string { return s.Topic }) {
			topics, deletions = append(topics, steps[0].Topic), deletions || !steps[0].To.Known
		}
	}
	if len(groups) == 0 {
		return evidence, nil
	}
	if evidence.Writes, err = f.archive.Writes(ctx, groups, since); err != nil {
		return nil, err
	}
	slices.Sort(topics)
	if evidence.State, err = f.reader.Kafka.Read(ctx, offsets.Query{Topics: slices.Compact(topics)}); err != nil {
		return nil, err
	}
	f.topics.note(evidence.State.Topics)
	if evidence.Retention = f.View().Settings.OffsetsRetention; deletions && !evidence.Retention.Known {
		settings, err := f.reader.Kafka.Settings(ctx, nil)
		if err != nil {
			return nil, err
		}
		evidence.Retention = settings.OffsetsRetention
	}
	return evidence, nil
}

// fillInCompacted looks in history for what commits were before a downtime, where the log no longer tells.
func (f *logFollower) fillInCompacted(ctx context.Context) error {
	var groups []string
	at := time.Now()
	for i := range f.pending {
		c := &f.pending[i]
		if !c.Recorded && c.Any(func(s *commitlog.Step) bool { return s.NeverSeen }) {
			groups, at = append(groups, c.Group), slices.MinFunc([]time.Time{at, c.Seen.From}, time.Time.Compare)
		}
	}
	if len(groups) == 0 {
		return nil
	}
	past, err := f.archive.stateBefore(ctx, groups, at)
	if err != nil || past.ClusterID != f.progress.ClusterID {
		return err
	}
	state := past.Offsets()
	for i := range f.pending {
		if c := &f.pending[i]; !c.Recorded && c.FillIn(state.Group(c.Group)) {
			f.reportCompaction(c.Seen)
		}
	}
	return nil
}

// stateBefore is StateAt for Tidemark itself. The state is empty if history begins later.
func (a *Archive) stateBefore(ctx context.Context, groups []string, at time.Time) (*history.PastState, error) {
	past, err := a.StateAt(ctx, groups, at, access.Everything().On(a.Cluster))
	if usererr.NotFound.Is(err) {
		return &history.PastState{}, nil
	}
	return past, err
}

// topicLog remembers when topics were found re-created. The commits that were deleted before that went with their topic.
type topicLog struct {
	seen      map[string]seenTopic
	recreated map[string]time.Time
	sweptAt   time.Time
}

type seenTopic struct {
	id string
	at time.Time
}

// goneTopicLife is how long a topic that is gone is remembered. By then, the log has been read past the deletion of its commits.
const goneTopicLife = 24 * time.Hour

// start takes the ids from history, if the log is followed on from a time.
func (l *topicLog) start(ctx context.Context, archive *Archive, resuming bool, at time.Time) error {
	l.seen, l.recreated = map[string]seenTopic{}, map[string]time.Time{}
	if !resuming {
		return nil
	}
	past, err := archive.stateBefore(ctx, nil, at)
	if err == nil {
		l.note(past.Topics)
	}
	return err
}

func (l *topicLog) note(topics map[string]*offsets.Topic) {
	now := time.Now()
	for name, topic := range topics {
		was := l.seen[name].id
		if was != "" && topic.ID != "" && topic.ID != was {
			l.recreated[name] = now
		}
		l.seen[name] = seenTopic{cmp.Or(topic.ID, was), now}
	}
	if now.Sub(l.sweptAt) < time.Hour {
		return
	}
	l.sweptAt = now
	for name, topic := range l.seen {
		if now.Sub(topic.at) > goneTopicLife {
			delete(l.seen, name)
			delete(l.recreated, name)
		}
	}
}
