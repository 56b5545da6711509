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
	monitor   *Monitor
	outbox    *outbox
	writer    *store.HistoryWriter // nil until the first view, and after a failure
	detector  *history.ChangeDetector
	head      time.Time      // the last read that it knows to be stored
	setBack   *change.Event  // to record with the next read
	deferred  []change.Event // until __consumer_offsets has been read as far
	trimmedAt time.Time
}

// Record writes each view to the history until ctx ends. After each, it calls recorded with the outcome.
func (m *Monitor) Record(ctx context.Context, recorded func(*overview.View, error)) {
	r := &recorder{Archive: m.archive, monitor: m}
	m.follow(ctx, func(p *publication) { recorded(p.View, r.record(ctx, p.View, p.outbox)) })
	m.outbox.CompareAndSwap(r.outbox, nil) // nobody takes the events any more
}

// record writes down what has changed since the last view that was recorded. The view's events are in its outbox.
func (r *recorder) record(ctx context.Context, view *overview.View, events *outbox) error {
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
	if view.ReadAt.Sub(r.trimmedAt).Abs() < 6*view.Interval {
		return nil
	}
	r.trimmedAt = view.ReadAt
	return r.trim(ctx, view.ReadAt)
}

// resume goes on from the last read in the database. Unless the outbox holds just what came after that, so does the classifier.
func (r *recorder) resume(ctx context.Context, now time.Time) (err error) {
	if r.writer, err = r.Store.NewHistoryWriter(ctx, r.Cluster); err != nil {
		return err
	}
	head := r.writer.Head
	last, err := r.recordedAt(ctx, head)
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
		if last, err = r.recordedAt(ctx, now); err != nil {
			return err
		}
	}
	var goneTopics []string
	for _, series := range r.writer.Catalog {
		endedTopic := series.Kind == history.Logs && series.ClusterID == last.ClusterID && !series.Ended.IsZero()
		if endedTopic && last.Topics[series.Topic] == nil {
			goneTopics = append(goneTopics, series.Topic)
		}
	}
	r.detector = history.NewChangeDetector(last, goneTopics)
	return nil
}

// recordedAt returns the cluster as history has it at a time, which is empty if history begins later.
func (r *recorder) recordedAt(ctx context.Context, at time.Time) (*history.PastState, error) {
	if r.writer.Chunks.Finest(at) == nil {
		return &history.PastState{}, nil
	}
	return r.replayTo(ctx, r.writer.Chunks, r.writer.Catalog, at)
}

func (r *recorder) write(ctx context.Context, view *overview.View) error {
	read := &history.Read{
		Window: offsets.Window{From: view.Began, To: view.ReadAt}, ClusterID: view.ClusterID,
		Interval: view.Interval, Topics: view.Topics, Partial: len(view.Gaps) > 0, Changes: view.Changes,
	}
	for _, g := range view.Groups {
		read.Groups = append(read.Groups, &g.Health)
	}
	if err := r.writer.TruncateAfter(ctx, read.From); err != nil {
		return err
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
		rows, err := r.downsampled(ctx, chunks.Within(tier-1, end.Add(-step-time.Millisecond), end.Add(-time.Millisecond)))
		if err == nil {
			err = r.writer.WriteDownsampled(ctx, tier, rows)
		}
		if err != nil {
			return err
		}
		done = end.Add(-time.Millisecond)
	}
}

// downsampled merges each series' rows within a range of chunks into one.
func (r *recorder) downsampled(ctx context.Context, chunks history.ChunkRange) ([]history.Row, error) {
	if len(chunks.Chunks) == 0 {
		return nil, nil
	}
	read, err := r.Store.LastRead(ctx, r.Cluster, chunks.Chunks[len(chunks.Chunks)-1], chunks.To)
	if err != nil || !read.After(chunks.From) {
		return nil, err
	}
	downsampler := history.Downsampler{At: read}
	err = r.Store.PlayEach(ctx, r.writer.Catalog, chunks, downsampler.Play)
	return downsampler.Rows(), err
}

// trim drops what is too old, or too much.
func (r *recorder) trim(ctx context.Context, now time.Time) error {
	chunks, err := r.Store.SizedChunks(ctx, r.Cluster)
	surplus := chunks.ToDrop(r.Limits, now)
	if err != nil || len(surplus) == 0 {
		return err
	}
	if len(surplus) == len(chunks) {
		slog.WarnContext(
			ctx, "the size limit is too small for even the newest history, which starts over; raise --history-size", "cluster", r.Cluster,
		)
	}
	return r.writer.Drop(ctx, surplus)
}

// Backfill records readings from the past, as if they had been made at the end of each window.
func (a *Archive) Backfill(ctx context.Context, past iter.Seq2[offsets.Window, *offsets.ClusterState]) error {
	m := &Monitor{archive: a}
	r, view := &recorder{Archive: a, monitor: m}, overview.Empty(a.Interval)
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
		if err := r.record(ctx, view, m.enqueueEvents(ctx, r.outbox, read)); err != nil {
			return err
		}
	}
	return nil
}
