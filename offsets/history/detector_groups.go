package history

import (
	"time"

	"tidemark/offsets"
	"tidemark/offsets/health"
)

// run is a group's positions on one topic, as a range of its positions.
type run struct{ from, to int }

// runs finds a group's series. Commits that linger on a deleted topic have none.
func (d *ChangeDetector) runs(g *health.Health) map[Series]run {
	runs, from := map[Series]run{}, 0
	for positions := range offsets.Runs(g.Positions, func(p *offsets.Position) string { return p.Log.Topic }) {
		r, log := run{from, from + len(positions)}, positions[0].Log
		from = r.to
		for _, p := range positions {
			if p.Commit.Known && (log.TopicID != "" || d.topics[log.Topic] != nil || log.Watermarks.Known) {
				runs[Series{Commits, d.clusterID, g.Name, log.Topic, log.TopicID}] = r
				break
			}
		}
	}
	return runs
}

// sample returns a run as a sample, which is valid until the next call.
func (d *ChangeDetector) sample(s *groupState, g *health.Health, r run) *Sample {
	d.points = pointsOf(d.points[:0], g, r)
	return &Sample{
		At: health.MillisOf(g.ReadAt), Points: d.points, Running: g.HasMembers(), Share: g.Type == offsets.Share,
		Memberless: s.memberless, LastMember: health.MillisOf(g.LastMember), Presence: g.Presence, MetadataCut: s.cut && g == s.Health,
	}
}

func pointsOf(points []Point, g *health.Health, r run) []Point {
	for i := r.from; i < r.to; i++ {
		if p := &g.Positions[i]; p.Commit.Known {
			points = append(points, Point{
				ID: p.Log.ID, Watermarks: p.Log.Watermarks, Commit: p.Commit.Value, Delivered: p.Delivered, State: g.Partitions[i],
			})
		}
	}
	return points
}

// differs reports whether a run has changed in any way that the series of its logs would not tell.
func differs(before *health.Health, was run, after *health.Health, is run) bool {
	if was.to-was.from != is.to-is.from || before.HasMembers() != after.HasMembers() || before.Presence != after.Presence {
		return true
	}
	for i, j := was.from, is.from; i < was.to; i, j = i+1, j+1 {
		p, q, a, b := &before.Positions[i], &after.Positions[j], &before.Partitions[i], &after.Partitions[j]
		moved := p.Log.ID != q.Log.ID || p.Commit != q.Commit || p.Delivered != q.Delivered
		flagsChanged := a.Unread != b.Unread || a.Losing != b.Losing || (a.Oldest == 0) != (b.Oldest == 0)
		lostMore := b.Losing && p.Log.Start() != q.Log.Start()
		if moved || flagsChanged || lostMore {
			return true
		}
	}
	return false
}

func (d *ChangeDetector) writeMissed(batch *WriteBatch, s *groupState, at time.Time, everything bool) {
	if s.missed && !everything {
		return
	}
	s.missed = true
	for series, r := range d.runs(s.Health) {
		sample := d.sample(s, s.Health, r)
		sample.Seen, sample.At = sample.At, health.MillisOf(at)
		batch.Samples = append(batch.Samples, pack(series, sample))
	}
}

func (d *ChangeDetector) writeGroup(batch *WriteBatch, s *groupState, g *health.Health, read *Read, everything bool) {
	account, wasMemberless := read.Changes.Group(g.Name), s.memberless
	moved := account.MovedAt.After(s.ReadAt) && len(s.Positions) > 0
	s.memberless = account.Memberless
	if lost := lostEvent(s.Health, g); lost != nil {
		batch.Events = append(batch.Events, *lost)
	}
	before, after := d.runs(s.Health), d.runs(g)
	for series, r := range before {
		_, goesOn := after[series]
		if moved || !goesOn {
			batch.Kept = append(batch.Kept, pack(series, d.sample(s, s.Health, r)))
		}
		if !goesOn {
			batch.end(series, read.To)
			batch.Kept = append(batch.Kept, batch.Samples[len(batch.Samples)-1])
		}
	}
	writeAll := everything || moved || s.missed || s.cut || s.memberless != wasMemberless
	var unwritten map[string]bool
	for series, r := range after {
		was, existed := before[series]
		if existed && !writeAll && !differs(s.Health, was, g, r) {
			if unwritten == nil {
				unwritten = map[string]bool{}
			}
			unwritten[series.Topic] = true
			continue
		}
		sample := d.sample(s, g, r)
		if moved {
			batch.Kept = append(batch.Kept, pack(series, sample))
		} else if existed && s.unwritten[series.Topic] { // its lag was highest just before this commit
			sample.MergePeaks(&Sample{At: health.MillisOf(s.ReadAt), Points: pointsOf(nil, s.Health, was)})
			sample.dropLowPeaks()
		}
		batch.Samples = append(batch.Samples, pack(series, sample))
	}
	s.Health, s.missed, s.cut, s.unwritten = g, false, false, unwritten
}
