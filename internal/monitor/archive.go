package monitor

import (
	"context"
	"log/slog"
	"maps"
	"sync"
	"time"

	"tidemark/internal/human"
	"tidemark/internal/usererr"
	"tidemark/offsets/access"
	"tidemark/offsets/health"
	"tidemark/offsets/history"
	"tidemark/offsets/overview"
	"tidemark/store"
)

// Archive is one cluster's history.
type Archive struct {
	Store    *store.Store
	Cluster  string
	Interval time.Duration
	Limits   history.Limits

	misdated sync.Map // the ids of plans that are dated after now
}

// StateAt returns some groups, or all if there are none, as the last read at or before a time found them.
func (a *Archive) StateAt(ctx context.Context, groups []string, at time.Time, rights access.Rights) (*history.PastState, error) {
	chunks, err := a.Store.Chunks(ctx, a.Cluster)
	if err != nil {
		return nil, err
	}
	catalog, err := a.catalog(ctx, groups, rights)
	if err != nil {
		return nil, err
	}
	return a.replayTo(ctx, chunks, catalog, at)
}

// catalog lists the series of some groups, or of all, without the commits that the rights may not see.
func (a *Archive) catalog(ctx context.Context, groups []string, rights access.Rights) (store.Catalog, error) {
	catalog, err := a.Store.Catalog(ctx, a.Cluster, groups)
	maps.DeleteFunc(catalog, func(_ int32, s store.CatalogEntry) bool {
		return s.Kind == history.Commits && !rights.On(access.Viewer, s.Group, s.Topic)
	})
	return catalog, err
}

func (a *Archive) replayTo(ctx context.Context, chunks history.Chunks, catalog store.Catalog, at time.Time) (*history.PastState, error) {
	chunk := chunks.Finest(at)
	if chunk == nil && len(chunks) == 0 {
		return nil, usererr.NotFound.Errorf("There is no history yet.")
	} else if chunk == nil {
		return nil, usererr.NotFound.Errorf("History begins at %s.", human.Time(chunks.Begins().Add(time.Second)))
	}
	read, err := a.Store.LastRead(ctx, a.Cluster, chunk.ID, at)
	if err != nil {
		return nil, err
	}
	player := history.NewPlayer()
	ranges := []history.ChunkRange{
		{Chunks: history.Chunks{*chunk}, From: read, To: read, Opens: true}, chunks.Within(history.Kept, read, at),
	}
	err = a.Store.Play(ctx, catalog, ranges, func(sample history.Decoded) error {
		_, err := player.Play(sample)
		return err
	})
	return player.State(), err
}

// Chart draws a chart, and tells how far apart its points are.
func (a *Archive) Chart(
	ctx context.Context, q history.ChartQuery, rights access.Rights,
) (plots []history.ChartPoint, step time.Duration, err error) {
	chunks, err := a.Store.Chunks(ctx, a.Cluster)
	if err != nil {
		return nil, 0, err
	}
	catalog, err := a.catalog(ctx, []string{q.Group}, rights)
	if err != nil {
		return nil, 0, err
	}
	maps.DeleteFunc(catalog, func(_ int32, s store.CatalogEntry) bool {
		return q.Topic != "" && s.Kind != history.Reads && s.Topic != q.Topic
	})
	tier := chunks.TierFor(q.From, q.To, a.Interval)
	chart := history.Chart{From: q.From, Step: tier.Step(), Partition: q.Partition}
	err = a.Store.Play(ctx, catalog, append(chunks.Cover(tier, q.From, q.To), chunks.Within(history.Kept, q.From, q.To)), chart.Play)
	return chart.Points(), max(tier.Step(), a.Interval), err
}

// restoreView plays the last half hour of history into a view, so that a restart forgets no stall, rate or sparkline.
func (a *Archive) restoreView(ctx context.Context) *overview.View {
	view, err := a.replay(ctx)
	if err != nil {
		if ctx.Err() == nil {
			slog.WarnContext(ctx, "the history could not be recalled, so statuses start afresh", "error", err)
		}
		return overview.Empty(a.Interval)
	}
	return view
}

func (a *Archive) replay(ctx context.Context) (*overview.View, error) {
	view := overview.Empty(a.Interval)
	chunks, err := a.Store.Chunks(ctx, a.Cluster)
	newest := chunks.Newest(history.EveryRead, time.Now())
	if err != nil || newest == nil {
		return view, err
	}
	catalog, err := a.Store.Catalog(ctx, a.Cluster, nil)
	if err != nil {
		return nil, err
	}
	to := newest.Last
	if to.After(time.Now()) { // the clock has been set back
		to = time.Now()
	}
	player, from := history.NewPlayer(), to.Add(-health.SparkSpan)
	writes, err := a.Writes(ctx, nil, from)
	if err != nil {
		return nil, err
	}
	var past *history.PastState
	var read time.Time // the one being played
	observe := func() {
		past = player.State()
		view, _ = replay(view, past.Offsets(), past.At, writes)
	}
	err = a.Store.Play(ctx, catalog, chunks.Cover(history.EveryRead+1, from, to), func(sample history.Decoded) error {
		if read.After(from) && sample.At().After(read) {
			observe()
		}
		read = sample.At()
		_, err := player.Play(sample)
		return err
	})
	observe()
	// Reads that are a minute apart cannot tell a jump from progress, and history has the answer of the time.
	view.Changes = view.Changes.Resume(past.Checkpoint(nil), time.Now(), time.Now())
	for i, g := range view.Groups { // the samples reach further back than the reads that were played
		sampled := past.Groups[i]
		g.Partitions, g.LastMember, g.Presence = sampled.Partitions, sampled.LastMember, sampled.Presence
	}
	return view, err
}
