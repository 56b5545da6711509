package health

import (
	"fmt"
	"slices"
	"time"

	"tidemark/internal/human"
	"tidemark/offsets"
)

// Status sums up how a group is doing.
type Status string

// The statuses.
const (
	LosingData    Status = "losing-data"
	Down          Status = "down"
	Stalled       Status = "stalled"
	FallingBehind Status = "falling-behind"
	Unknown       Status = "unknown"
	CatchingUp    Status = "catching-up"
	Stopped       Status = "stopped"
	KeepingUp     Status = "keeping-up"
	CaughtUp      Status = "caught-up"
	NoConsumer    Status = "no-consumer"
)

// Statuses lists the statuses, worst first.
func Statuses() []Status {
	return []Status{LosingData, Down, Stalled, FallingBehind, Unknown, CatchingUp, Stopped, KeepingUp, CaughtUp, NoConsumer}
}

// Rank is 0 for the worst status, and rises from there.
func (s Status) Rank() int { return slices.Index(Statuses(), s) }

// NeedsAttention reports whether the status is a problem.
func (s Status) NeedsAttention() bool {
	return s == LosingData || s == Down || s == Stalled || s == FallingBehind
}

// NeedsAttention reports whether somebody should look at the group.
func (h *Health) NeedsAttention() bool { return h.Status.NeedsAttention() && !h.Abandoned }

// Recovered reports whether a problem is seen to have ended, given the status that it had and when it was found.
// It has not if the group has merely stopped, become unreadable, or got worse.
func (h *Health) Recovered(from Status, found time.Time) bool {
	switch {
	case len(h.Positions) == 0 && !h.TopicsHidden:
		return true
	case from == Stopped:
		return h.Running()
	case h.Status == Unknown:
		return false
	case !from.NeedsAttention():
		return true
	case h.Status.Rank() <= from.Rank(), !h.Running() && (from == Down || h.unread() || h.Partial()):
		return false
	}
	// A consumer that has just restarted has not waited long enough to count as stalled, and may crash again.
	stuck := func(t PartitionState) bool { return t.Unread && !t.unsubscribed && t.Moved < MillisOf(found) }
	return from != Stalled && from != Down || !slices.ContainsFunc(h.Partitions, stuck)
}

// evaluate gives the status of the first rule that holds. A rule returns its evidence, or nothing.
func (h *Health) evaluate() (Status, string) {
	for _, rule := range []struct {
		status   Status
		evidence func(*Health) string
	}{
		{NoConsumer, noConsumer}, {LosingData, losingData}, {Down, down}, {Stalled, stalled}, {FallingBehind, fallingBehind},
		{Unknown, unreadable}, {Stopped, stopped}, {CaughtUp, caughtUp}, {CatchingUp, catchingUp}, {KeepingUp, keepingUp},
	} {
		if evidence := rule.evidence(h); evidence != "" {
			return rule.status, evidence + h.presenceRemark()
		}
	}
	return Unknown, reasonTooEarly
}

const reasonTooEarly = "The group has not been watched for long enough to tell whether it keeps up."

// worst finds the position for which measure is highest, and counts those for which it is above 0.
func (h *Health) worst(measure func(i int) int64) (index, count int) {
	var highest int64
	for i := range h.Partitions {
		if value := measure(i); value > 0 {
			count++
			if value > highest {
				index, highest = i, value
			}
		}
	}
	return index, count
}

// where names a position, and counts the others like it.
func (h *Health) where(index, count int) string {
	if count == 1 {
		return h.Positions[index].Log.String()
	}
	return h.Positions[index].Log.String() + " and " + human.Count(count-1, "other partition")
}

func noConsumer(h *Health) string {
	switch {
	case !h.NoConsumer():
		return ""
	case h.IsConnectWorkers():
		return "The workers of a Kafka Connect cluster share out their tasks in this group. It reads no topic."
	}
	return fmt.Sprintf("Its members' protocol is %.40q, not that of consumers, and it has no commits.", h.Protocol)
}

func losingData(h *Health) string {
	if h.Lost == 0 {
		return ""
	}
	var lost int64
	index, count := h.worst(func(i int) int64 {
		if !h.Partitions[i].Losing {
			return 0
		}
		lost += h.Positions[i].Lost().Value
		return h.Positions[i].Lost().Value
	})
	if count == 0 {
		return ""
	}
	return fmt.Sprintf("Retention deleted %s of %s.", human.Count(lost, "unread offset"), h.where(index, count))
}

func stalled(h *Health) string {
	now := MillisOf(h.ReadAt)
	index, count := h.worst(func(i int) int64 {
		if !h.Partitions[i].Stalled(&h.Positions[i], now) {
			return 0
		}
		return int64(h.Partitions[i].waited(now))
	})
	if count == 0 {
		return ""
	}
	partition, p := &h.Partitions[index], &h.Positions[index]
	format := "The commit on %s has not moved for %s, with %s unread."
	if !p.Commit.Known {
		format = "The group has made no first commit on %s for %s, while %s arrived."
	} else if h.Type == offsets.Share {
		format = "The start offset on %s has not moved for %s, with %s unread."
	}
	evidence := fmt.Sprintf(
		format, h.where(index, count), human.Duration(partition.waited(now)), human.Count(partition.unreadOffsets(p), "offset"),
	)
	if partition.behindOpenTxn {
		evidence += " A transaction has been open there for all that time."
	}
	return evidence
}

// behind reports whether a record is older than the gaps between commits and open transactions explain.
func (h *Health) behind() bool {
	now := MillisOf(h.ReadAt)
	for i := range h.Partitions {
		t := &h.Partitions[i]
		// A partition that stands still is for the rule on stalls to judge, once it has been probed.
		waiting := t.behindOpenTxn || t.waited(now) > t.stallTimeout()/2
		old := t.Oldest == 0 || now.Sub(t.Oldest) > t.stallTimeout()*2/3
		if t.Unread && !t.unsubscribed && !waiting && old {
			return true
		}
	}
	return false
}

func (h *Health) describeRates() string {
	return fmt.Sprintf("It reads %s while %s arrive", human.Rate(h.Rates.Value.Read), human.Rate(h.Rates.Value.Write))
}

func (h *Health) describeLag() string {
	if !h.Age.Known {
		return "a lag of " + human.Number(h.Lag.Value)
	}
	return "its oldest unread record " + human.Duration(h.Age.Value) + " old"
}

func fallingBehind(h *Health) string {
	measured := h.Age.Known && h.throughput.span() >= minStallTimeout/3
	if !h.Running() || !measured || !h.Rates.Value.losing() || !h.behind() {
		return ""
	}
	return h.describeRates() + ", with " + h.describeLag() + "."
}

func unreadable(h *Health) string {
	switch {
	case h.Err != nil:
		return "The group cannot be read: " + h.Err.Error() + "."
	case h.TopicsHidden:
		return "Its lag lacks a topic that Tidemark may not describe."
	case len(h.Positions) == 0:
		return "The group has no commits."
	case h.PastEnd > 0:
		return "The commit lies past the log end on " + human.Count(h.PastEnd, "partition") + "."
	case h.Unknown == 0:
		return ""
	}
	index, count := h.worst(func(i int) int64 {
		if p := h.Positions[i]; p.Lag().Known || p.NeverWritten() || p.Log.Watermarks.Known && !h.Running() {
			return 0
		}
		return 1
	})
	switch {
	case count == 0:
		return ""
	case h.Positions[index].Log.Err != nil:
		return "The lag of " + h.where(index, count) + " is unknown: " + h.Positions[index].Log.Err.Error() + "."
	}
	return "The group has no commit on " + h.where(index, count) + "."
}

func (h *Health) unread() bool {
	return slices.ContainsFunc(h.Partitions, func(t PartitionState) bool { return t.Unread && !t.unsubscribed })
}

func stopped(h *Health) string {
	if h.Running() {
		return ""
	}
	evidence := "It has no members"
	if !h.InKafka() {
		evidence = "Its offsets have not been seen to move of late"
	} else if !h.LastMember.IsZero() {
		evidence = "Its last member left " + human.Duration(h.ReadAt.Sub(h.LastMember)) + " ago"
	}
	if h.Unknown > 0 {
		return fmt.Sprintf("%s, with %s unread, and no commit on %s.",
			evidence, human.Count(h.Lag.Value, "offset"), human.Count(h.Unknown, "partition"))
	}
	if !h.unread() {
		return evidence + ", and no record is unread."
	}
	return evidence + ", with " + human.Count(h.Lag.Value, "offset") + " unread."
}

func caughtUp(h *Health) string {
	switch {
	case h.unread():
		return ""
	case h.Lag.Value == 0:
		return "No record is unread."
	case slices.ContainsFunc(h.Partitions, func(t PartitionState) bool { return t.Unread }):
		return "No record is unread, except on a topic that it no longer reads."
	}
	return "Nothing is left but transaction markers or aborted records."
}

func catchingUp(h *Health) string {
	left := h.CatchUp()
	if !left.Known || !h.behind() {
		return ""
	}
	return h.describeRates() + ", and needs about " + human.Duration(left.Value) + " to catch up."
}

func keepingUp(h *Health) string {
	if index, count := h.worst(func(i int) int64 {
		if !h.Partitions[i].behindOpenTxn {
			return 0
		}
		return 1
	}); count > 0 && !h.behind() {
		return "It waits for a transaction that is open on " + h.where(index, count) + "."
	}
	switch {
	case h.Age.Known && h.Age.Value <= h.stallTimeout()*2/3:
		return "Its oldest unread record is " + human.Duration(h.Age.Value) + " old."
	case h.Rates.Value.Read == 0, h.Rates.Value.losing() && h.behind():
		return ""
	}
	return h.describeRates() + ", with " + h.describeLag() + "."
}
