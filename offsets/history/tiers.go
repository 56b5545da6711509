package history

import (
	"slices"
	"time"
)

// Tier is a level of detail. Each but the first is thinned from the one before it.
type Tier int16

// The tiers. Kept stands apart: it holds the samples on either side of each move, which are never thinned.
const (
	EveryRead Tier = 0
	Coarsest  Tier = 4 // so that a chart of months needs no more samples than one of an hour
	Kept      Tier = -1
)

const day = 24 * time.Hour

// Step is the time that one of the tier's samples stands for.
func (t Tier) Step() time.Duration {
	return [...]time.Duration{0, 0, time.Minute, 10 * time.Minute, time.Hour, 6 * time.Hour}[t+1]
}

// retention is how long the tier's samples are kept, unless all history is kept for less.
func (t Tier) retention(retention time.Duration) time.Duration {
	return min(retention, [...]time.Duration{retention, 3 * time.Hour, day, 7 * day, retention, retention}[t+1])
}

// chunkLength is the time that one of the tier's chunks holds. Whenever a tier starts a chunk, so do the finer ones.
func (t Tier) chunkLength() time.Duration {
	return [...]time.Duration{4 * day, 30 * time.Minute, 3 * time.Hour, day, 4 * day, 16 * day}[t+1]
}

// ChunkStart returns the start of the tier's chunk for a time.
func (t Tier) ChunkStart(at time.Time) time.Time { return at.Truncate(t.chunkLength()) }

// Chunk is a stretch of one tier, which is stored and dropped as a whole. Except in Kept, it starts with a sample
// of every series, so it can be played back alone, and an idle group's offsets outlive older chunks.
type Chunk struct {
	ID          int32
	Tier        Tier
	First, Last time.Time // of its samples
	Bytes       int64
	Excess      int64 // what its groups have spent of its allowance
}

// Chunks is all of a cluster's chunks, in the order of their first samples.
type Chunks []Chunk

// Newest returns the chunk of a tier that is the last to start at or before a time, or nil.
func (c Chunks) Newest(tier Tier, at time.Time) *Chunk {
	for i := range slices.Backward(c) {
		if c[i].Tier == tier && !c[i].First.After(at) {
			return &c[i]
		}
	}
	return nil
}

// Finest returns the chunk that knows most of a moment, or nil if history begins later.
func (c Chunks) Finest(at time.Time) *Chunk {
	for tier := EveryRead; tier <= Coarsest; tier++ {
		if chunk := c.Newest(tier, at); chunk != nil {
			return chunk
		}
	}
	return nil
}

// Begins returns the time of the oldest read that is remembered, or zero.
func (c Chunks) Begins() time.Time {
	for _, chunk := range c {
		if chunk.Tier != Kept {
			return chunk.First
		}
	}
	return time.Time{}
}

// NextStep returns the end of the tier's first step after the one that holds a time, passing over those for which
// the finer tier has no chunk. It is zero if there is none.
func (c Chunks) NextStep(tier Tier, done time.Time) time.Time {
	from := done.Truncate(tier.Step()).Add(tier.Step())
	for _, chunk := range c {
		if chunk.Tier != tier-1 || chunk.Last.Before(from) {
			continue
		}
		if chunk.First.After(from) {
			from = chunk.First
		}
		return from.Truncate(tier.Step()).Add(tier.Step())
	}
	return time.Time{}
}

// ChunkRange is the samples of some chunks that lie after From, up to and including To.
type ChunkRange struct {
	Chunks   Chunks
	From, To time.Time
	Opens    bool // it includes each series' last sample up to From
}

// Within returns a range of a tier's chunks.
func (c Chunks) Within(tier Tier, from, to time.Time) ChunkRange {
	s := ChunkRange{From: from, To: to}
	for _, chunk := range c {
		if chunk.Tier == tier && chunk.Last.After(from) && !chunk.First.After(to) {
			s.Chunks = append(s.Chunks, chunk)
		}
	}
	return s
}

// Cover returns ranges of chunks that play back a range of time in the given tier, and in finer ones where that has yet to be made.
func (c Chunks) Cover(tier Tier, from, to time.Time) []ChunkRange {
	var cover []ChunkRange
	for ; tier >= EveryRead; tier-- {
		newest := c.Newest(tier, to)
		if newest == nil || tier > EveryRead && !newest.Last.After(from) {
			continue
		}
		s := c.Within(tier, from, to)
		if opening := c.Newest(tier, from); len(cover) == 0 && opening != nil {
			s.Chunks, s.Opens = slices.Compact(append(Chunks{*opening}, s.Chunks...)), true
		}
		cover, from = append(cover, s), newest.Last
		if !to.After(from) {
			break
		}
	}
	return cover
}

// maxChartPoints is how many samples a chart may take of each series.
const maxChartPoints = 1500

// TierFor returns the finest tier that holds a range of time in few enough samples for a chart.
func (c Chunks) TierFor(from, to time.Time, interval time.Duration) Tier {
	if begins := c.Begins(); begins.After(from) {
		from = begins
	}
	for tier := range Coarsest {
		if to.Sub(from) <= maxChartPoints*max(tier.Step(), interval) && c.Newest(tier, from.Add(tier.Step())) != nil {
			return tier
		}
	}
	return Coarsest
}

// Ahead lists the chunks that a sample at a time would go into, and that hold later ones, from before the clock was set back.
func (c Chunks) Ahead(at time.Time) Chunks {
	return slices.DeleteFunc(slices.Clone(c), func(chunk Chunk) bool {
		return !chunk.Last.After(at) || chunk.Tier.ChunkStart(chunk.First).After(at)
	})
}

// ToDrop lists the chunks to drop: those past their time, and then the oldest until the rest fit. If even the
// chunks that are still being written do not fit, all must go, because none of those is whole without the others.
func (c Chunks) ToDrop(limits Limits, now time.Time) []Chunk {
	var surplus, closed []Chunk
	var size int64
	for _, chunk := range c {
		newest := c.Newest(chunk.Tier, now)
		open := chunk.Tier != Kept && newest != nil && newest.ID == chunk.ID
		if !open && c.expired(chunk, limits.Retention, now) {
			surplus = append(surplus, chunk)
			continue
		}
		size += chunk.Bytes
		if !open {
			closed = append(closed, chunk)
		}
	}
	slices.SortStableFunc(closed, func(a, b Chunk) int { return a.Last.Compare(b.Last) })
	for ; size > limits.Bytes && len(closed) > 0; closed = closed[1:] {
		surplus, size = append(surplus, closed[0]), size-closed[0].Bytes
	}
	if size > limits.Bytes {
		return c
	}
	return surplus
}

// expired reports whether a chunk is past its time. The clock alone does not decide that, since one start with a wrong one
// would erase everything: later chunks must have been recorded, enough to fill that time.
func (c Chunks) expired(chunk Chunk, retention time.Duration, now time.Time) bool {
	life, tier := chunk.Tier.retention(retention), chunk.Tier
	if now.Sub(chunk.Last) <= life {
		return false
	}
	if tier == Kept { // which has a chunk only where there was a move
		tier = Coarsest - 1
	}
	later := 0
	for _, other := range c {
		if other.Tier == tier && other.First.After(chunk.Last) {
			later++
		}
	}
	return later >= int(life/tier.chunkLength())
}
