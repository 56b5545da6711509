package monitor

import (
	"context"
	"iter"
	"log/slog"
	"slices"
	"time"

	"tidemark/offsets"
	"tidemark/offsets/change"
	"tidemark/offsets/history"
	"tidemark/offsets/overview"
	"tidemark/store"
)

// recorder writes views to the archive, downsamples it and keeps it within its limits. A cluster has one at a time.
type recorder struct {
	*Archive
	monitor  *Monitor
	outbox   *outbox
	writer   *store.HistoryWriter // nil until the first view, and after a failure
	detector *history.ChangeDetector
	steps    [history.Coarsest + 1]history.Steps // by tier
	head     time.Time                           // the last read that it knows to be stored
	setBack  *change.Event                       // to record with the next read
	deferred []change.Event                      // until __consumer_offsets has been read as far
}

const readsBetweenTrims = 6

// Record writes each view to the history until ctx ends, and then calls recorded with the outcome.
// Now and then it goes on to trim the history, and calls trimmed.
func (m *Monitor) Record(ctx context.Context, recorded func(*overview.View, error), trimmed func(error)) {
	r := &recorder{Archive: m.archive, monitor: m}
	var trimmedAt time.Time
	m.follow(ctx, func(p *publication) {
		recorded(p.View, r.record(ctx, p.View, p.outbox))
		// Trimming goes on while nothing can be read or written, since smaller limits must free a full disk.
		if time.Since(trimmedAt) >= readsBetweenTrims*m.interval {
			trimmedAt = time.Now()
			trimmed(r.keepWithinLimits(ctx, trimmedAt))
		}
	})
	m.outbox.CompareAndSwap(r.outbox, nil) // nobody takes the events any more
}

// keepWithinLimits trims the archive, and tells the writer which chunks are left.
func (r *recorder) keepWithinLimits(ctx context.Context, now time.Time) error {
	dropped, err := r.trim(ctx, now)
	if r.writer != nil {
		r.writer.Chunks = slices.DeleteFunc(r.writer.Chunks, func(c history.Chunk) bool {
			return slices.ContainsFunc(dropped, func(d history.Chunk) bool { return d.ID == c.ID })
		})
	}
	return err
}

// record writes down what has changed since the last view that was recorded. The view's events are in its outbox.
func (r *recorder) record(ctx context.Context, view *overview.View, events *outbox) error {
	if err := r.Store.CheckRoom(); err != nil {
		r.monitor.outbox.CompareAndSwap(r.outbox, nil) // which would grow meanwhile; resume finds its events again
		r.writer, r.outbox = nil, nil
		return err
	}
	if !view.Settled() || !view.Current() {
		return nil
	}
	if r.writer == nil || r.monitor.outbox.Load() != r.outbox {
		if err := r.resume(ctx, view.Began); err != nil {
			r.writer = nil
			return err
		}
	}
	if events != r.outbox || !view.Began.After(r.detector.At()) {
		return nil
	}
	if err := r.write(ctx, view); err != nil {
		r.writer = nil
		return err
	}
	return nil
}

// resume goes on from the last read in the database. Unless the outbox holds just what came after that, so does the classifier.
func (r *recorder) resume(ctx context.Context, now time.Time) error {
	catalog, err := r.Store.Catalog(ctx, r.Cluster, nil)
	if err != nil {
		return err
	}
	if r.writer, err = r.Store.NewHistoryWriter(ctx, r.Cluster, catalog, r.Limits); err != nil {
		return err
	}
	r.forgetSteps()
	head := r.writer.Head
	last, err := r.recordedAt(ctx, catalog, head)
	if err != nil {
		return err
	}
	if r.outbox == nil || r.monitor.outbox.Load() != r.outbox || !head.Equal(r.head) {
		r.outbox, r.head = &outbox{checkpoint: last.Checkpoint(r.writer.Held)}, head
		r.monitor.outbox.Store(r.outbox)
		r.monitor.RequestRead()
	}
	if head.Sub(now) > offsets.ClockSkew {
		slog.WarnContext(
			ctx, "the clock has gone back, and history goes on from the present time", "cluster", r.Cluster, "history_had_reached", head,
		)
		r.setBack = &change.Event{Kind: change.ClockSetBack, Window: offsets.Window{From: now, To: now}, Ahead: head}
		if last, err = r.recordedAt(ctx, catalog, now); err != nil {
			return err
		}
	}
	var goneTopics []string
	for _, series := range catalog {
		endedTopic := series.Kind == history.Logs && series.ClusterID == last.ClusterID && !series.Ended.IsZero()
		if endedTopic && last.Topics[series.Topic] == nil {
			goneTopics = append(goneTopics, series.Topic)
		}
	}
	r.detector = history.NewChangeDetector(last, goneTopics)
	return nil
}

// recordedAt returns the cluster as history has it at a time, which is empty if history begins later.
func (r *recorder) recordedAt(ctx context.Context, catalog store.Catalog, at time.Time) (*history.PastState, error) {
	if r.writer.Chunks.Finest(at) == nil {
		return &history.PastState{}, nil
	}
	return r.replayTo(ctx, r.writer.Chunks, catalog, at)
}

func (r *recorder) write(ctx context.Context, view *overview.View) error {
	read := &history.Read{
		From: view.Began, To: view.ReadAt, ClusterID: view.ClusterID,
		Interval: view.Interval, Topics: view.Topics, Partial: len(view.Gaps) > 0, Changes: view.Changes,
	}
	for _, g := range view.Groups {
		read.Groups = append(read.Groups, &g.Health)
	}
	truncated, err := r.writer.TruncateAfter(ctx, read.From)
	if err != nil {
		return err
	}
	if truncated {
		r.forgetSteps()
	}
	// A sample holds only what has changed, so the detector's last read must be the chunk's. After a wrong clock, it may not be.
	chunk := r.writer.ChunkFor(history.EveryRead, read.To)
	batch := r.detector.Detect(read, chunk == nil || !chunk.Last.Equal(r.detector.At()))
	events, err := r.withoutOurs(ctx, batch.Events)
	if err != nil {
		return err
	}
	timed, err := r.sortOut(ctx, slices.Concat(r.deferred, r.outbox.upTo(read.To)), storable(view.Changes.Held()))
	if err != nil {
		return err
	}
	batch.Events = slices.Concat(timed.record, events)
	if r.setBack != nil {
		batch.Events = slices.Insert(batch.Events, 0, *r.setBack)
	}
	if err := r.writer.WriteBatch(ctx, read, batch, timed.held); err != nil {
		return err
	}
	r.outbox.remove(read.To)
	r.head, r.setBack, r.deferred = read.To, nil, timed.deferred
	r.steps[history.EveryRead+1].Add(read.To, batch.Samples)
	for tier := history.EveryRead + 1; tier <= history.Coarsest; tier++ {
		if err := r.downsample(ctx, tier, read.To); err != nil {
			return err
		}
	}
	return nil
}

// withoutOurs leaves out the topics that were created or deleted through Tidemark, which the audit log has already.
func (r *recorder) withoutOurs(ctx context.Context, events []change.Event) ([]change.Event, error) {
	i := slices.IndexFunc(events, func(e change.Event) bool { return e.Topic != "" })
	if i < 0 {
		return events, nil
	}
	ours, err := r.Store.TopicsChanged(ctx, r.Cluster, events[i].Window.From.Add(-time.Minute))
	return slices.DeleteFunc(events, func(e change.Event) bool { return slices.Contains(ours, e.Topic) }), err
}

// downsample makes the tier's samples for every step that has ended, from those of the tier before it.
func (r *recorder) downsample(ctx context.Context, tier history.Tier, now time.Time) error {
	chunks, step := r.writer.Chunks, tier.Step()
	var done time.Time
	if newest := chunks.Newest(tier, now); newest != nil {
		done = newest.Last
	}
	for {
		end := chunks.NextStep(tier, done)
		if end.IsZero() || end.After(now) {
			return nil
		}
		samples, err := r.downsampled(ctx, tier, end.Add(-step))
		if err != nil {
			return err
		}
		if err := r.writer.WriteDownsampled(ctx, tier, samples); err != nil {
			return err
		}
		if tier < history.Coarsest && len(samples) > 0 {
			r.steps[tier+1].Add(samples[0].At(), samples)
		}
		done = end.Add(-time.Millisecond)
	}
}

// downsampled returns the tier's samples for the step that starts at a time. Only a step that began before the writer is read back.
func (r *recorder) downsampled(ctx context.Context, tier history.Tier, start time.Time) ([]history.Packed, error) {
	if samples, seen := r.steps[tier].Take(start); seen {
		return samples, nil
	}
	catalog, err := r.Store.Catalog(ctx, r.Cluster, nil)
	if err != nil {
		return nil, err
	}
	step := history.StoredStep{After: start.Add(-time.Millisecond)}
	finer := r.writer.Chunks.Within(tier-1, step.After, step.After.Add(tier.Step()))
	finer.Opens = true
	err = r.Store.Play(ctx, catalog, []history.ChunkRange{finer}, step.Play)
	return step.Samples(), err
}

// forgetSteps drops what has been downsampled in memory, since it may no longer be what the database holds.
func (r *recorder) forgetSteps() {
	for tier := range r.steps {
		r.steps[tier] = history.Steps{Tier: history.Tier(tier)}
	}
}

// Backfill records readings from the past, as if they had been made at the end of each window.
func (a *Archive) Backfill(ctx context.Context, past iter.Seq2[offsets.Window, *offsets.ClusterState]) error {
	m := &Monitor{archive: a}
	r, view := &recorder{Archive: a, monitor: m}, overview.Empty(a.Interval)
	reads := 0
	for window, state := range past {
		if r.writer == nil {
			if err := r.resume(ctx, window.To); err != nil {
				return err
			}
			view.Changes = view.Changes.Resume(r.outbox.checkpoint, window.To, window.To)
		}
		var read classified
		view.Interval = window.To.Sub(window.From)
		view, read = replay(view, state, window.To, nil)
		err := r.record(ctx, view, m.enqueueEvents(ctx, r.outbox, read))
		reads++
		if err == nil && reads%readsBetweenTrims == 0 {
			err = r.keepWithinLimits(ctx, window.To)
		}
		if err != nil {
			return err
		}
	}
	return r.keepWithinLimits(ctx, r.head)
}
