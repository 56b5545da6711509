package health

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"tidemark/internal/human"
	"tidemark/offsets"
)

const (
	minStandoutDelay = 30 * time.Second
	standoutFactor   = 4 // times as far behind as the rest
	hotFactor        = 3 // times as many records as the topic's other partitions get, on average
)

// judge sets the status, and a reason that ends with the partition or member that stands out, if one does.
func (h *Health) judge(read *Read) {
	h.Status, h.Reason = h.evaluate()
	var ofPartition string
	switch {
	case h.Status == Stalled:
		h.memberRemark = h.stalledOwner()
	case h.Running() && h.Age.Known:
		ofPartition, h.memberRemark = h.standout(read)
	}
	h.Reason += ofPartition + h.memberRemark
}

// ReasonWithoutMembers is the reason for those who may not know the group's clients and hosts.
func (h *Health) ReasonWithoutMembers() string {
	return strings.Replace(h.Reason, h.memberRemark, "", 1)
}

// soleOwner reports whether the chosen positions all have one owner, or all have none, and counts them.
func (h *Health) soleOwner(chosen func(i int) bool) (owner *offsets.Member, count int, sole bool) {
	for i, p := range h.Positions {
		if !chosen(i) {
			continue
		}
		if count > 0 && p.Owner != owner {
			return nil, 0, false
		}
		owner, count = p.Owner, count+1
	}
	return owner, count, count > 0
}

// hasPeers reports whether a member is one of several that own partitions. A member that works alone cannot stand out,
// and neither can one of a share group, whose partitions are not its own.
func (h *Health) hasPeers(member *offsets.Member) bool {
	if member == nil || h.Type == offsets.Share {
		return false
	}
	return slices.ContainsFunc(h.Positions, func(p offsets.Position) bool { return p.Owner != nil && p.Owner != member })
}

// ownerRemark follows a sentence about one partition.
func (h *Health) ownerRemark(owner *offsets.Member) string {
	if !h.hasPeers(owner) {
		return ""
	}
	return " Its owner is " + owner.DistinctLabel() + "."
}

func (h *Health) stalledOwner() string {
	owner, count, _ := h.soleOwner(h.StalledAt)
	if count > 1 && h.hasPeers(owner) {
		return " They all belong to " + owner.DistinctLabel() + "."
	}
	return h.ownerRemark(owner)
}

// delayAt is how far behind in time the i-th position was just after its last commit. Lag and age also grow between two commits,
// and so would single out whichever member is next to commit.
func (h *Health) delayAt(i int) time.Duration {
	t := &h.Partitions[i]
	if !t.Unread || t.unsubscribed || t.behindOpenTxn || h.Positions[i].Lag().Value <= fewOffsets {
		return 0
	}
	return h.AgeAt(i).Value - t.waited(MillisOf(h.ReadAt))
}

// standout words which partition or member is far behind the rest of a running group. What names a member is kept apart.
func (h *Health) standout(read *Read) (ofPartition, ofMember string) {
	// A commit is seen up to one interval after it was made.
	threshold := max(minStandoutDelay, 3*read.Interval)
	if h.Age.Value < threshold {
		return "", ""
	}
	var delay time.Duration
	for i := range h.Partitions {
		if commitSeen := h.Partitions[i].Moved != 0; commitSeen { // or else its delay is only an upper bound
			delay = max(delay, h.delayAt(i))
		}
	}
	if delay < threshold {
		return "", ""
	}
	lagging := func(i int) bool { return h.delayAt(i) > delay/standoutFactor }
	owner, count, sole := h.soleOwner(lagging)
	if !sole {
		return "", ""
	}
	largest, _ := h.worst(func(i int) int64 {
		if !lagging(i) {
			return 0
		}
		return h.Positions[i].Lag().Value
	})
	if hot := h.hotPartition(largest, read.Timelines); hot != "" {
		return hot, h.ownerRemark(owner)
	}
	// One partition of several that a member reads says more than the member does.
	if h.hasPeers(owner) && (count > 1 || len(owner.Owns) == 1) {
		return "", h.slowMember(owner)
	}
	if count > 1 || len(h.Positions) == 1 {
		return "", ""
	}
	p := h.Positions[largest]
	return fmt.Sprintf(" Partition %s stands out, with a lag of %s.", p.Log, human.Number(p.Lag().Value)), h.ownerRemark(owner)
}

// hotPartition words it if the i-th position has most of the lag, and gets far more records than the rest of its topic.
func (h *Health) hotPartition(i int, timelines Timelines) string {
	hot := h.Positions[i]
	if 2*hot.Lag().Value <= h.Lag.Value {
		return ""
	}
	var total, others float64
	for _, p := range h.Positions {
		if p.Log.Topic != hot.Log.Topic || p.Log == hot.Log {
			continue
		}
		if rate := timelines.Of(p.Log).Rate(h.ReadAt); rate.Known {
			total, others = total+rate.Value, others+1
		}
	}
	rate := timelines.Of(hot.Log).Rate(h.ReadAt).Value
	if others == 0 || rate <= hotFactor*total/others {
		return ""
	}
	return fmt.Sprintf(" Partition %s is hot, with a lag of %s: it gets %s, and the topic's others %s on average.",
		hot.Log, human.Number(hot.Lag().Value), human.Rate(rate), human.Rate(total/others))
}

func (h *Health) slowMember(member *offsets.Member) string {
	var lag int64
	for _, p := range h.Positions {
		if p.Owner == member {
			lag += p.Lag().Value
		}
	}
	remark := " Member " + member.DistinctLabel() + " stands out, with a lag of " + human.Number(lag)
	index := slices.IndexFunc(h.Members, func(m offsets.Member) bool { return m.ID == member.ID })
	if rates := h.memberRates(index); rates.Known {
		remark += fmt.Sprintf(": it reads %s while %s arrive", human.Rate(rates.Value.Read), human.Rate(rates.Value.Write))
	}
	return remark + "."
}
