package offsets

import "time"

// ClockSkew is how far the clocks of several machines may differ. A time that is further ahead lies in the future.
const ClockSkew = time.Minute

// FarAhead is how far past now a record's timestamp must lie to be taken for a mistake, as one in microseconds is.
const FarAhead = 24 * time.Hour

// Window is the time between two reads.
type Window struct{ From, To time.Time }

// Overlaps reports whether two windows share a moment.
func (w Window) Overlaps(other Window) bool {
	return !w.From.After(other.To) && !w.To.Before(other.From)
}

// TimeOffset is the first offset whose record is not older than some time.
type TimeOffset struct {
	Offset Maybe[int64] // unknown when every record is older
	Time   time.Time    // of that record
	Err    error
}
