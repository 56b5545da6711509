package health

import (
	"slices"
	"time"

	"tidemark/offsets"
)

// Rates is how many offsets a second a group has lately read, and its partitions have gained.
type Rates struct{ Read, Write float64 }

// rateTolerance is how far the rates may differ and still count as equal: commits come in steps.
const rateTolerance = 0.02

func (r Rates) gaining() bool { return r.Read > r.Write*(1+rateTolerance) }
func (r Rates) losing() bool  { return r.Read < r.Write*(1-rateTolerance) }

type counts struct{ read, written int64 }

// add counts how one position has advanced. A stopped group's commits are moved, not read up to.
func (c *counts) add(pair offsets.Pair, running bool) {
	was, is := pair.Was.Log.Watermarks, pair.Is.Log.Watermarks
	if was.Known && is.Known {
		c.written += max(is.Value.End-was.Value.End, 0)
	}
	if running && pair.Was.Commit.Known && pair.Is.Commit.Known {
		c.read += max(pair.Is.Commit.Value.Offset-max(pair.Was.Commit.Value.Offset, was.Value.Start), 0)
	}
}

// throughput holds running totals, and what they were at some moments of the last few minutes.
type throughput struct {
	total  counts
	points []throughputPoint
}

type throughputPoint struct {
	counts
	at Millis
}

// next adds one read. While a group commits, points are taken only just after it has, so that the lag which
// builds up between two commits does not look like falling behind.
func (f throughput) next(progress counts, afresh, running bool, timeout time.Duration, now Millis) throughput {
	f.total = counts{f.total.read + progress.read, f.total.written + progress.written}
	n := len(f.points)
	betweenCommits := running && progress.read == 0 && progress.written > 0
	switch {
	case afresh && progress.read == 0:
		f.points = nil
		return f
	case afresh:
		f.points, n = nil, 0
	case betweenCommits && (n == 0 || now.Sub(f.points[n-1].at) < timeout):
		return f
	}
	if n > 1 && f.points[n-1].at.Sub(f.points[n-2].at) < rateWindow/10 {
		n--
	}
	first := 0
	for first+1 < n && now.Sub(f.points[first+1].at) >= rateWindow {
		first++
	}
	f.points = slices.Concat(f.points[first:n], []throughputPoint{{f.total, now}})
	return f
}

// span is the time that the rates are measured over.
func (f throughput) span() time.Duration {
	if len(f.points) == 0 {
		return 0
	}
	return f.points[len(f.points)-1].at.Sub(f.points[0].at)
}

func (f throughput) rates() offsets.Maybe[Rates] {
	if f.span() <= 0 {
		return offsets.Maybe[Rates]{}
	}
	from, to := f.points[0], f.points[len(f.points)-1]
	elapsed := f.span().Seconds()
	return offsets.Some(Rates{float64(to.read-from.read) / elapsed, float64(to.written-from.written) / elapsed})
}
