package health

import (
	"slices"
	"time"

	"tidemark/offsets"
)

// Rates is how many offsets a second a group has lately read, and its partitions have gained.
type Rates struct{ Read, Write float64 }

// slack is how far the rates may differ and still count as equal: commits come in steps.
const slack = 0.02

func (r Rates) gaining() bool { return r.Read > r.Write*(1+slack) }
func (r Rates) losing() bool  { return r.Read < r.Write*(1-slack) }

type counts struct{ read, written int64 }

// add counts how one position has advanced. A stopped group's commits are moved, not read up to.
func (c *counts) add(pair offsets.Pair, running bool) {
	was, is := pair.Was.Log.Span, pair.Is.Log.Span
	if was.Known && is.Known {
		c.written += max(is.Value.End-was.Value.End, 0)
	}
	if running && pair.Was.Commit.Known && pair.Is.Commit.Known {
		c.read += max(pair.Is.Commit.Value.Offset-max(pair.Was.Commit.Value.Offset, was.Value.Start), 0)
	}
}

// flow holds running totals, and what they were at some moments of the last few minutes.
type flow struct {
	total  counts
	points []flowPoint
}

type flowPoint struct {
	counts
	at Millis
}

// next adds one read. While a group commits, points are taken only just after it has, so that the lag which
// builds up between two commits does not look like falling behind.
func (f flow) next(progress counts, afresh, running bool, patience time.Duration, now Millis) flow {
	f.total = counts{f.total.read + progress.read, f.total.written + progress.written}
	n := len(f.points)
	switch {
	case afresh && progress.read == 0:
		f.points = nil
		return f
	case afresh:
		f.points, n = nil, 0
	case running && progress.read == 0 && progress.written > 0 && (n == 0 || now.Sub(f.points[n-1].at) < patience):
		return f
	}
	if n > 1 && f.points[n-1].at.Sub(f.points[n-2].at) < rateWindow/10 {
		n--
	}
	first := 0
	for first+1 < n && now.Sub(f.points[first+1].at) >= rateWindow {
		first++
	}
	f.points = append(slices.Clip(f.points[first:n]), flowPoint{f.total, now})
	return f
}

// span is the time that the rates are measured over.
func (f flow) span() time.Duration {
	if len(f.points) == 0 {
		return 0
	}
	return f.points[len(f.points)-1].at.Sub(f.points[0].at)
}

func (f flow) rates() offsets.Maybe[Rates] {
	if f.span() <= 0 {
		return offsets.Maybe[Rates]{}
	}
	from, to := f.points[0], f.points[len(f.points)-1]
	elapsed := f.span().Seconds()
	return offsets.Some(Rates{float64(to.read-from.read) / elapsed, float64(to.written-from.written) / elapsed})
}

// SparkSpan is the time that a Spark covers.
const SparkSpan = 30 * time.Minute

const sparkSlots = int(SparkSpan / time.Minute)

// Spark holds a group's highest lag in each of the last minutes.
type Spark struct {
	past   []offsets.Maybe[int64]
	peak   offsets.Maybe[int64]
	minute int64
}

func (s Spark) next(lag offsets.Maybe[int64], now time.Time) Spark {
	minute := now.Unix() / 60
	if passed := minute - s.minute; passed > 0 && s.minute != 0 {
		all := slices.Concat(s.Lags(), make([]offsets.Maybe[int64], min(int(passed-1), sparkSlots)))
		s = Spark{past: all[max(len(all)-sparkSlots+1, 0):]}
	}
	if s.minute = minute; lag.Known {
		s.peak = offsets.Some(max(s.peak.Value, lag.Value))
	}
	return s
}

// Lags returns a lag for each minute, up to the present one. A minute with no read has none.
func (s Spark) Lags() []offsets.Maybe[int64] { return append(slices.Clip(s.past), s.peak) }
