package history

import (
	"slices"
	"time"

	"tidemark/offsets"
	"tidemark/offsets/health"
)

// ChartPoint is one point of a chart. Where history is thinned, Lag and Age are the highest since the point before.
// A point with no figures is a gap.
type ChartPoint struct {
	At                  time.Time
	Lag, Committed, End offsets.Maybe[int64]
	Age                 offsets.Maybe[time.Duration]
}

// Chart draws the samples of one group, or of one of its topics, with those of the logs and the reads.
type Chart struct {
	From      time.Time
	Step      time.Duration // of the tier
	Partition offsets.Maybe[int32]

	player *Player
	points []ChartPoint
	at     health.Millis // of the samples being played
	read   bool          // one of them is of Reads
	shown  ChartPoint    // the peaks that kept samples have shown since the last read
}

// maxUnseen is how long a group may go unread before that is a gap.
const maxUnseen = time.Minute

// Play takes the next sample.
func (c *Chart) Play(d Decoded) error {
	if c.player == nil {
		c.player = NewPlayer()
	}
	if at := d.state.at; at != c.at {
		c.plot()
		c.at, c.read = at, false
	}
	s, err := c.player.Play(d)
	if d.Series.Kind == Reads {
		c.read = true
		if n := len(c.points); s.Gap > c.Step && n > 0 {
			c.points = append(c.points, ChartPoint{At: c.points[n-1].At.Add(d.At().Sub(c.points[n-1].At) / 2)})
		}
	}
	return err
}

// Points ends the chart, and returns its points.
func (c *Chart) Points() []ChartPoint {
	c.plot()
	return c.points
}

func (c *Chart) plot() {
	if c.at == 0 || !c.at.Time().After(c.From) {
		return
	}
	now, peak := c.figures()
	if !c.read {
		c.shown.Lag.Value, c.shown.Age.Value = max(c.shown.Lag.Value, now.Lag.Value), max(c.shown.Age.Value, now.Age.Value)
		c.points = append(c.points, now)
		return
	}
	// A peak that came just before a move is not drawn again after it.
	if now.Lag.Known && peak.Lag.Value > c.shown.Lag.Value {
		now.Lag = peak.Lag
	}
	if now.Age.Known && peak.Age.Value > c.shown.Age.Value {
		now.Age = peak.Age
	}
	c.points, c.shown = append(c.points, now), ChartPoint{}
}

// figures sums up the chosen partitions. A sum that lacks one is unknown.
func (c *Chart) figures() (now, peak ChartPoint) {
	now.At = c.at.Time()
	var lag, peakLag, committed, end int64
	var age, peakAge time.Duration
	points, lags, ages := 0, 0, 0
	for series, s := range c.player.samples {
		if series.Kind != Commits || len(s.Points) == 0 {
			continue
		}
		if s.Seen != 0 && c.at.Sub(s.Seen) > max(c.Step, maxUnseen) {
			return now, now
		}
		var topicLag, topicPeak int64
		logs := c.player.logsOf(series)
		for i := range s.Points {
			p := &s.Points[i]
			if c.Partition.Known && p.ID != c.Partition.Value {
				continue
			}
			at := watermarksOf(p, s, logs)
			pointLag, pointAge := p.figures(at, c.at)
			points++
			if pointLag.Known {
				lags++
			}
			if pointAge.Known {
				ages++
			}
			topicLag, age, committed, end = topicLag+pointLag.Value, max(age, pointAge.Value), committed+p.Commit.Offset, end+at.Value.End
			if s.At == c.at {
				topicPeak, peakAge = s.PeakLag, max(peakAge, p.PeakAge)
				if c.Partition.Known {
					topicPeak = p.PeakLag
				}
			}
		}
		lag, peakLag = lag+topicLag, peakLag+max(topicLag, topicPeak)
	}
	if points > 0 {
		now.Committed = offsets.Some(committed)
	}
	if points > 0 && lags == points {
		now.Lag, now.End, peak.Lag = offsets.Some(lag), offsets.Some(end), offsets.Some(peakLag)
	}
	if points > 0 && ages == points {
		now.Age, peak.Age = offsets.Some(age), offsets.Some(max(age, peakAge))
	}
	return now, peak
}

// ChartQuery asks for the chart of a group, of one of its topics, or of one partition of that.
type ChartQuery struct {
	Group     string
	Topic     string
	Partition offsets.Maybe[int32]
	offsets.Window
}

// PeakReadRate returns the most offsets a second by which the commits rose between two points. It passes over the stretches
// in which they were moved.
func PeakReadRate(points []ChartPoint, moved []offsets.Window) (peak float64) {
	for i := 1; i < len(points); i++ {
		from, to := points[i-1], points[i]
		overlaps := offsets.Window{From: from.At, To: to.At}.Overlaps
		if from.Committed.Known && to.Committed.Known && to.At.After(from.At) && !slices.ContainsFunc(moved, overlaps) {
			peak = max(peak, float64(to.Committed.Value-from.Committed.Value)/to.At.Sub(from.At).Seconds())
		}
	}
	return peak
}
