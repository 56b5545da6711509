package health_test

import (
	"testing"
	"time"

	"tidemark/offsets"
	. "tidemark/offsets/health"
)

// shareTrace is a share group on one partition with a day of records. Its start offset trails what it is done with by ten.
func shareTrace() *trace {
	tr := newTrace(1).produced(23*time.Hour, time.Hour)
	tr.share = true
	tr.partitions[0].commit, tr.partitions[0].delivered = 13, 10
	return tr
}

func TestAShareGroupThatIsDoneIsCaughtUpThoughItsStartOffsetTrails(t *testing.T) {
	tr := shareTrace().run(10*time.Minute, func(_ int, p *partition) { p.start = p.end() })
	if h := tr.health; len(tr.seen) != 1 || h.Status != CaughtUp || h.Lost != 0 || h.Age != offsets.Some[time.Duration](0) {
		t.Errorf("it has been %v, has lost %d and is %v behind", tr.seen, h.Lost, h.Age)
	}
	tr.state = offsets.Empty
	tr.run(time.Minute, func(_ int, p *partition) { tr.produce(p, 1) })
	if h := tr.health; h.Lag.Value != 6 || h.Age.Value > 2*time.Minute || !h.Expires.IsZero() {
		t.Errorf("stopped, it has a lag of %d, is %v behind and expires at %v", h.Lag.Value, h.Age.Value, h.Expires)
	}
}

func TestAShareGroupStaysStalledOnABusyTopic(t *testing.T) {
	tr, reads := shareTrace(), int32(0)
	// Some records always arrive between the broker's count of the lag and the read of the log end.
	busy := func(_ int, p *partition) {
		tr.produce(p, 100)
		reads++
		p.delivered = 10 + (reads+1)%3
	}
	tr.run(4*time.Minute, busy)
	clear(tr.seen)
	if tr.run(5*time.Minute, busy); len(tr.seen) != 1 || !tr.seen[Stalled] {
		t.Errorf("it has been %v: %s", tr.seen, tr.health.Reason)
	}
}
