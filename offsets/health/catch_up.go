package health

import (
	"time"

	"tidemark/offsets"
)

// CatchUp returns how long the group needs to read its lag at its present rates. It is unknown if it is not gaining.
// Members cannot help each other, so one that is behind counts at its own rates.
func (h *Health) CatchUp() offsets.Maybe[time.Duration] {
	if h.Age.Value == 0 || !h.Running() {
		return offsets.Maybe[time.Duration]{}
	}
	left := h.Rates.Value.timeToRead(h.Lag.Value)
	if !left.Known || h.Age.Value < minStandoutDelay {
		return left
	}
	for _, m := range h.MemberLags() {
		if m.Age.Value < minStandoutDelay || !m.Rates.Known {
			continue
		}
		own := m.Rates.Value.timeToRead(m.Lag.Value)
		if !own.Known {
			return own
		}
		left.Value = max(left.Value, own.Value)
	}
	return left
}

func (r Rates) timeToRead(lag int64) offsets.Maybe[time.Duration] {
	if !r.gaining() {
		return offsets.Maybe[time.Duration]{}
	}
	return offsets.Some(seconds(float64(lag) / (r.Read - r.Write)))
}
