package web

import (
	"tidemark/offsets"
	"tidemark/offsets/reset"
)

const barWidth = 220

// piece is one rectangle of a bar.
type piece struct {
	class    string
	x, width int
	tall     bool
}

// scale draws offsets on a bar that spans a log.
type scale offsets.Range

func (s scale) x(offset int64) int {
	if s.End == s.Start {
		return barWidth
	}
	return int(float64(offsets.Range(s).Clamp(offset)-s.Start) / float64(s.End-s.Start) * barWidth)
}

func (s scale) stretch(class string, from, to int64) piece {
	return piece{class: class, x: s.x(from), width: s.x(to) - s.x(from)}
}

func (s scale) mark(class string, offset int64) piece {
	return piece{class: class, x: s.x(offset), width: 2, tall: true}
}

// track is a log, read up to an offset.
func (s scale) track(offset int64) []piece {
	return []piece{{class: "read", width: barWidth}, s.stretch("unread", offset, s.End)}
}

// positionBar shows what a group has read, what it has not, and what retention took first.
func positionBar(p offsets.Position) []piece {
	if !p.Lag().Known {
		return nil
	}
	watermarks, at := p.Log.Watermarks.Value, p.Next()
	s := scale{Start: min(watermarks.Start, at), End: watermarks.End}
	return append(s.track(at), s.stretch("lost", at, max(at, watermarks.Start)), s.mark("now", at))
}

// moveBar shows where a move starts and ends, and the records between.
func moveBar(m *reset.Move) []piece {
	if !m.Watermarks.Known || !m.From.Known && !m.To.Known {
		return nil
	}
	s, from, to := scale(m.Watermarks.Value), m.From.Value.Offset, m.To.Value.Offset
	switch {
	case !m.To.Known:
		return append(s.track(from), s.mark("now", from))
	case !m.From.Known:
		return append(s.track(to), s.mark("target", to))
	}
	between := s.stretch(pick(to < from, "again", "skipped"), min(from, to), max(from, to))
	return append(s.track(max(from, to)), between, s.mark("now", from), s.mark("target", to))
}
