package health

import (
	"slices"
	"time"

	"tidemark/offsets"
)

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
	s.minute = minute
	if lag.Known {
		s.peak = offsets.Some(max(s.peak.Value, lag.Value))
	}
	return s
}

// Lags returns a lag for each minute, up to the present one. A minute with no read has none.
func (s Spark) Lags() []offsets.Maybe[int64] { return append(slices.Clip(s.past), s.peak) }
