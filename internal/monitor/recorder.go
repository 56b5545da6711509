package monitor

import (
	"context"
	"iter"
	"log/slog"
	"slices"
	"time"

	"tidemark/offsets"
	"tidemark/offsets/history"
	"tidemark/store"
)

// Recorder writes views to the archive, thins it and keeps it within its limits. A cluster has one at a time.
type Recorder struct {
	*Archive
	writer *store.HistoryWriter // nil until the first view, and after a failure
	diary  *history.Diary
	tended time.Time
}

// Record writes down what has changed since the last view that was recorded.
func (r *Recorder) Record(ctx context.Context, view *View) (err error) {
	if !view.Settled() || view.Problem != "" {
		return nil
	}
	if r.writer == nil {
		err = r.resume(ctx)
	}
	if err == nil && view.began.After(r.diary.At()) {
		err = r.write(ctx, view)
	}
	if err != nil {
		r.writer = nil
	}
	return err
}

// resume goes on from the last read in the database.
func (r *Recorder) resume(ctx context.Context) (err error) {
	if r.writer, err = r.Store.NewHistoryWriter(ctx, r.Cluster); err != nil {
		return err
	}
	last := &history.Moment{}
	if chunks := r.writer.Chunks; len(chunks) > 0 {
		newest := slices.MaxFunc(chunks, func(a, b history.Chunk) int { return a.Last.Compare(b.Last) })
		if last, err = r.moment(ctx, chunks, r.writer.Catalog, newest.Last); err != nil {
			return err
		}
	}
	var goneTopics []string
	for _, series := range r.writer.Catalog {
		if series.Kind == history.Logs && series.ClusterID == last.ClusterID && last.Topics[series.Topic] == nil && !series.Ended.IsZero() {
			goneTopics = append(goneTopics, series.Topic)
		}
	}
	r.diary = history.NewDiary(last, goneTopics)
	return nil
}

func (r *Recorder) write(ctx context.Context, view *View) error {
	read := &history.Read{
		Window: offsets.Window{From: view.began, To: view.ReadAt}, ClusterID: view.ClusterID,
		Interval: view.Interval, Topics: view.Topics, Partial: len(view.Gaps) > 0,
	}
	for _, g := range view.Groups {
		read.Groups = append(read.Groups, &g.Health)
	}
	plans, err := r.plansSince(ctx, r.diary.Since(read))
	if err != nil {
		return err
	}
	page := r.diary.Write(read, plans, r.writer.StartsChunk(history.EveryRead, read.To))
	if page.Events, err = r.withoutOurs(ctx, page.Events); err != nil {
		return err
	}
	if err := r.writer.WritePage(ctx, view.ClusterID, page); err != nil {
		return err
	}
	for tier := history.EveryRead + 1; tier <= history.Coarsest; tier++ {
		if err := r.thin(ctx, tier, read.To); err != nil {
			return err
		}
	}
	if read.To.Sub(r.tended) < 6*view.Interval {
		return nil
	}
	r.tended = read.To
	return r.trim(ctx, read.To)
}

func (r *Recorder) plansSince(ctx context.Context, since time.Time) ([]history.Written, error) {
	plans, err := r.Store.PlansWritten(ctx, r.Cluster, nil, since)
	written := make([]history.Written, len(plans))
	for i := 0; i < len(plans) && err == nil; i++ {
		written[i].Plan = plans[i]
		written[i].Moves, _, err = r.Store.PlanMoves(ctx, plans[i].ID, store.Slice{})
	}
	return written, err
}

// withoutOurs leaves out the topics that were created or deleted through Tidemark, which the audit log has already.
func (r *Recorder) withoutOurs(ctx context.Context, events []history.Event) ([]history.Event, error) {
	i := slices.IndexFunc(events, func(e history.Event) bool { return e.Topic != "" })
	if i < 0 {
		return events, nil
	}
	ours, err := r.Store.TopicsChanged(ctx, r.Cluster, events[i].Window.From.Add(-time.Minute))
	return slices.DeleteFunc(events, func(e history.Event) bool { return slices.Contains(ours, e.Topic) }), err
}

// thin makes the tier's samples for every step that has ended, from those of the tier before it.
func (r *Recorder) thin(ctx context.Context, tier history.Tier, now time.Time) error {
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
		rows, err := r.thinned(ctx, chunks.Within(tier-1, end.Add(-step-time.Millisecond), end.Add(-time.Millisecond)))
		if err == nil {
			err = r.writer.WriteThinned(ctx, tier, rows)
		}
		if err != nil {
			return err
		}
		done = end.Add(-time.Millisecond)
	}
}

// thinned merges each series' rows within a stretch into one.
func (r *Recorder) thinned(ctx context.Context, stretch history.Stretch) ([]history.Row, error) {
	if len(stretch.Chunks) == 0 {
		return nil, nil
	}
	read, err := r.Store.LastRead(ctx, r.Cluster, stretch.Chunks[len(stretch.Chunks)-1], stretch.To)
	if err != nil || !read.After(stretch.From) {
		return nil, err
	}
	thinner := history.Thinner{At: read}
	err = r.Store.PlayEach(ctx, r.writer.Catalog, stretch, thinner.Play)
	return thinner.Rows(), err
}

// trim drops what is too old, or too much.
func (r *Recorder) trim(ctx context.Context, now time.Time) error {
	chunks, err := r.Store.SizedChunks(ctx, r.Cluster)
	surplus := chunks.Surplus(r.Limits, now)
	if err != nil || len(surplus) == 0 {
		return err
	}
	if len(surplus) == len(chunks) {
		slog.WarnContext(ctx, "the size limit is too small for even the newest history, which starts over; raise --history-size", "cluster", r.Cluster)
	}
	return r.writer.Drop(ctx, surplus)
}

// Backfill records readings from the past, as if they had been made at the end of each window.
func (a *Archive) Backfill(ctx context.Context, past iter.Seq2[offsets.Window, *offsets.Reading]) error {
	recorder, view := Recorder{Archive: a}, emptyView(a.Interval)
	for window, reading := range past {
		view.Interval = window.To.Sub(window.From)
		view = view.next(reading, offsets.Window{From: window.To, To: window.To}, findings{})
		if err := recorder.Record(ctx, view); err != nil {
			return err
		}
	}
	return nil
}
